//! Attempts against real receivers on loopback. Rules about other addresses are tested with no socket.

mod connections;
mod guard;
mod receiver;
mod replies;
mod secure;
mod wire;

use super::*;

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const PATIENCE: Duration = Duration::from_secs(30);

/// What a [`Shipment`] borrows.
struct Parcel {
    url: String,
    body: Bytes,
    content_type: Option<&'static str>,
    style: Style,
    secrets: Secrets,
    headers: Vec<(String, Secret)>,
    timeout: Duration,
}

impl Parcel {
    fn to(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            body: Bytes::from_static(b"{}"),
            content_type: None,
            style: Style::default(),
            secrets: Secrets::new(Secret::new(SECRET)),
            headers: Vec::new(),
            timeout: PATIENCE,
        }
    }

    fn shipment(&self) -> Shipment<'_> {
        Shipment {
            url: &self.url,
            message_id: "evt_1",
            body: self.body.clone(),
            content_type: self.content_type,
            style: &self.style,
            secrets: &self.secrets,
            endpoint_id: "wh_1",
            headers: &self.headers,
            timeout: self.timeout,
        }
    }

    async fn send(&self, outbound: &Outbound) -> Attempt {
        outbound.send(self.shipment()).await.attempt
    }
}

fn dev() -> Settings {
    Settings { dev: true, ..Settings::default() }
}

fn outbound(settings: Settings) -> Outbound {
    resolving(settings, &[])
}

/// Every name has `addresses`; with none, no name resolves.
fn resolving(settings: Settings, addresses: &[&str]) -> Outbound {
    let addresses: Vec<_> = addresses.iter().map(|address| address.parse().unwrap()).collect();
    let answer = if addresses.is_empty() { Err("there is no such name".to_owned()) } else { Ok(addresses) };
    let resolver = Resolver(Box::new(move |_| Box::pin(std::future::ready(answer.clone()))));
    Outbound::with_resolver(&settings, resolver).unwrap()
}

#[track_caller]
fn assert_delivered(attempt: &Attempt) {
    assert!(attempt.succeeded() && attempt.response.is_none(), "{attempt:?}");
}

#[track_caller]
fn assert_failed(attempt: &Attempt, code: Failure, words: &str) {
    let matches = |error: &AttemptError| error.code == code && error.detail.contains(words);
    assert!(attempt.error.as_ref().is_some_and(matches), "expected {code:?} and {words:?} in {attempt:?}");
}

async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, waiting).await.expect("the condition never held");
}

#[tokio::test]
async fn an_attempt_can_run_on_any_thread() {
    let outbound = Arc::new(Outbound::new(Settings::default()).unwrap());
    let attempt = tokio::spawn(async move { Parcel::to("https://localhost/").send(&outbound).await });
    assert_failed(&attempt.await.unwrap(), Failure::DestinationRefused, "loopback");
}
