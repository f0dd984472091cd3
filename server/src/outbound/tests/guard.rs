//! Nothing here opens a socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use proptest::prelude::*;

use super::*;

fn allowing(network: &str) -> Settings {
    Settings { allow_networks: vec![network.parse().unwrap()], ..Settings::default() }
}

fn refusal(settings: &Settings, url: &str) -> Option<String> {
    Guard::new(settings).admit(url).err().map(|refusal| refusal.to_string())
}

#[test]
fn every_spelling_of_a_special_address_is_refused_by_name() {
    let kinds = [
        ("loopback", "127.0.0.1 2130706433 0x7f.1 0177.0.0.1 127.1 127.0.0.1. %31%32%37.0.0.1 ①②⑦.0.0.1"),
        ("loopback", "[::1] [::ffff:127.0.0.1] [64:ff9b::7f00:1] [2002:7f00:1::] LOCALHOST. a.localhost"),
        ("private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 [fd00:ec2::254] [fc00::]"),
        ("link-local", "169.254.169.254 [fe80::1] [::ffff:a9fe:a9fe]"),
        ("carrier-grade", "100.64.0.0 100.127.255.255"),
        ("unspecified", "0 0.1.2.3 [::]"),
        ("multicast", "224.0.0.1 [ff02::1]"),
        ("documentation", "192.0.2.1 198.51.100.1 203.0.113.1 [2001:db8::1] [3fff::1]"),
        ("reserved", "255.255.255.255 192.0.0.192 [::7f00:1] [64:ff9b:1::1] [2001::1] [100::1] [fec0::1]"),
    ];
    for (kind, hosts) in kinds {
        for host in hosts.split(' ') {
            let detail = refusal(&Settings::default(), &format!("https://{host}/")).expect(host);
            assert!(detail.contains(kind) && detail.contains("--allow-network"), "{host}: {detail}");
        }
    }
}

#[test]
fn public_addresses_pass_even_beside_a_special_range() {
    let hosts = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
                 [2606:4700::1] [64:ff9b::808:808] [2002:808:808::] localhost.example.com notlocalhost";
    for host in hosts.split(' ') {
        assert_eq!(refusal(&Settings::default(), &format!(" https://{host}/\r\n")), None, "{host}");
    }
}

#[tokio::test]
async fn a_refusal_names_its_rule_and_repeats_nothing_of_the_url() {
    let outbound = outbound(Settings::default());
    let longest = format!("https://example.com/{}", "a".repeat(2063));
    assert!(outbound.check_url("url", &longest).is_ok());
    for (url, code, words) in [
        ("http://example.com/hunter2", Code::DestinationRefused, "--allow-http"),
        ("http://localhost/hunter2", Code::DestinationRefused, "--dev"),
        ("ftp://example.com/hunter2", Code::DestinationRefused, "https://"),
        ("https://me:hunter2@example.com/", Code::DestinationRefused, "password"),
        ("https://hunter2@example.com/", Code::DestinationRefused, "user name"),
        (&format!("{longest}a"), Code::DestinationRefused, "2083"),
        (&format!("https://example.com/{}", "é".repeat(400)), Code::DestinationRefused, "2083"),
        ("example.com/hunter2", Code::InvalidField, "not a URL"),
        ("https://a{b}/hunter2", Code::InvalidField, "not a URL"),
        ("", Code::InvalidField, "not a URL"),
    ] {
        let problem = outbound.check_url("callback_url", url).unwrap_err();
        assert_eq!((problem.code, problem.field.as_deref()), (code, Some("callback_url")), "{url}");
        assert!(problem.detail.contains(words) && !problem.detail.contains("hunter2"), "{problem}");
    }
}

#[test]
fn each_flag_opens_only_what_it_names() {
    let http = Settings { allow_http: true, ..Settings::default() };
    for (settings, passes, fails) in [
        (dev(), "http://localhost http://127.0.0.2 https://[::1]", "http://example.com https://10.0.0.1"),
        (http, "http://example.com", "http://localhost"),
        (
            allowing("10.1.0.0/16"),
            "https://10.1.2.3 https://[::ffff:10.1.2.3]",
            "https://10.2.0.0 http://10.1.2.3",
        ),
        (allowing("127.0.0.1/32"), "https://localhost", "https://[::1] https://127.0.0.2"),
    ] {
        passes.split(' ').for_each(|url| assert_eq!(refusal(&settings, url), None, "{url}"));
        fails.split(' ').for_each(|url| assert!(refusal(&settings, url).is_some(), "{url}"));
    }
}

#[tokio::test]
async fn one_special_address_refuses_a_name_and_no_address_does_not() {
    for (addresses, passes) in [
        (&["8.8.8.8", "64:ff9b::808:808"][..], true),
        (&["8.8.8.8", "10.0.0.1"], false),
        (&["::ffff:169.254.169.254", "8.8.8.8"], false),
        (&[], true),
    ] {
        let checked =
            resolving(Settings::default(), addresses).check_destination("url", "https://hooks.test").await;
        assert_eq!(checked.err().map(|problem| problem.code), (!passes).then_some(Code::DestinationRefused));
    }
}

#[tokio::test]
async fn literals_and_localhost_are_never_looked_up() {
    let resolver = Resolver(Box::new(|name| panic!("looked up {name}")));
    let outbound = Outbound::with_resolver(&allowing("127.0.0.1/32"), resolver).unwrap();
    for url in ["https://localhost", "https://app.localhost.", "https://127.0.0.1"] {
        let url = outbound.check_destination("url", url).await.unwrap();
        assert_eq!(outbound.dialer.addresses(&url).await.unwrap(), [Ipv4Addr::LOCALHOST]);
    }
}

#[tokio::test(start_paused = true)]
async fn silent_dns_holds_up_neither_registration_nor_an_attempt() {
    let resolver = Resolver(Box::new(|_| Box::pin(std::future::pending())));
    let outbound = Outbound::with_resolver(&Settings::default(), resolver).unwrap();
    assert!(outbound.check_destination("url", "https://hooks.test").await.is_ok());
    assert_failed(&Parcel::to("https://hooks.test").send(&outbound).await, Failure::Timeout, "DNS");
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn an_embedded_address_is_judged_as_itself(bits: u32, rest: u64) {
        let (v4, guard) = (Ipv4Addr::from_bits(bits), Guard::new(&Settings::default()));
        let nat64 = 0x64_ff9b << 96 | u128::from(bits);
        let six_to_four = 0x2002 << 112 | u128::from(bits) << 80 | u128::from(rest);
        for v6 in [v4.to_ipv6_mapped(), Ipv6Addr::from_bits(nat64), Ipv6Addr::from_bits(six_to_four)] {
            prop_assert_eq!(guard.check(IpAddr::V6(v6)), guard.check(v4.into()));
        }
        let special = v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast();
        prop_assert!(!special || guard.check(v4.into()).is_err());
    }

    #[test]
    fn an_admitted_url_is_admitted_again_and_makes_a_request(rest in "[a-c!-/]{1,4}/[ -~é\t]{0,12}") {
        let (guard, parcel) = (Guard::new(&Settings::default()), Parcel::to(""));
        if let Ok(url) = guard.admit(&format!("https://{rest}")) {
            prop_assert_eq!(guard.admit(url.as_str()), Ok(url.clone()));
            let composer = Composer::new(&Settings::default()).unwrap();
            prop_assert!(composer.compose(&url, &parcel.shipment(), None, Timestamp::default()).is_ok());
        }
    }
}
