// Each scheme against its sender's own library. Signatures are deterministic, so a library that accepts
// ours, where we accept ours too, would also have made it.
import "@shopify/shopify-api/adapters/web-api";
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import * as github from "@octokit/webhooks-methods";
import { Paddle } from "@paddle/paddle-node-sdk";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import { isValidSlackRequest } from "@slack/bolt";
import { verifyKey } from "discord-interactions";
import Stripe from "stripe";
import { seeded } from "../../js/test/random.js";
import { installed } from "./harness.js";

const { Webhook } = installed();

/** Whether the sender's library accepts a message. None of these calls uses the network. */
const accepts = {
  github: (secret, body, headers) => github.verify(secret, body, headers["x-hub-signature-256"]),
  discord: (key, body, headers) =>
    verifyKey(body, headers["x-signature-ed25519"], headers["x-signature-timestamp"], key),
  paddle: (secret, body, headers) =>
    new Paddle("unused").webhooks.isSignatureValid(body, secret, headers["paddle-signature"]),
  slack: (signingSecret, body, headers) => isValidSlackRequest({ signingSecret, body, headers }),
  stripe: (secret, body, headers) =>
    Stripe.webhooks.signature
      .verifyHeaderAsync(body, headers["stripe-signature"], secret, 300)
      .catch(() => false),
  async shopify(apiSecretKey, rawBody, signed) {
    const { webhooks } = shopifyApi({
      apiKey: "unused",
      apiSecretKey,
      apiVersion: Object.values(ApiVersion)[0],
      hostName: "localhost",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    const headers = {
      ...signed,
      "x-shopify-topic": "a/b",
      "x-shopify-api-version": "1",
      "x-shopify-shop-domain": "a",
    };
    return (await webhooks.validate({ rawBody, rawRequest: new Request("http://localhost/", { headers }) }))
      .valid;
  },
};

for (const [scheme, accept] of Object.entries(accepts)) {
  test(`${scheme} agrees with its own library`, async (t) => {
    // Paddle's library allows five seconds, which a busy machine can take.
    t.mock.timers.enable({ apis: ["Date"], now: 1_700_000_000_000 });
    const random = seeded(scheme);
    for (let round = 0; round < 40; round++) {
      const { signs, verifies } = scheme === "discord" ? keyPair() : sharedSecret(random);
      const body = JSON.stringify({ text: random.text(random.below(2000)) });
      const headers = new Webhook(signs, { scheme }).headers("id", new Date(), body);
      const receiver = new Webhook(verifies, { scheme });

      assert.equal(await accept(verifies, body, headers), true);
      assert.deepEqual(receiver.verify(body, headers), JSON.parse(body));
      assert.equal(await accept(verifies, `${body} `, headers), false);
      assert.throws(() => receiver.verify(`${body} `, headers), { code: "no_matching_signature" });
    }
  });
}

test("what Stripe's and GitHub's libraries sign verifies", async () => {
  const [secret, payload] = ["whsec_abc", '"📬"'];
  const headers = {
    "Stripe-Signature": Stripe.webhooks.generateTestHeaderString({ secret, payload }),
    "X-Hub-Signature-256": await github.sign(secret, payload),
  };
  for (const scheme of ["stripe", "github"])
    assert.equal(new Webhook(secret, { scheme }).verify(payload, headers), "📬");
});

function sharedSecret(random) {
  const secret = `whsec_${random.text(1 + random.below(100), [..."abcXYZ019_-"])}`;
  return { signs: secret, verifies: secret };
}

function keyPair() {
  const { d, x } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  const hex = (part) => Buffer.from(part, "base64url").toString("hex");
  return { signs: hex(d) + hex(x), verifies: hex(x) };
}
