//! Figures, and how they are printed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;

use crate::options::Scenario;

/// One sender under full load.
#[derive(Clone, Copy)]
pub struct Rate {
    /// Deliveries a second, from the first publish to the last arrival.
    pub delivered: f64,
    /// Messages a second, while they were being published.
    pub accepted: f64,
    pub cpu_per_delivery: Duration,
    pub peak_bytes: u64,
    pub disk_bytes: u64,
}

pub fn heading(scenario: Scenario) {
    let value = scenario.to_possible_value().expect("no scenario is hidden");
    println!("\n{}: {}", value.get_name(), value.get_help().expect("each has a description"));
}

pub fn line(label: &str, figures: impl std::fmt::Display) {
    println!("  {label:<10} {figures}");
}

/// `beside` is the rate to compare with, and its name.
pub fn rate(label: &str, rate: Rate, beside: Option<(Rate, &str)>) {
    let mut figures = format!("{:>6.0} delivered/s {:>6.0} accepted/s", rate.delivered, rate.accepted);
    if let Some((other, name)) = beside {
        figures += &format!("  {:>3.0}% of {name}", 100.0 * rate.delivered / other.delivered);
    }
    if rate.peak_bytes > 0 {
        let micros = rate.cpu_per_delivery.as_micros();
        figures += &format!("  CPU {micros} µs a delivery  peak {}", mib(rate.peak_bytes));
    }
    if rate.disk_bytes > 0 {
        figures += &format!("  disk {}", mib(rate.disk_bytes));
    }
    line(label, figures);
}

pub fn percentiles(sorted: &[Duration]) -> String {
    let at = |percent: usize| millis(sorted[(sorted.len() * percent).div_ceil(100) - 1]);
    format!("p50 {}  p99 {}  max {}  ({} timed)", at(50), at(99), at(100), sorted.len())
}

pub fn millis(duration: Duration) -> String {
    format!("{:.2} ms", duration.as_secs_f64() * 1e3)
}

pub fn mib(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

/// The blocks that a folder's files take up.
pub fn disk_bytes(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| disk_bytes(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.blocks() * 512),
    }
}
