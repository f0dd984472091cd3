//! What an operator asks of the server as a whole: its health, its metrics and a backup.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};
use serde_json::json;

use super::access::{Administer, Monitor};
use super::{Permit, Result, Service};
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;
use crate::store::backup::Backup;

/// A round of the store's writer takes milliseconds.
const STUCK_AFTER: Duration = Duration::from_secs(5);

pub struct Metrics {
    registry: Registry,
    /// By the first digit of the status, from 2.
    responses: [Counter; 4],
    write_durations: Histogram,
    backlog: Gauge,
    oldest_due: Gauge<f64, AtomicU64>,
    messages: Gauge,
    database: Gauge,
    room: Gauge,
}

impl Metrics {
    pub(super) fn new(mut registry: Registry) -> Self {
        let responses = ["2xx", "3xx", "4xx", "5xx"];
        let family = prometheus_client::metrics::family::Family::<[(&str, &str); 1], Counter>::default();
        registry.register("api_responses", "Responses of the API, by class of status", family.clone());
        let write_durations = Histogram::new([0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0]);
        let help = "How long the API took to accept a write, the sync to disk included";
        registry.register_with_unit("api_write_duration", help, Unit::Seconds, write_durations.clone());
        let oldest_due = Gauge::default();
        let help = "How long the most overdue delivery that is not paused or held back has been due";
        registry.register_with_unit("oldest_due_delivery_age", help, Unit::Seconds, oldest_due.clone());
        let mut gauge = |name: &str, help: &str| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        };
        Self {
            backlog: gauge("backlog_deliveries", "Pending deliveries"),
            messages: gauge("stored_messages", "Stored events and jobs"),
            database: gauge("disk_used_bytes", "The size of the database file"),
            room: gauge("disk_room_bytes", "Free disk, and the reusable part of the database file"),
            responses: responses.map(|class| family.get_or_create_owned(&[("status", class)])),
            write_durations,
            oldest_due,
            registry,
        }
    }

    /// Counts a response of the API, with how long it took if it was to a write.
    pub fn count_response(&self, status: u16, write_took: Option<Duration>) {
        self.responses[usize::from(status / 100).clamp(2, 5) - 2].inc();
        if let Some(took) = write_took.filter(|_| status < 300) {
            self.write_durations.observe(took.as_secs_f64());
        }
    }
}

impl Service {
    /// Fails when the store's writer is stuck or gone.
    pub async fn check_health(&self) -> Result<()> {
        let stuck = || Problem::new(Code::Unavailable, "the store's writer is stuck; look at the disk");
        let patience = STUCK_AFTER.checked_sub(self.store.busy_for()).ok_or_else(stuck)?;
        tokio::time::timeout(patience, self.store.read(|_| Ok(()))).await.map_err(|_| stuck())?
    }
}

impl Permit<Monitor> {
    /// In the OpenMetrics text format, which Prometheus reads.
    pub async fn metrics(&self) -> Result<String> {
        let (gauges, metrics) = (self.read(|ledger, _| ledger.gauges()).await?, &self.service.metrics);
        metrics.backlog.set(gauges.pending as i64);
        metrics.oldest_due.set(gauges.oldest_due.as_secs_f64());
        metrics.messages.set(gauges.messages as i64);
        metrics.database.set(gauges.file_bytes as i64);
        metrics.room.set(gauges.room_bytes as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &metrics.registry)
            .expect("a String takes any text");
        Ok(text)
    }
}

impl Permit<Administer> {
    pub async fn backup(&self) -> Result<Backup> {
        let auditor = self.auditor();
        self.write(|ledger, _| auditor.record(ledger, "backup.started", TenantNo::NONE, json!({}))).await?;
        Ok(Backup::new(self.service.store.clone()))
    }
}
