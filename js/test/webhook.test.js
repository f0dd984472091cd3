import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { Webhook, WebhookVerificationError } from "sealpost";

const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const webhook = new Webhook(SECRET);
const signed = (body) => [body, webhook.headers("msg_1", new Date(), body)];

test("verify returns the parsed body, and nothing for an empty one", () => {
  for (const body of ['{"a":"📬"}', '\uFEFF{"a":"📬"}']) {
    assert.deepEqual(webhook.verify(...signed(body)), { a: "📬" });
    assert.deepEqual(webhook.verify(...signed(Buffer.from(body))), { a: "📬" });
  }
  assert.equal(webhook.verify(...signed("")), undefined);
  assert.equal(webhook.verify(...signed("a=1"), { jsonParse: false }), undefined);
  assert.throws(() => webhook.verify(...signed("a=1")), SyntaxError);
});

test("a stored message verifies only with now set to its time", () => {
  const then = new Date(Date.now() - 365 * 86_400_000);
  const headers = webhook.headers("msg_1", then, "1");
  assert.equal(webhook.verify("1", headers, { now: then }), 1);
  assert.throws(() => webhook.verify("1", headers), { code: "timestamp_too_old" });
  assert.equal(new Webhook(SECRET, { tolerance: Infinity }).verify("1", headers), 1);
});

test("headers may be Node's lists, numbers, or have no prototype", () => {
  const [body, headers] = signed("1");
  const lists = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value]]));
  lists["webhook-signature"].push("v1,other");
  const numbered = {
    ...headers,
    "webhook-timestamp": Number(headers["webhook-timestamp"]),
    "svix-id": undefined,
  };
  const awkward = { ...headers, get: "a", headers: "b", constructor: "c" };
  for (const form of [
    lists,
    numbered,
    awkward,
    Object.assign(Object.create(null), headers),
    new Headers(headers),
  ]) {
    assert.equal(webhook.verify(body, form), 1);
  }
});

test("bytes, dates and maps may come from another realm or be part of a larger buffer", () => {
  const [, headers] = signed("1");
  const [bytes, now, map] = runInNewContext("[Uint8Array.of(49), new Date(), new Map(entries)]", {
    entries: Object.entries(headers),
  });
  const shared = new Uint8Array(new SharedArrayBuffer(1)).fill(49);
  for (const body of [bytes, bytes.buffer, shared, Buffer.from("212").subarray(1, 2)]) {
    assert.equal(webhook.verify(body, map, { now }), 1);
    assert.equal(webhook.sign("id", now, body), webhook.sign("id", now, "1"));
  }
});

test("the receiver's own mistakes are TypeErrors that name the cure", () => {
  const [body, headers] = signed("1");
  for (const [mistake, message] of [
    [() => webhook.verify(body, Promise.resolve(headers)), /headers.*Promise.*Await/],
    [() => webhook.verify(Promise.resolve(body), headers), /body.*Promise.*Await/],
    [() => webhook.verify({ parsed: true }, headers), /parsed.*express\.raw/],
    [() => webhook.verify(undefined, headers), /body.*undefined/],
    [() => webhook.verify(body), /headers.*undefined/],
    [() => webhook.verify(body, new Request("http://localhost/", { headers })), /request\.headers/],
    [() => webhook.verify(body, { ...headers, "webhook-id": {} }), /header's value/],
    [() => webhook.verify(body, headers, { now: Date.now() }), /now must be a Date/],
    [() => webhook.verify(body, headers, { now: new Date(NaN) }), /valid Date/],
    [() => webhook.verify(body, headers, { jsonParse: "no" }), /boolean/],
    [() => webhook.sign("id", 1700000000, body), /must be a Date/],
    [() => webhook.headers("a\r\nb: c", new Date(), body), /control characters/],
    [() => new Webhook(undefined), /environment variable/],
    [() => new Webhook([SECRET, undefined]), /environment variable/],
    [() => new Webhook([]), /1 to 1000/],
    [() => new Webhook(new Uint8Array(32)), /format: "raw"/],
    [() => new Webhook("A".repeat(70_000)), /longer than/],
    [() => new Webhook(SECRET, "stripe"), /options must be an object/],
    [() => new Webhook(SECRET, { tolerence: 1 }), /Unknown option tolerence/],
    [() => new Webhook(SECRET, { tolerance: NaN }), /0 or more/],
    [() => new Webhook(SECRET, { tolerance: "300" }), /a number/],
    [() => new Webhook(SECRET, { header: "x-signature" }), /only to scheme: "timestamped"/],
    [() => new Webhook(SECRET, { scheme: "github", endpointId: "a" }), /only to scheme: "standard"/],
    [() => new Webhook(SECRET, { format: "hex" }), /"raw"/],
  ]) {
    assert.throws(
      mistake,
      (error) => error instanceof TypeError && message.test(error.message),
      String(mistake),
    );
    assert.equal(webhook.verify(body, headers), 1);
  }
});

test("explain never throws, and shows neither the secret nor a signature", () => {
  const [body, headers] = signed("1");
  const throwing = new Proxy({}, { get: () => assert.fail("from a getter") });
  for (const args of [[], [{}, headers], [body, null], [body, throwing], [body, headers, { now: 1 }]]) {
    assert.equal(webhook.explain(...args).code, "invalid_argument");
  }
  for (const [other, now] of [["2"], ["1\n"], ["1", new Date(0)]]) {
    assert.doesNotMatch(JSON.stringify(webhook.explain(other, headers, { now })), /[\w+/]{24}/);
  }
});

test("a Webhook keeps its own copy of a raw key", () => {
  const key = Buffer.from("key");
  const raw = new Webhook(key, { format: "raw" });
  const expected = new Webhook("key", { format: "raw" }).sign("id", new Date(0), "");
  key.fill(0);
  assert.equal(raw.sign("id", new Date(0), ""), expected);
  assert.equal(JSON.stringify(raw), "{}");
});

test("the ESM and CommonJS builds know each other's errors", () => {
  const required = createRequire(import.meta.url)("sealpost");
  assert.notEqual(required.Webhook, Webhook);
  assert.throws(() => new required.Webhook(SECRET).verify("", {}), WebhookVerificationError);
  assert.throws(() => webhook.verify("", {}), required.WebhookVerificationError);
  class Narrower extends WebhookVerificationError {}
  assert.ok(new Narrower("") instanceof WebhookVerificationError && new Narrower("") instanceof Narrower);
  assert.ok(
    !(new WebhookVerificationError("") instanceof Narrower) && !(null instanceof WebhookVerificationError),
  );
});
