// Shared by the tests here. `install.js` has put the packed tarball into WORK, beside the consumers.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { Webhook as Sender } from "standardwebhooks";

export const HERE = fileURLToPath(new URL(".", import.meta.url));
export const ROOT = join(HERE, "../..");
export const WORK = join(HERE, ".work");
export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
};
const options = {
  cwd: WORK,
  timeout: 900_000,
  env: {
    ...process.env,
    PATH: `${join(HERE, "node_modules/.bin")}:${process.env.PATH}`,
    WEBHOOK_SECRET: SECRET,
  },
};

/** The installed package. */
export function installed() {
  return createRequire(join(WORK, "package.json"))("sealpost");
}

/** Runs a program in WORK and returns what it printed. */
export async function run(command, ...args) {
  const running = promisify(execFile)(command, args, options);
  return (await running.catch((error) => assert.fail(`${error.message}\n${error.stdout}`))).stdout;
}

/** Starts a server in WORK for the length of a test, and returns the URL that it prints. */
export function start(t, command, ...args) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  return new Promise((resolve, reject) => {
    let printed = "";
    child.stdout.on("data", (chunk) => {
      const url = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec((printed += chunk))?.[1];
      if (url) resolve(url);
    });
    child.on("error", reject).on("exit", () => reject(new Error(`${command} ended: ${printed}`)));
  });
}

/** Listens on loopback for the length of a test, and returns the URL. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function serveFiles(t, folder, headers = {}) {
  return listen(t, async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const path = join(folder, extname(pathname) ? pathname : `${pathname}/index.html`);
    const content = await readFile(path).catch(() => undefined);
    response
      .writeHead(content ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "", ...headers })
      .end(content);
  });
}

export async function launch(t) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
  t.after(() => browser.close());
  return browser;
}

/** The outcome of `js/test/checks.js` in some runtime. */
export function assertAllPassed({ passed, failed }) {
  const { sign, verify, challenge, refuse } = JSON.parse(readFileSync(join(WORK, "vectors.json"), "utf8"));
  assert.deepEqual(failed, []);
  assert.ok(passed > sign.length + verify.length + challenge.length + refuse.length);
}

/** Sends one of the examples a genuine, an altered and a stale message, signed by another library. */
export async function assertReceives(url) {
  const event = { note: "📬".repeat(20_000) };
  async function post(age, suffix) {
    const date = new Date(Date.now() - age * 1000);
    const headers = {
      "content-type": "application/json",
      "webhook-id": "msg_1",
      "webhook-timestamp": String(Math.floor(date / 1000)),
      "webhook-signature": new Sender(SECRET).sign("msg_1", date, JSON.stringify(event)),
    };
    const response = await fetch(`${url}/webhooks`, {
      method: "POST",
      headers,
      body: JSON.stringify(event) + suffix,
    });
    return [response.status, await response.text()];
  }
  assert.deepEqual(await post(0, ""), [200, JSON.stringify({ received: "msg_1", event })]);
  assert.deepEqual(await post(0, " "), [400, "no_matching_signature"]);
  assert.deepEqual(await post(600, ""), [400, "timestamp_too_old"]);
}
