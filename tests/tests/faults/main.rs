//! The real binary under load while its process, its disk and its receivers fail.
//!
//! As it stands this is the short form. `tests/faults` runs the long one, and `tests/soak` the soak.

mod audit;
mod backup;
mod disk;
mod formats;
mod kills;
mod load;
mod power;
mod receivers;
mod rig;
mod soak;
mod specimen;
mod volume;

/// A number from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.trim().parse().expect(name))
}

/// Chooses the load and the moments of the faults. The machine's own timing does the rest.
fn seeded(stream: u64) -> rand::rngs::StdRng {
    rand::SeedableRng::seed_from_u64(setting("SEED", 1) << 32 | stream)
}

/// Writes past the test runner's capture, so that it shows when a test passes too.
fn report(line: impl std::fmt::Display) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{line}\n").as_bytes());
}
