#![no_main]

#[path = "../../tests/suite/invariants.rs"]
pub mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::a_saved_request_is_refused_or_read(bytes));
