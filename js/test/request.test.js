import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, createServer, request as httpRequest } from "node:http";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { Webhook } from "sealpost";

const webhook = new Webhook("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
const date = new Date(Math.floor(Date.now() / 1000) * 1000);
const BODY = Buffer.from('{"a":"📬"}');
const headers = webhook.headers("msg_1", date, BODY);
const singleBytes = () => Array.from(BODY, (byte) => Uint8Array.of(byte));
const fetchRequest = (body, own = headers) =>
  new Request("http://localhost/", { method: "POST", headers: own, body, duplex: "half" });

test("a Fetch request gives its id, time and body, even with a character split between chunks", async () => {
  const message = await webhook.verifyRequest(fetchRequest(ReadableStream.from(singleBytes())));
  assert.deepEqual([message.id, message.timestamp, message.body], ["msg_1", date, new Uint8Array(BODY)]);
  assert.deepEqual([message.text(), message.json()], ['{"a":"📬"}', { a: "📬" }]);
});

test("a request with no body, id or timestamp gives undefined for each", async () => {
  const github = new Webhook("secret", { scheme: "github" });
  const message = await github.verifyRequest(fetchRequest(null, github.headers("", date, "")));
  assert.deepEqual([message.id, message.timestamp, message.json()], [undefined, undefined, undefined]);
});

test("reading stops at maxBytes", async () => {
  await webhook.verifyRequest(fetchRequest(BODY), { maxBytes: BODY.length });
  const tooLarge = { name: "WebhookVerificationError", code: "body_too_large" };
  await assert.rejects(webhook.verifyRequest(fetchRequest(BODY), { maxBytes: BODY.length - 1 }), tooLarge);

  let sent = 0;
  const endless = new ReadableStream({ pull: (stream) => (sent++, stream.enqueue(new Uint8Array(65_536))) });
  await assert.rejects(webhook.verifyRequest(fetchRequest(endless)), tooLarge);
  assert.ok(sent >= 33 && sent <= 35, `${sent} chunks`);

  const silent = fetchRequest(new ReadableStream(), { ...headers, "content-length": "2097153" });
  await assert.rejects(webhook.verifyRequest(silent), tooLarge);
});

test("a used body, or something that is no request, is a TypeError", async () => {
  const used = fetchRequest(BODY);
  await used.json();
  await assert.rejects(webhook.verifyRequest(used), {
    name: "TypeError",
    message: /already been read.*first/,
  });
  for (const other of [undefined, "body", { headers }]) {
    await assert.rejects(webhook.verifyRequest(other), {
      name: "TypeError",
      message: /Fetch Request or a Node/,
    });
  }
});

test("a Node request", async (t) => {
  const before = {
    "/raw": async (request) => (request.body = await buffer(request)),
    "/kept": async (request) => Object.assign(request, { rawBody: await buffer(request), body: {} }),
    "/parsed": async (request) => (request.body = JSON.parse(await text(request))),
    "/skipped": (request) => (request.body = {}),
    "/decoded": (request) => request.setEncoding("utf8"),
  };
  const server = createServer(async (request, response) => {
    await before[request.url]?.(request);
    const verified = webhook.verifyRequest(request, { maxBytes: 1000 });
    response.end(
      await verified.then(
        (message) => message.json().a,
        (error) => error.code ?? String(error),
      ),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  t.after(() => (agent.destroy(), server.close()));

  async function post(path, chunks = singleBytes()) {
    const request = httpRequest({
      host: "127.0.0.1",
      port: server.address().port,
      method: "POST",
      path,
      headers,
      agent,
    });
    for (const chunk of chunks) request.write(chunk);
    const [response] = await once(request.end(), "response");
    return text(response);
  }

  await t.test("is read from its stream, or from the bytes that a framework kept", async () => {
    for (const path of ["/", "/raw", "/kept", "/skipped"]) assert.equal(await post(path), "📬");
  });
  await t.test("that was parsed or decoded names the cure", async () => {
    assert.match(await post("/parsed"), /^TypeError.*express\.raw/);
    assert.match(await post("/decoded"), /^TypeError.*setEncoding/);
  });
  await t.test("that is too large can be answered, and its connection used again", async () => {
    assert.equal(await post("/", Array(64).fill(Buffer.alloc(16_384))), "body_too_large");
    assert.equal(await post("/"), "📬");
  });
});
