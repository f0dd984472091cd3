use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use sealpost_core::{Body, BodyChange, Hint, Key, SavedRequest, Scheme, VerifyError, Webhook};
use serde_json::Value;

use crate::invariants::{self, NOW, key, lookup, sign};

/// Near misses reach deeper than noise does.
const HEADER: &str = "17000000[0-9]{2}|((t=|ts=|v1=|v1,|v1a,|v2a,|h1=|v0=|sha256=)?\
    (1700000000|[0-9a-f]{64}|[0-9a-f]{128}|[A-Za-z0-9+/]{42}A=|[A-Za-z0-9+/]{85}A==|.{0,6})[ ,;]?){0,4}";
const SECRET: &str = "[ \u{feff}]?(v1,)?(whsec_|whpk_|whsk_)?\
    ([A-Za-z0-9+/]{43}|[A-Za-z0-9+/]{0,200}|[0-9a-f]{64}|[0-9a-f]{128}|.{0,70})={0,2}\n?";
const REQUEST: &str = "(POST / HTTP/1.1\r?\n)?((Transfer-Encoding: chunked|Content-Length: [0-9]{1,20}|.{0,9})\r?\n){0,3}\
    \r?\n([0-9a-f]{1,2}\r?\n|f{16}\n|.{0,9}){0,6}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_headers_forge_a_message(
        scheme in select(&Scheme::ALL), is_ed25519: bool, values in vec(HEADER, 6), body: Vec<u8>,
    ) {
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        invariants::nothing_is_forged(scheme, is_ed25519, &values, &body);
    }

    #[test]
    fn any_secret_is_refused_or_works(scheme in select(&Scheme::ALL), secret in SECRET) {
        invariants::a_secret_is_refused_or_works(scheme, &secret);
    }

    #[test]
    fn any_saved_request_is_refused_or_read(text in REQUEST) {
        invariants::a_saved_request_is_refused_or_read(text.as_bytes());
    }

    #[test]
    fn what_is_signed_verifies_until_a_bit_changes(
        scheme in select(&Scheme::ALL), is_ed25519: bool, seed: [u8; 32], id in "[!-~]{1,30}", timestamp: u64,
        mut body in vec(any::<u8>(), 1..300), bit: usize, piece in 1..80usize,
    ) {
        let keys = [key(scheme, &[0; 32], false), key(scheme, &seed, is_ed25519)];
        let receiver = Webhook::new(scheme, &keys).with_endpoint_id("wh_1").unwrap();
        let headers = sign(Webhook::new(scheme, &keys[1..]).with_endpoint_id("wh_1").unwrap(), &id, timestamp, &body);

        let verified = receiver.verify(|name| lookup(&headers, name), Pieces(&body, piece), timestamp).unwrap();
        prop_assert_eq!(verified.key, 1);
        prop_assert_eq!(verified.id, scheme.id_headers().first().map(|_| id.as_str()));
        let has_timestamp = !matches!(scheme, Scheme::Github | Scheme::Shopify);
        prop_assert_eq!(verified.timestamp, has_timestamp.then_some(timestamp));

        let index = bit / 8 % body.len();
        body[index] ^= 1 << (bit % 8);
        let changed = receiver.verify(|name| lookup(&headers, name), &body, timestamp);
        prop_assert_eq!(changed, Err(VerifyError::NoMatchingSignature));
    }

    #[test]
    fn every_spelling_of_a_base64_secret_is_one_key(
        bytes in vec(any::<u8>(), 1..400), lead in "\u{feff}?[ \t]{0,2}(v1,)?(whsec_)?", end in "={0,2}[ \r\n]{0,3}",
    ) {
        let mut buffer = [0; 540];
        let length = STANDARD.encode_slice(&bytes, &mut buffer).unwrap();
        let base64 = str::from_utf8(&buffer[..length]).unwrap().trim_end_matches('=');
        let signed = |key| sign(Webhook::new(Scheme::Standard, &[key]), "id", NOW, b"");
        let parsed = Key::parse(Scheme::Standard, &format!("{lead}{base64}{end}")).unwrap();
        prop_assert_eq!(signed(parsed), signed(Key::raw(&bytes).unwrap()));
    }

    #[test]
    fn explain_sees_through_any_reformatted_json(value in json(), was_pretty: bool, piece in 1..40usize) {
        let value = Value::Array(vec![value]);
        let (compact, pretty) = (value.to_string(), format!("{value:#}"));
        let (sent, received) = if was_pretty { (pretty, compact) } else { (compact, pretty) };
        let keys = [key(Scheme::Standard, &[1; 32], false)];
        let webhook = Webhook::new(Scheme::Standard, &keys);
        let headers = sign(webhook, "id", NOW, sent.as_bytes());

        let explanation = webhook.explain(|name| lookup(&headers, name), Pieces(received.as_bytes(), piece), NOW);
        prop_assert_eq!(explanation.hint, Hint::Body(BodyChange::Reserialised));
    }

    #[test]
    fn a_chunked_body_is_joined(chunks in vec(vec(any::<u8>(), 1..40), 0..6), end in "\r?\n") {
        let mut file = format!("POST / HTTP/1.1{end}Transfer-Encoding: chunked{end}{end}").into_bytes();
        for chunk in chunks.iter().chain([&vec![]]) {
            file.extend([format!("{:x}{end}", chunk.len()).as_bytes(), chunk, end.as_bytes()].concat());
        }
        prop_assert_eq!(SavedRequest::parse(&mut file).unwrap().body, chunks.concat());
    }
}

struct Pieces<'a>(&'a [u8], usize);

impl Body for Pieces<'_> {
    fn feed(&self, sink: &mut dyn FnMut(&[u8])) {
        self.0.chunks(self.1).for_each(sink);
    }
}

fn json() -> impl Strategy<Value = Value> {
    let text = r#"[a-z ,:"\\{}\[\]é📬]{0,6}"#;
    let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text.prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let array = vec(inner.clone(), 0..4).prop_map(Value::from);
        prop_oneof![array, vec((text, inner), 0..4).prop_map(Value::from_iter)]
    })
}
