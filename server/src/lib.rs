//! The Sealpost server: stores messages, signs them, and delivers them until they arrive.
//!
//! The modules are layers, and each imports only from those listed after it: `cli`, `console`, `api`,
//! `service`, `dispatch`, `outbound`, `store`, `model`.

pub mod api;
pub mod cli;
pub mod console;
pub mod dispatch;
pub mod model;
pub mod outbound;
pub mod service;
pub mod store;

/// Settings for a property test that tries the same `cases` on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7480), failure_persistence: None, ..Config::default() }
}
