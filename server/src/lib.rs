//! The Sealpost server: stores messages, signs them, and delivers them until they arrive.
//!
//! The modules are layers, and each imports only from those listed after it: `cli`, `console`, `api`,
//! `service`, `dispatch`, `outbound`, `store`, `model`.

#[cfg(not(unix))]
compile_error!("the Sealpost server needs a Unix system");

mod api;
mod cli;
mod console;
mod dispatch;
mod model;
mod outbound;
mod service;
mod store;

pub use cli::main;

/// Settings for a property test that tries the same `cases` on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7480), failure_persistence: None, ..Config::default() }
}
