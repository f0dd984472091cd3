//! Runs `vectors.json`, as `js/test/vectors.test.js` does.

use std::error::Error;

use sealpost_core::{Key, Scheme, VerifyError, Webhook};
use serde_json::Value;

#[test]
fn signs_as_the_vectors_say() {
    for case in cases("sign") {
        let name = case.text("name");
        case.with_webhook(|webhook| {
            let signed = webhook.sign(case.text("id"), case.now(), case.body()).unwrap();
            let headers = signed.headers().map(|(name, value)| (name, value.to_string()));
            assert_eq!(Value::from_iter(headers), case.0["headers"], "{name}");
            webhook.verify(|header| case.header(header), case.body(), case.now()).expect(name);
        })
        .expect(name);
    }
}

#[test]
fn verifies_and_explains_as_the_vectors_say() {
    for case in cases("verify") {
        let name = case.text("name");
        case.with_webhook(|webhook| {
            let error = webhook.verify(|header| case.header(header), case.body(), case.now()).err();
            assert_eq!(error.map(VerifyError::code), case.0["code"].as_str(), "{name}");

            let explanation = webhook.explain(|header| case.header(header), case.body(), case.now());
            let hint = explanation.hint.to_string();
            assert_eq!(explanation.error, error);
            assert!(hint.contains(case.0["hint"].as_str().unwrap_or("is valid")), "{name}: {hint}");
        })
        .expect(name);
    }
}

#[test]
fn answers_challenges_as_the_vectors_say() {
    for case in cases("challenge") {
        let name = case.text("name");
        let (challenge, response) = (case.text("challenge"), case.text("response"));
        case.with_webhook(|webhook| {
            assert_eq!(webhook.challenge_response(challenge).unwrap().to_string(), response, "{name}");
            assert!(webhook.check_challenge_response(challenge, response));
            assert!(!webhook.check_challenge_response("another", response));
            assert!(!webhook.check_challenge_response(challenge, ""));
        })
        .expect(name);
    }
}

#[test]
fn refuses_settings_as_the_vectors_say() {
    for case in cases("refuse") {
        let name = case.text("name");
        let error = case.with_webhook(|_| {}).expect_err(name).to_string();
        assert!(error.contains(case.text("error")), "{name}: {error}");
    }
}

struct Case(Value);

fn cases(section: &str) -> Vec<Case> {
    let file: Value = serde_json::from_str(include_str!("../vectors.json")).unwrap();
    let fields = |value: &Value| value.as_object().unwrap().clone().into_iter();
    let cases = file[section].as_array().unwrap();
    assert!(!cases.is_empty());
    cases.iter().map(|case| Case(fields(&file["defaults"]).chain(fields(case)).collect())).collect()
}

impl Case {
    fn with_webhook(&self, check: impl FnOnce(Webhook<'_>)) -> Result<(), Box<dyn Error>> {
        let options = &self.0["options"];
        let scheme: Scheme = options["scheme"].as_str().unwrap_or("standard").parse()?;
        let key = |secret: &Value| match (secret.as_str().unwrap(), options["format"].as_str()) {
            (secret, Some("raw")) => Key::raw(secret.as_bytes()),
            (secret, _) => Key::parse(scheme, secret),
        };
        let keys = self.0["secrets"].as_array().unwrap().iter().map(key).collect::<Result<Vec<_>, _>>()?;

        let mut webhook = Webhook::new(scheme, &keys);
        if let Some(seconds) = options["tolerance"].as_u64() {
            webhook = webhook.with_tolerance(seconds);
        }
        if let Some(name) = options["header"].as_str() {
            webhook = webhook.with_header(name)?;
        }
        if let Some(id) = options["endpointId"].as_str() {
            webhook = webhook.with_endpoint_id(id)?;
        }
        check(webhook);
        Ok(())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.0["headers"].as_object()?.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?.1.as_str()
    }

    fn body(&self) -> Vec<u8> {
        match self.0["bodyHex"].as_str() {
            Some(hex) => base16ct::lower::decode(hex, &mut [0; 64]).unwrap().to_vec(),
            None => self.text("body").into(),
        }
    }

    fn now(&self) -> u64 {
        self.0["now"].as_u64().unwrap()
    }

    fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap()
    }
}
