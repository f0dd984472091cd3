//! Rates and latency.

use sealpost_tests::{Bodies, Server, json, text};

use crate::report::{self, Rate};
use crate::rig::{Rig, Subject, for_each, subscribe};
use crate::shape::Shape;
use crate::sink::{SECRET, Sink};

pub const SMALL: usize = 1 << 10;
pub const LARGE: usize = 20 << 10;
/// Events in one request to the batch route.
pub const BATCH: u64 = 100;

pub fn beside_the_relay(rig: &Rig, bytes: usize) -> anyhow::Result<()> {
    let sink = Sink::start(true)?;
    let relay = || {
        let (_relay, subject) = rig.relay(&sink, bytes)?;
        rig.rate(&subject)
    };
    let other = rig.other(bytes)?;
    let rates = match &other {
        Some(other) => rig.medians(&[&relay, &|| plain(rig, bytes), &|| rig.rate(other)])?,
        None => rig.medians(&[&relay, &|| plain(rig, bytes)])?,
    };
    for (at, (label, rate)) in ["relay", "sealpost", "other"].into_iter().zip(&rates).enumerate() {
        report::rate(label, *rate, (at > 0).then_some((rates[0], "the relay")));
    }
    Ok(())
}

pub fn fanout(rig: &Rig) -> anyhow::Result<()> {
    const WEBHOOKS: u64 = 10;
    beside_plain(rig, WEBHOOKS, |server, sink| {
        for_each(WEBHOOKS, |_| drop(subscribe(&server.api(), &sink.url(), json!({}))));
        rig.events(server, "default", SMALL)
    })
}

pub fn webhooks(rig: &Rig) -> anyhow::Result<()> {
    beside_plain(rig, 1, |server, sink| {
        for_each(rig.scaled(1000).min(1000), |number| {
            let events = match number {
                0 => json!(["invoice.paid"]),
                _ => json!([format!("invoice.step{number}"), format!("order{number}.*")]),
            };
            subscribe(&server.api(), &sink.url(), json!({"events": events}));
        });
        rig.events(server, "default", SMALL)
    })
}

pub fn tenants(rig: &Rig) -> anyhow::Result<()> {
    let count = rig.scaled(1000);
    let name = move |number| format!("tenant-{}", number % count);
    beside_plain(rig, 1, |server, sink| {
        for_each(count, |number| {
            drop(subscribe(&server.api().new_tenant(&name(number)), &sink.url(), json!({})))
        });
        Ok(rig.events(server, "default", SMALL)?.varying("sealpost-tenant", name))
    })
}

pub fn jobs(rig: &Rig) -> anyhow::Result<()> {
    beside_plain(rig, 1, |server, sink| {
        let fields = json!({"scopes": ["jobs", "publish"], "signing_secret": SECRET});
        let key = format!("Bearer {}", text(&server.api().new_key(fields).1["key"]));
        let submit = format!(r#"{{"kind":"split","callback_url":"{}","input":{{{{data}}}}}}"#, sink.url());
        let result = format!(r#"{{"result":{}}}"#, Bodies::new(rig.options.seed + 1).object(SMALL / 2));
        let shape = rig.shape(&(server.url() + "/v1/jobs"), &submit, SMALL / 2)?;
        Ok(shape.header("authorization", &key)?.ending_with(result))
    })
}

pub fn idempotency(rig: &Rig) -> anyhow::Result<()> {
    // Scattered, as UUIDs are.
    let key = |number| {
        format!("{:032x}", u128::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
    };
    beside_plain(rig, 1, |server, sink| {
        Ok(one_webhook(rig, server, sink, SMALL)?.varying("idempotency-key", key))
    })
}

pub fn batch(rig: &Rig) -> anyhow::Result<()> {
    beside_plain(rig, 1, |server, sink| Ok(one_webhook(rig, server, sink, SMALL)?.batched(BATCH)))
}

pub fn history(rig: &Rig) -> anyhow::Result<()> {
    let (server, sink, start) = (Server::start(), Sink::start(true)?, std::time::Instant::now());
    let shape = one_webhook(rig, &server, &sink, SMALL)?;
    // In steps, so that it is history that builds up, and not a backlog.
    let (wanted, mut stored) = (rig.scaled(5_000_000), 0);
    while stored < wanted {
        stored += rig.fill(&shape.clone().batched(BATCH), (wanted - stored).min(20_000))?;
        sink.wait(stored)?;
    }
    report::line("filled", format!("{stored} events in {:.0?}", start.elapsed()));
    let subject = Subject::sealpost(&server, shape, &sink);
    let rates = rig.medians(&[&|| rig.rate(&subject), &|| plain(rig, SMALL)])?;
    report::rate("sealpost", rates[0], Some((rates[1], "an empty store")));
    Ok(())
}

pub fn latency(rig: &Rig) -> anyhow::Result<()> {
    let measure = |label, shape: &Shape, sink: &Sink| {
        rig.delays(shape, sink, rig.options.seconds / 5)?;
        report::line(label, report::percentiles(&rig.delays(shape, sink, rig.options.seconds)?));
        anyhow::Ok(())
    };
    let sink = Sink::start(true)?;
    let (_relay, subject) = rig.relay(&sink, SMALL)?;
    measure("relay", &subject.shape, &sink)?;
    if let Some(other) = rig.other(SMALL)? {
        measure("other", &other.shape, other.sink)?;
    }
    let server = Server::start();
    measure("sealpost", &one_webhook(rig, &server, &sink, SMALL)?, &sink)
}

pub fn one_webhook(rig: &Rig, server: &Server, sink: &Sink, bytes: usize) -> anyhow::Result<Shape> {
    subscribe(&server.api(), &sink.url(), json!({}));
    rig.events(server, "default", bytes)
}

fn beside_plain(
    rig: &Rig,
    fanout: u64,
    set_up: impl Fn(&Server, &Sink) -> anyhow::Result<Shape>,
) -> anyhow::Result<()> {
    let rates = rig.medians(&[&|| measure(rig, fanout, &set_up), &|| plain(rig, SMALL)])?;
    report::rate("sealpost", rates[0], Some((rates[1], "`small`")));
    Ok(())
}

fn plain(rig: &Rig, bytes: usize) -> anyhow::Result<Rate> {
    measure(rig, 1, |server, sink| one_webhook(rig, server, sink, bytes))
}

fn measure(
    rig: &Rig,
    fanout: u64,
    set_up: impl Fn(&Server, &Sink) -> anyhow::Result<Shape>,
) -> anyhow::Result<Rate> {
    let (server, sink) = (Server::start(), Sink::start(true)?);
    rig.rate(&Subject { fanout, ..Subject::sealpost(&server, set_up(&server, &sink)?, &sink) })
}
