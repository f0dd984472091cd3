//! What is made of a receiver's reply.

use proptest::prelude::*;
use tokio::io::AsyncWriteExt;

use super::receiver::{Receiver, read_request, read_to_end};
use super::*;

async fn outcome(head: &str, body: &[u8]) -> Outcome {
    let head = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n", body.len());
    let receiver = Receiver::replying([head.as_bytes(), body].concat()).await;
    outbound(dev()).send(Parcel::to(receiver.url("http")).shipment()).await
}

#[tokio::test]
async fn any_2xx_succeeds_however_sloppy() {
    for head in
        ["200 OK", "299 ", "202 Accepted\r\nbad header: 1\r\nx : 2", "103 Early Hints\r\n\r\nHTTP/1.1 201 "]
    {
        assert_delivered(&outcome(head, b"ignored").await.attempt);
    }
}

#[tokio::test]
async fn a_redirect_fails_and_is_not_followed() {
    let target = Receiver::plain().await;
    let attempt = outcome(&format!("307 \r\nlocation: {}", target.url("http")), b"").await.attempt;
    assert_failed(&attempt, Failure::Redirect, &format!("to http://127.0.0.1:{};", target.port));
    assert_eq!((attempt.status_code, target.accepted()), (Some(307), 0));
}

#[tokio::test]
async fn a_failed_reply_leaves_a_short_safe_excerpt() {
    let attempt = outcome("500 ", b"no\0\xff\x1b[2J\nluck").await.attempt;
    assert_failed(&attempt, Failure::Status, "500 Internal Server Error");
    assert_eq!(attempt.response.as_deref(), Some("no\u{fffd}\u{fffd}\u{fffd}[2J luck"));
    assert_eq!(outcome("500 ", &vec![b'x'; 50_000_000]).await.attempt.response, Some("x".repeat(1024)));
}

#[test]
fn an_excerpt_hides_the_secrets_that_it_echoes() {
    let headers =
        [("authorization".into(), Secret::new("Bearer sk_12345678")), ("v".into(), Secret::new("a"))];
    let excerpt = reply::excerpt(b"bad sk_12345678 at /hooks/billing", &headers);
    assert_eq!(excerpt.as_deref(), Some("bad [hidden] at /hooks/billing"));
}

#[tokio::test]
async fn the_status_decides_when_the_body_stalls_or_never_ends() {
    for (status, endless) in [(200, false), (200, true), (500, false), (500, true)] {
        let receiver = Receiver::scripted(move |mut stream, _, _| async move {
            read_request(&mut stream).await;
            stream.write_all(format!("HTTP/1.1 {status} \r\n\r\nstart").as_bytes()).await.unwrap();
            while endless && stream.write_all(&[b'.'; 4096]).await.is_ok() {}
            read_to_end(&mut stream).await;
        })
        .await;
        let (outbound, parcel) =
            (outbound(dev()), Parcel { timeout: 100 * PATIENCE, ..Parcel::to(receiver.url("http")) });
        let attempt = timeout(PATIENCE, parcel.send(&outbound)).await.unwrap();
        assert_eq!((attempt.status_code, attempt.succeeded()), (Some(status), status == 200));
        assert_eq!(attempt.response.is_some_and(|text| text.starts_with("start")), status == 500);
        until(|| receiver.open() == 0).await;
    }
}

#[tokio::test]
async fn retry_after_is_seconds_or_a_date_up_to_an_hour() {
    let wait = async |value: &str| {
        outcome(&format!("429 \r\nretry-after: {value}"), b"").await.retry_after.map(|wait| wait.as_secs())
    };
    for (value, seconds) in [
        ("120", Some(120)),
        ("99999999999999999999999", Some(3600)),
        ("Sun, 06 Nov 1994 08:49:37 GMT", Some(0)),
        ("-1", None),
        ("soon", None),
    ] {
        assert_eq!(wait(value).await, seconds, "{value}");
    }
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(600));
    assert!((500..=600).contains(&wait(&date).await.unwrap()));
}

#[tokio::test]
async fn a_reply_that_is_not_http_says_so() {
    let endless_head = format!("HTTP/1.1 200 OK\r\nx: {}", "x".repeat(1 << 20));
    for reply in ["SSH-2.0-OpenSSH\r\n".to_owned(), endless_head] {
        let url = Receiver::replying(reply).await.url("http");
        assert_failed(&Parcel::to(url).send(&outbound(dev())).await, Failure::Connect, "not valid HTTP");
    }
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn any_bytes_make_a_printable_excerpt(body in prop::collection::vec(any::<u8>(), 1..2000)) {
        let excerpt = reply::excerpt(&body, &[]).unwrap();
        prop_assert!(excerpt.len() <= 1024 && !excerpt.contains(char::is_control));
    }
}
