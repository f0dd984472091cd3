use sealpost_core::{Key, Scheme, Secret, SignError, VerifyError, Webhook};

use crate::invariants::{NOW, key, lookup, sign};

#[test]
fn secrets_are_never_printed() {
    let secret = Secret::hmac(&[0; 32]);
    let keys = [Key::parse(Scheme::Standard, secret.expose()).unwrap()];
    assert_eq!(secret.expose(), format!("whsec_{}=", "A".repeat(43)));
    assert_eq!(format!("{secret:?} {keys:?}"), "Secret(..) [Key(..)]");
    assert!(!format!("{:?}", Webhook::new(Scheme::Standard, &keys)).contains("AAAA"));
}

#[test]
fn a_public_key_reads_back_in_both_forms() {
    let public = key(Scheme::Standard, &[1; 32], true).public_key().unwrap();
    for (scheme, text) in [(Scheme::Standard, public.to_string()), (Scheme::Discord, format!("{public:x}"))] {
        let key = Key::parse(scheme, &text).unwrap();
        assert_eq!((key.public_key(), key.can_sign()), (Some(public), false));
    }
}

#[test]
fn a_key_of_the_wrong_kind_or_no_key_passes_nothing() {
    let raw = [Key::raw(b"secret").unwrap()];
    let mut headers = sign(Webhook::new(Scheme::Slack, &raw), "", NOW, b"");
    headers.push(("x-signature-timestamp".into(), NOW.to_string()));
    let tag = sign(Webhook::new(Scheme::Github, &raw), "", NOW, NOW.to_string().as_bytes()).remove(0).1;
    headers.push(("x-signature-ed25519".into(), tag.replace("sha256=", "")));

    for webhook in [Webhook::new(Scheme::Discord, &raw), Webhook::new(Scheme::Slack, &[])] {
        assert_eq!(
            webhook.verify(|name| lookup(&headers, name), "", NOW),
            Err(VerifyError::NoMatchingSignature)
        );
        assert_eq!(webhook.sign("id", NOW, "").err(), Some(SignError::NoKey));
    }
}

#[test]
fn signing_refuses_what_could_not_be_verified() {
    let ed25519 = [key(Scheme::Standard, &[1; 32], true)];
    assert_eq!(
        Webhook::new(Scheme::Standard, &ed25519).sign("id", NOW, "").err(),
        Some(SignError::NoEndpointId)
    );

    let keys = [key(Scheme::Standard, &[1; 32], false)];
    for id in ["", " id", "id\r\nx-injected: 1", "a\0b"] {
        assert_eq!(
            Webhook::new(Scheme::Standard, &keys).sign(id, NOW, "").err(),
            Some(SignError::Id),
            "{id:?}"
        );
    }
    assert_eq!(
        Webhook::new(Scheme::Github, &keys).challenge_response("a").err(),
        Some(SignError::NoChallenge)
    );
}

#[test]
fn each_scheme_reads_back_from_its_name() {
    for scheme in Scheme::ALL {
        assert_eq!(scheme.to_string().parse(), Ok(scheme));
        assert_eq!(format!("{scheme:?}").to_lowercase(), scheme.name());
    }
}

#[test]
fn timestamps_at_both_extremes_are_written_in_full() {
    let keys = [key(Scheme::Standard, &[1; 32], false)];
    for timestamp in [0, 9, 10, u64::MAX] {
        let headers = sign(Webhook::new(Scheme::Standard, &keys), "id", timestamp, b"");
        assert_eq!(lookup(&headers, "webhook-timestamp"), Some(&*timestamp.to_string()));
    }
}
