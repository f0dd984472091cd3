// The same calls to this package and to standardwebhooks give the same results.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as ours from "sealpost";
import * as theirs from "standardwebhooks";
import { seeded } from "./random.js";

const random = seeded("standardwebhooks");
const randomBody = () =>
  random.pick([random.bytes(random.below(300)), JSON.stringify(random.text(random.below(40_000)))]);

function outcome(action) {
  try {
    return { value: action() };
  } catch ({ name, message }) {
    return { name, message };
  }
}

test("Webhook has every method of theirs", () => {
  for (const name of Object.getOwnPropertyNames(theirs.Webhook.prototype))
    assert.ok(name in ours.Webhook.prototype, name);
  assert.equal(ours.default.Webhook, ours.Webhook);
});

test("v1 signatures, results and error messages agree", () => {
  const seen = new Set();
  for (let round = 0; round < 400; round++) {
    const key = random.bytes(1 + random.below(150));
    const settings = random.pick([
      [`whsec_${key.toString("base64")}`],
      [key.toString("base64")],
      [key, { format: "raw" }],
      [`a${random.text(20)}`, { format: "raw" }],
    ]);
    const [our, their] = [new ours.Webhook(...settings), new theirs.Webhook(...settings)];
    const [id, body] = [`msg_${random.below(1e9)}`, randomBody()];
    const date = new Date(Date.now() + random.pick([0, 0, 0, -200, 200, -400, 400]) * 1000);
    assert.equal(our.sign(id, date, body), their.sign(id, date, body));

    const headers = our.headers(id, date, body);
    const damage = random.pick([
      {},
      {},
      { "webhook-id": random.pick(["", "other"]) },
      { "webhook-timestamp": random.pick(["", "soon"]) },
      { "webhook-signature": random.pick(["", "v1,", "v2,abc", headers["webhook-signature"].slice(0, -1)]) },
      { "webhook-signature": `v1,abc ${headers["webhook-signature"]}` },
    ]);
    const args = [body, { ...headers, ...damage }, { jsonParse: typeof body === "string" }];
    const expected = outcome(() => their.verify(...args));
    assert.deepEqual(
      outcome(() => our.verify(...args)),
      expected,
    );
    seen.add(expected.message);

    const challenge = random.text(30);
    assert.equal(our.endpointVerificationResponse(challenge), their.endpointVerificationResponse(challenge));
  }
  assert.equal(seen.size, 6, "success and each of the five errors came up");
});

test("v2a signatures and challenges agree", () => {
  for (let round = 0; round < 30; round++) {
    const secret = `whsk_${random.bytes(32).toString("base64")}`;
    const signer = new theirs.WebhookAsymmetricSigner(secret);
    const endpointId = `wh_${"x".repeat(random.below(50))}`;
    const [date, body] = [new Date(), randomBody()];
    const headers = new ours.Webhook(secret, { endpointId }).headers("msg_1", date, body);
    assert.equal(headers["webhook-signature"], signer.sign(endpointId, "msg_1", date, body));

    const our = new ours.Webhook(signer.publicKey(), { endpointId });
    const their = new theirs.WebhookAsymmetric(endpointId, [signer.publicKey()]);
    for (const receiver of [our, their]) receiver.verify(body, headers, { jsonParse: false });
    assert.equal(our.endpointVerificationResponse("abc"), their.endpointVerificationResponse("abc"));
  }
});
