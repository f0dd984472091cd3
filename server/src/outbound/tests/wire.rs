//! What a receiver is sent.

use http::Request;
use sealpost_core::{Key, Webhook};

use super::receiver::{Receiver, serve};
use super::*;

fn header<'a>(request: &'a Request<Bytes>, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap())
}

fn verifies(webhook: Webhook<'_>, request: &Request<Bytes>) -> bool {
    let now = Timestamp::from(SystemTime::now()).seconds().unsigned_abs();
    webhook.verify(|name| header(request, name), request.body(), now).is_ok()
}

fn keys(scheme: sealpost_core::Scheme, secret: &str) -> [Key; 1] {
    [Key::parse(scheme, secret).unwrap()]
}

fn rotated(old: &str, new: &str, overlap_ends: Timestamp) -> Secrets {
    Secrets { current: Secret::new(new), previous: Some((Secret::new(old), overlap_ends)) }
}

#[tokio::test]
async fn the_exact_bytes_arrive_signed_with_these_headers_and_no_others() {
    let receiver = Receiver::plain().await;
    let mut parcel = Parcel::to(format!("http://localhost:{}/a b?c=d#e", receiver.port));
    parcel.body = Bytes::from_static(br#"{"z":1, "a":9007199254740993,"e":"\u001B","f":1.50}"#);
    parcel.headers = vec![("X-Token".into(), Secret::new(" abc\n"))];
    assert_delivered(&parcel.send(&outbound(dev())).await);

    let request = receiver.last();
    assert_eq!(format!("{} {}", request.method(), request.uri()), "POST /a%20b?c=d");
    assert_eq!(request.body(), &parcel.body);
    for (name, value) in [
        ("host", format!("localhost:{}", receiver.port).as_str()),
        ("content-type", "application/json"),
        ("content-length", "51"),
        ("user-agent", concat!("Sealpost/", env!("CARGO_PKG_VERSION"))),
        ("x-token", "abc"),
        ("webhook-id", "evt_1"),
    ] {
        assert_eq!(header(&request, name), Some(value));
    }
    assert_eq!(request.headers().len(), 8);
    assert!(verifies(Webhook::new(Default::default(), &keys(Default::default(), SECRET)), &request));
}

#[tokio::test]
async fn the_content_type_user_agent_and_svix_names_are_choices() {
    let receiver = Receiver::plain().await;
    let outbound = outbound(Settings { svix_headers: true, user_agent: Some("Acme/2".into()), ..dev() });
    let parcel =
        Parcel { content_type: Some("text/plain"), body: Bytes::new(), ..Parcel::to(receiver.url("http")) };
    assert_delivered(&parcel.send(&outbound).await);

    let request = receiver.last();
    let chosen = ["content-type", "user-agent", "content-length"].map(|name| header(&request, name).unwrap());
    assert_eq!(chosen, ["text/plain", "Acme/2", "0"]);
    for part in ["id", "timestamp", "signature"] {
        assert_eq!(request.headers()[format!("svix-{part}")], request.headers()[format!("webhook-{part}")]);
    }
}

#[tokio::test]
async fn in_every_scheme_the_old_secret_signs_until_its_overlap_ends() {
    let (receiver, outbound) = (Receiver::plain().await, outbound(dev()));
    let now = Timestamp::from(SystemTime::now());
    for (scheme, theirs) in
        [("standard", "standard"), ("ed25519", "standard"), ("timestamped", "timestamped")]
    {
        let (scheme, theirs) = (serde_json::from_value(scheme.into()).unwrap(), theirs.parse().unwrap());
        let [old, new] = [(); 2].map(|()| secret::generate(scheme));
        for (overlap_ends, old_signs) in [(now + 100 * PATIENCE, true), (now, false)] {
            let style = Style { scheme, signature_header: "X-Acme".into() };
            let secrets = rotated(old.expose(), new.expose(), overlap_ends);
            assert_delivered(
                &Parcel { style, secrets, ..Parcel::to(receiver.url("http")) }.send(&outbound).await,
            );
            for (secret, signs) in [(&new, true), (&old, old_signs)] {
                let keys = keys(theirs, &secret::public_key(secret).unwrap_or(secret.expose().into()));
                let webhook = Webhook::new(theirs, &keys).with_header("x-acme").unwrap();
                assert_eq!(verifies(webhook.with_endpoint_id("wh_1").unwrap(), &receiver.last()), signs);
            }
        }
    }
}

#[tokio::test]
async fn a_secret_that_cannot_sign_fails_the_attempt_and_sends_nothing() {
    let receiver = Receiver::plain().await;
    let parcel =
        Parcel { secrets: Secrets::new(Secret::new("whsec_abc!")), ..Parcel::to(receiver.url("http")) };
    assert_failed(&parcel.send(&outbound(dev())).await, Failure::Connect, "the secret is not base64");
    assert_eq!(receiver.accepted(), 0);
}

#[test]
fn a_secret_must_suit_its_scheme() {
    let (hmac, private) = (secret::generate(Scheme::Standard), secret::generate(Scheme::Ed25519));
    let public = Secret::new(secret::public_key(&private).unwrap());
    let secrets = [hmac, private, public, Secret::new("any text!"), Secret::new(" ")];
    let accepted = |scheme| secrets.each_ref().map(|secret| secret::check(scheme, secret).is_ok());
    assert_eq!(accepted(Scheme::Standard), [true, false, false, false, false]);
    assert_eq!(accepted(Scheme::Ed25519), [false, true, false, false, false]);
    assert_eq!(accepted(Scheme::Timestamped), [true, true, true, true, false]);
}

#[test]
fn a_custom_header_cannot_replace_a_signature_or_the_framing() {
    let style = Style { scheme: Scheme::Timestamped, signature_header: "X-Acme".into() };
    for name in [
        "Webhook-Signature",
        "svix-id",
        "x-acme",
        "X-Timestamp",
        "webhook-challenge",
        "Host",
        "TE",
        "a b",
        "",
    ] {
        assert!(check_header(name, "1", &style).is_err(), "{name}");
    }
    for value in ["a\r\nHost: b", "a\0", "é"] {
        assert!(check_header("X-Token", value, &style).is_err(), "{value}");
    }
    assert_eq!(check_header("Authorization", "Bearer abc\n", &style), Ok(()));
    assert_eq!(check_signature_header("X-Acme"), Ok(()));
    for name in ["Content-Length", "X-Webhook-Id", "a:b"] {
        assert!(check_signature_header(name).is_err(), "{name}");
    }
}

#[tokio::test]
async fn only_the_holder_of_the_secret_passes_the_challenge() {
    let answer = |request: &Request<Bytes>| {
        let keys = keys(Default::default(), SECRET);
        let webhook = Webhook::new(Default::default(), &keys);
        let answer = webhook.challenge_response(header(request, "webhook-challenge").unwrap()).unwrap();
        Response::builder().header("webhook-challenge-response", answer.to_string()).body("".into()).unwrap()
    };
    let holder = Receiver::scripted(move |stream, _, requests| serve(stream, requests, answer)).await;
    let outbound = outbound(dev());
    assert_eq!(outbound.challenge(Parcel::to(holder.url("http")).shipment()).await, Ok(()));

    let other = Secrets::new(secret::generate(Scheme::Standard));
    let refusing = Receiver::replying("HTTP/1.1 404 \r\ncontent-length: 0\r\n\r\n").await;
    for (parcel, words) in [
        (Parcel { secrets: other, ..Parcel::to(holder.url("http")) }, "not made with"),
        (Parcel::to(Receiver::plain().await.url("http")), "has no `webhook-challenge-response`"),
        (Parcel::to(refusing.url("http")), "404"),
    ] {
        let problem = outbound.challenge(parcel.shipment()).await.unwrap_err();
        assert_eq!((problem.code, problem.field.as_deref()), (Code::VerificationFailed, Some("url")));
        assert!(problem.detail.contains(words), "{problem}");
    }
    let requests = holder.requests.lock();
    assert_ne!(header(&requests[0], "webhook-challenge"), header(&requests[1], "webhook-challenge"));
}
