//! Metrics of attempts. No label holds anything that a user chose, so their number is fixed.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};

use crate::model::attempt::Attempt;
use crate::model::wire::name_of;

#[derive(Clone)]
pub struct Meters {
    outcomes: Family<[(&'static str, String); 1], Counter>,
    successes: Counter,
    durations: Histogram,
    pub(super) in_flight: Gauge,
}

impl Meters {
    pub fn register(registry: &mut Registry) -> Self {
        let outcomes = Family::<_, Counter>::default();
        let successes = outcomes.get_or_create_owned(&[("outcome", "success".to_owned())]);
        let durations = Histogram::new([0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0]);
        let in_flight = Gauge::default();
        registry.register("attempts", "Delivery attempts, by outcome", outcomes.clone());
        registry.register_with_unit(
            "attempt_duration",
            "How long attempts took",
            Unit::Seconds,
            durations.clone(),
        );
        registry.register("attempts_in_flight", "Attempts under way", in_flight.clone());
        Self { outcomes, successes, durations, in_flight }
    }

    pub(super) fn count(&self, attempt: &Attempt) {
        self.durations.observe(f64::from(attempt.duration_ms) / 1000.0);
        match attempt.failure() {
            None => self.successes.inc(),
            Some(failure) => self.outcomes.get_or_create(&[("outcome", name_of(&failure))]).inc(),
        };
    }
}
