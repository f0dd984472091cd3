//! The benchmark: a load generator and a TLS receiver around the server, with a relay that stores nothing as
//! the ceiling. Everything shares the same cores in one run, so the ratios travel better than the rates.

mod isolation;
mod load;
mod options;
mod relay;
mod report;
mod rig;
mod shape;
mod sink;
mod size;
mod speed;

use clap::Parser;

use crate::options::{Options, Scenario};
use crate::rig::Rig;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    if let Some(target) = &options.relay_to {
        return relay::run(target);
    }
    let scenarios = options.scenarios();
    let rig = Rig::new(options)?;
    for scenario in scenarios {
        report::heading(scenario);
        match scenario {
            Scenario::Small => speed::beside_the_relay(&rig, speed::SMALL),
            Scenario::Large => speed::beside_the_relay(&rig, speed::LARGE),
            Scenario::Fanout => speed::fanout(&rig),
            Scenario::Webhooks => speed::webhooks(&rig),
            Scenario::Tenants => speed::tenants(&rig),
            Scenario::Jobs => speed::jobs(&rig),
            Scenario::Idempotency => speed::idempotency(&rig),
            Scenario::Batch => speed::batch(&rig),
            Scenario::Latency => speed::latency(&rig),
            Scenario::Idle => size::idle(&rig),
            Scenario::History => speed::history(&rig),
            Scenario::Lists => size::lists(&rig),
            Scenario::Waiting => size::waiting(&rig, 1_000_000, speed::SMALL),
            Scenario::Huge => size::waiting(&rig, 2000, size::HUGE),
            Scenario::Hanging => isolation::hanging(&rig),
            Scenario::Backlog => isolation::backlog(&rig),
            Scenario::Replay => isolation::replay(&rig),
        }?;
    }
    Ok(())
}
