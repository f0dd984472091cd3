//! Rotating the secret of a webhook, a key or a tenant.

use sealpost_tests::*;

use crate::scene::*;
use crate::wire::assert_timestamped;

/// Runs `test` for each kind of owner, with a way to rotate its secret, a way to have it sign, and the secret.
fn for_each_owner(test: impl Fn(&mut Scene, &dyn Fn(Value) -> Response, &dyn Fn(&Scene) -> Request, &str)) {
    for owner in ["webhook", "key", "tenant"] {
        let mut scene = Scene::new(json!({}));
        let (api, mut job) = (scene.api.clone(), json!({"callback_url": scene.webhook["url"], "result": 1}));
        let (path, holder) = match owner {
            "webhook" => {
                job["webhook_id"] = scene.webhook["id"].clone();
                (scene.path(""), scene.webhook.clone())
            }
            "key" => {
                let (_, key) = api.new_key(json!({}));
                job["key_id"] = key["id"].clone();
                (format!("/v1/keys/{}", id(&key)), key)
            }
            _ => ("/v1/tenants/default".to_owned(), api.get("/v1/tenants/default/secret").expect(200)),
        };
        let rotate = |body| api.post(&format!("{path}/rotate-secret"), body);
        let send = |scene: &Scene| scene.receiver.wait_for_message(id(&api.submit(job.clone())));
        test(&mut scene, &rotate, &send, text(&holder["signing_secret"]));
    }
}

#[track_caller]
fn assert_signers(request: &Request, secrets: &[&str]) {
    let expected: Vec<_> = secrets.iter().map(|secret| request.signature_by(secret)).collect();
    assert_eq!(request.header("webhook-signature"), expected.join(" "));
}

#[test]
fn both_secrets_sign_during_the_overlap_which_survives_a_restart() {
    for_each_owner(|scene, rotate, send, old| {
        let rotated = rotate(json!({})).expect(200);
        let new = text(&rotated["signing_secret"]);
        assert_ne!(new, old);
        rotate(json!({})).problem(409);
        scene.server.restart();
        assert_signers(&send(scene), &[new, old]);

        assert_eq!(rotate(json!({"overlap": 0, "secret": SECRET})).expect(200)["signing_secret"], SECRET);
        assert_signers(&send(scene), &[SECRET]);
    });
}

#[test]
fn the_old_secret_stops_when_the_overlap_ends() {
    for_each_owner(|scene, rotate, send, _| {
        assert_refused(rotate(json!({"secret": ""})), "secret");
        assert_refused(rotate(json!({"overlap": -1})), "overlap");
        rotate(json!({"overlap": 0.2, "secret": SECRET})).expect(200);
        settle();
        assert_signers(&send(scene), &[SECRET]);
        rotate(json!({"secret": OTHER_SECRET})).expect(200);
        assert_signers(&send(scene), &[OTHER_SECRET, SECRET]);
    });
}

#[test]
fn a_pending_retry_carries_the_new_signature() {
    for_each_owner(|scene, rotate, send, old| {
        let gate = Gate::default();
        scene.receiver.script([Reply::status(500).once_open(&gate)]);
        assert_signers(&send(scene), &[old]);
        rotate(json!({"secret": SECRET})).expect(200);
        gate.open();
        assert_signers(&scene.receiver.wait_for_exactly(2)[1], &[SECRET, old]);
    });
}

#[test]
fn timestamped_puts_the_old_signature_last() {
    let scene = Scene::new(json!({"scheme": "timestamped", "secret": "old"}));
    scene.api.post(&scene.path("/rotate-secret"), json!({"secret": "new"})).expect(200);
    scene.publish();
    assert_timestamped(&scene.receiver.wait(1)[0], "x-sealpost-signature", &["new", "old"]);
}

#[test]
fn an_imported_secret_is_kept_exactly_as_given() {
    let scene = Scene::new(json!({}));
    let unpadded = SECRET.trim_end_matches('=');
    let (client, key) = scene.api.new_key(json!({"signing_secret": unpadded}));
    assert_eq!(
        scene.api.get(&format!("/v1/keys/{}/secret", id(&key))).expect(200)["signing_secret"],
        unpadded
    );
    let job = client.submit(json!({"callback_url": scene.webhook["url"]}));
    scene.api.post(&job_path(&job, "/succeed"), "{}").expect(200);
    assert_signers(&scene.receiver.wait(1)[0], &[SECRET]);
}
