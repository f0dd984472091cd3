#![no_main]

#[path = "../../tests/suite/invariants.rs"]
pub mod invariants;

use sealpost_core::Scheme;

libfuzzer_sys::fuzz_target!(|secret: &str| {
    for scheme in [Scheme::Standard, Scheme::Github, Scheme::Discord] {
        invariants::a_secret_is_refused_or_works(scheme, secret);
    }
});
