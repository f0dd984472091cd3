//! Which IP addresses are globally routable, after IANA's registries of special-purpose ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

/// The address that traffic to `address` ends up at: the IPv4 one inside it, if there is one.
pub fn effective(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if NAT64.contains(&v6) => Ipv4Addr::from_bits(v6.to_bits() as u32).into(),
        IpAddr::V6(v6) if SIX_TO_FOUR.contains(&v6) => {
            Ipv4Addr::from_bits((v6.to_bits() >> 80) as u32).into()
        }
        _ => address.to_canonical(),
    }
}

/// What kind of address this is, unless it is globally routable.
pub fn special_purpose(address: IpAddr) -> Option<&'static str> {
    match effective(address) {
        IpAddr::V4(v4) => SPECIAL_V4.iter().find(|(range, _)| range.contains(&v4)).map(|(_, kind)| *kind),
        IpAddr::V6(v6) => {
            let kind = SPECIAL_V6.iter().find(|(range, _)| range.contains(&v6)).map(|(_, kind)| *kind);
            kind.or((!GLOBAL_UNICAST.contains(&v6)).then_some("a reserved"))
        }
    }
}

const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

const SPECIAL_V4: [(Ipv4Net, &str); 16] = [
    (v4([0, 0, 0, 0], 8), "an unspecified"),
    (v4([10, 0, 0, 0], 8), "a private"),
    (v4([100, 64, 0, 0], 10), "a carrier-grade NAT"),
    (v4([127, 0, 0, 0], 8), "a loopback"),
    // Azure answers here from the host of each virtual machine, though the address looks public.
    (v4([168, 63, 129, 16], 32), "a cloud platform"),
    (v4([169, 254, 0, 0], 16), "a link-local"),
    (v4([172, 16, 0, 0], 12), "a private"),
    (v4([192, 0, 0, 0], 24), "a reserved"),
    (v4([192, 0, 2, 0], 24), "a documentation"),
    (v4([192, 88, 99, 0], 24), "a reserved"),
    (v4([192, 168, 0, 0], 16), "a private"),
    (v4([198, 18, 0, 0], 15), "a benchmarking"),
    (v4([198, 51, 100, 0], 24), "a documentation"),
    (v4([203, 0, 113, 0], 24), "a documentation"),
    (v4([224, 0, 0, 0], 4), "a multicast"),
    (v4([240, 0, 0, 0], 4), "a reserved"),
];

const SPECIAL_V6: [(Ipv6Net, &str); 8] = [
    (v6(0, 0, 128), "an unspecified"),
    (Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128), "a loopback"),
    // Protocol assignments, Teredo among them.
    (v6(0x2001, 0, 23), "a reserved"),
    (v6(0x2001, 0xdb8, 32), "a documentation"),
    (v6(0x3fff, 0, 20), "a documentation"),
    (v6(0xfc00, 0, 7), "a private (unique-local)"),
    (v6(0xfe80, 0, 10), "a link-local"),
    (v6(0xff00, 0, 8), "a multicast"),
];

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}
