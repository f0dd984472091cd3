#![no_main]

#[path = "../../tests/suite/invariants.rs"]
pub mod invariants;

use sealpost_core::Scheme;

// One byte chooses the scheme and the kind of key. Then come a line for each header, and the body.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, rest)) = input.split_first() else { return };
    let mut lines = rest.splitn(7, |&byte| byte == b'\n');
    let values: Vec<_> =
        lines.by_ref().take(6).map(|line| str::from_utf8(line).unwrap_or_default()).collect();
    let scheme = Scheme::ALL[usize::from(choice) % Scheme::ALL.len()];
    invariants::nothing_is_forged(scheme, choice > 127, &values, lines.next().unwrap_or_default());
});
