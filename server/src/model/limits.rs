//! Every bound that a request can run into.

use std::time::Duration;

use super::problem::{Code, Problem};

pub const MESSAGE_BYTES: usize = 1 << 20;
/// A message and the fields around it.
pub const REQUEST_BYTES: usize = MESSAGE_BYTES + (64 << 10);
pub const BATCH_BYTES: usize = 2 << 20;
pub const BATCH_EVENTS: usize = 1000;
pub const BATCH_DELIVERIES: usize = 5000;

pub const WEBHOOKS_PER_TENANT: usize = 1000;
/// For each of keys, pipelines and sources.
pub const OBJECTS_PER_TENANT: usize = 10_000;
pub const RETRY_GAPS: usize = 50;
pub const SUBSCRIPTIONS: usize = 256;
pub const CHANNELS: usize = 32;
pub const CHANNEL_BYTES: usize = 128;
pub const FILTER_PATHS: usize = 32;
/// Each event is compared with every one, on the store's thread.
pub const FILTER_VALUES: usize = 128;
pub const FILTER_DEPTH: usize = 16;
pub const CUSTOM_HEADERS: usize = 32;
pub const MAX_CONCURRENCY: u32 = 256;
pub const DEFAULT_CONCURRENCY: u32 = 64;

pub const NAME_BYTES: usize = 256;
pub const DESCRIPTION_BYTES: usize = 1024;
pub const SECRET_BYTES: usize = 1024;
/// For each of a webhook's `metadata`, `filter` and `headers`, and a tenant's `metadata`.
pub const SETTING_BYTES: usize = 8 << 10;

pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);
pub const WAIT: Duration = Duration::from_secs(60);
/// How far off a job's timeout, a `deliver_at`, a retry gap or the end of an overlap may be.
pub const HORIZON: Duration = Duration::from_secs(30 * 86_400);
/// How far ahead of the server's clock a caller's may be.
pub const CLOCK_LEEWAY: Duration = Duration::from_secs(60);
pub const IDEMPOTENCY_WINDOW: Duration = Duration::from_secs(86_400);

pub const PAGE_DEFAULT: usize = 50;
pub const PAGE_ITEMS: usize = 250;
/// A page ends early, with a cursor, once it holds this much.
pub const PAGE_BYTES: usize = 4 << 20;
/// Older attempts of one delivery are counted, but not kept.
pub const ATTEMPTS_KEPT: u32 = 100;

pub fn check_bytes(field: &str, bytes: usize, limit: usize) -> Result<(), Problem> {
    if bytes <= limit {
        return Ok(());
    }
    let detail = format!("`{field}` is {bytes} bytes; the limit is {}", describe_bytes(limit));
    Err(Problem::new(Code::TooLarge, detail).at(field))
}

pub fn check_count(field: &str, count: usize, limit: usize) -> Result<(), Problem> {
    if count <= limit {
        return Ok(());
    }
    Err(Problem::new(Code::LimitExceeded, format!("`{field}` has {count} entries; the limit is {limit}"))
        .at(field))
}

pub fn check_duration(field: &str, duration: Duration, limit: Duration) -> Result<Duration, Problem> {
    if duration <= limit {
        return Ok(duration);
    }
    let (seconds, limit) = (duration.as_secs_f64(), limit.as_secs());
    Err(Problem::new(Code::LimitExceeded, format!("`{field}` is {seconds} seconds; the limit is {limit}"))
        .at(field))
}

/// A limit as people say it, such as `1 MiB (1048576 bytes)`.
pub fn describe_bytes(bytes: usize) -> String {
    match bytes {
        _ if bytes.is_multiple_of(1 << 20) => format!("{} MiB ({bytes} bytes)", bytes >> 20),
        _ => format!("{bytes} bytes"),
    }
}
