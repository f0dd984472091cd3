// The WebAssembly module: its size, its memory, and that nothing breaks it.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { Webhook, WebhookVerificationError } from "sealpost";
import { seeded } from "./random.js";

let memory;
WebAssembly.Instance = class extends WebAssembly.Instance {
  constructor(...args) {
    super(...args);
    memory = this.exports.memory;
  }
};
setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const SEED = `whsk_${"B".repeat(43)}`;
const webhook = new Webhook(SECRET);
const genuine = webhook.headers("msg_1", new Date(0), "1");
const assertWorks = () => assert.equal(webhook.verify("1", genuine, { now: new Date(0) }), 1);

test("it is at most 40 KB gzipped", () => {
  const { length } = gzipSync(readFileSync(new URL("../dist/sealpost.wasm", import.meta.url)));
  assert.ok(length <= 40_000, `${length} bytes`);
});

test("a million Webhooks leave nothing behind", () => {
  collect();
  const [before, heap] = [memory.buffer.byteLength, process.memoryUsage().heapUsed];
  for (let count = 0; count < 1_000_000; count++) {
    const own = new Webhook(`secret ${count}`, {
      scheme: "timestamped",
      header: count % 10 ? undefined : `x-${count}`,
    });
    if (count % 100 === 0) assert.throws(() => own.verify("", {}), WebhookVerificationError);
  }
  collect();
  assert.equal(memory.buffer.byteLength, before);
  assert.ok(process.memoryUsage().heapUsed - heap < 2_000_000);
});

test("a 64 MiB body, header or challenge leaves the memory under 1 MiB", () => {
  const github = new Webhook("secret", { scheme: "github" });
  const bytes = Buffer.alloc(64 << 20, "abcdefg");
  const long = bytes.toString();
  const headers = {
    "x-hub-signature-256": `sha256=${createHmac("sha256", "secret").update(bytes).digest("hex")}`,
  };
  for (const body of [bytes, long]) github.verify(body, headers, { jsonParse: false });
  for (const name of Object.keys(genuine)) {
    assert.throws(
      () => webhook.verify("1", { ...genuine, [name]: long }, { now: new Date(0) }),
      WebhookVerificationError,
    );
  }
  assert.throws(() => webhook.endpointVerificationResponse(long), TypeError);
  assert.throws(() => webhook.verifyEndpointVerificationResponse("a", long), WebhookVerificationError);
  assert.ok(memory.buffer.byteLength < 1 << 20);
});

test("it works on after its memory has grown", () => {
  const before = memory.buffer.byteLength;
  const many = new Webhook([...Array(999).fill("whsec_AAAA"), SECRET]);
  assert.ok(memory.buffer.byteLength > before);
  assert.equal(many.verify("1", genuine, { now: new Date(0) }), 1);
});

test("a getter that throws or verifies, and a detached buffer, do no harm", () => {
  const other = new Webhook("whsec_AAAA");
  const nested = {
    ...genuine,
    get "webhook-signature"() {
      other.explain("2", other.headers("msg_2", new Date(), "2"));
      return genuine["webhook-signature"];
    },
  };
  assert.equal(webhook.verify("1", nested, { now: new Date(0) }), 1);
  assert.throws(() => webhook.verify("1", { get: () => assert.fail("from a getter") }), /from a getter/);

  const detached = Uint8Array.of(49);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  assert.throws(() => webhook.verify(detached, genuine, { now: new Date(0) }), WebhookVerificationError);
  assertWorks();
});

test("damaged requests are rejected, and never trap", () => {
  const random = seeded("damage");
  const rubbish = [..."\0 ,;=.é📬9A", "\uD800", "v1,", "t=", "9".repeat(30), "é".repeat(32_760)];
  const senders = [
    ...["standard", "timestamped", "stripe", "github", "shopify", "slack", "paddle"].map(
      (scheme) => new Webhook(SECRET, { scheme }),
    ),
    new Webhook(SEED, { scheme: "discord" }),
    new Webhook(SEED, { endpointId: "wh_1" }),
  ];
  for (let round = 0; round < 2000; round++) {
    const sender = random.pick(senders);
    const headers = sender.headers("msg_1", new Date(), "signed");
    const name = random.pick(Object.keys(headers));
    const cut = random.below(headers[name].length + 1);
    headers[name] =
      headers[name].slice(0, cut) +
      random.text(random.below(4), rubbish) +
      headers[name].slice(cut + random.below(3));
    const body = random.pick([
      random.bytes(random.below(40)),
      random.text(random.below(40), [...'{[]}",:\\é ']),
    ]);

    assert.throws(() => sender.verify(body, headers), WebhookVerificationError);
    assert.notEqual(sender.explain(body, headers).code, "invalid_argument");
    assertWorks();
  }
});
