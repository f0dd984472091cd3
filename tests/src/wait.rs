//! Waiting for conditions, with deadlines that hold on a loaded machine.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take before a test gives up on it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, probe)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn wait_within<T>(limit: Duration, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < limit, "gave up after {limit:?} waiting for {what}");
        thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}

/// Leaves time for something that must not happen. A slow machine makes the check weaker, never false.
pub fn settle() {
    thread::sleep(Duration::from_millis(400));
}

/// Runs `count` copies of `runner` from one starting line, and returns their results in order.
pub fn race<T: Send>(count: usize, runner: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let line = Barrier::new(count);
    let run = |index| {
        line.wait();
        runner(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a runner panicked")).collect()
    })
}
