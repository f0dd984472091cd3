// A real server, a receiver on loopback, and a browser that must log no error.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { launch, listen } from "../runtimes/harness.js";

export const ADMIN_KEY = "admin-key-of-the-console-tests";
const PATIENCE_MS = 60_000;

/** Starts the server for the length of a test. `api` calls it with the admin key, and expects success. */
export async function serve(t, { flags = [], through = [] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "sealpost-console-"));
  const serving = ["serve", "--dev", "--listen", "127.0.0.1:0", "--data-dir", folder, ...flags];
  const [command, ...args] = [...through, process.env.SEALPOST_BIN, ...serving];
  const env = { PATH: process.env.PATH, SEALPOST_ADMIN_KEY: ADMIN_KEY };
  const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, maxRetries: 5 });
  });
  let printed = "";
  child.stdout.on("data", (chunk) => (printed += chunk));
  await until(() => printed.includes("admin key:"));
  const [url, consoleUrl] = [/listening on (\S+)/, /console: +(\S+)/].map((line) => line.exec(printed)[1]);

  async function api(method, path, body, tenant = "default") {
    const response = await fetch(`${url}/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${ADMIN_KEY}`, "sealpost-tenant": tenant },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const answer = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${answer}`);
    return answer && JSON.parse(answer);
  }
  return { url, consoleUrl, api };
}

/** Records what it gets. A path answers with its entry in `replies`, and otherwise with 200. */
export async function receive(t) {
  const [requests, replies] = [[], {}];
  const url = await listen(t, async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    const [status, body] = replies[request.url] ?? [200];
    response.writeHead(status).end(body);
  });
  return { url, requests, replies };
}

/** Returns `flow`, which runs steps as a subtest with a server, a receiver and a signed-in page of its own. */
export async function flows(t) {
  const browser = await launch(t);
  return (name, steps, { flags, through, signedIn = true, ...options } = {}) =>
    t.test(name, async (t) => {
      const [server, receiver] = await Promise.all([serve(t, { flags, through }), receive(t)]);
      const context = await browser.newContext({ baseURL: server.url, ...options });
      t.after(() => context.close());
      context.setDefaultTimeout(PATIENCE_MS);
      const problems = [];
      context.on("weberror", (error) => problems.push(error.error()));
      context.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
      context.on("request", (it) => it.url().startsWith("http://127.0.0.1:") || problems.push(it.url()));
      const pages = new Set();
      context.on("request", (it) => it.isNavigationRequest() && pages.add(it.url()));
      context.on("console", (message) => {
        // Chromium logs the status of a page that is itself a refusal.
        const isRefusal = /status of 4\d\d/.test(message.text()) && pages.has(message.location().url);
        if (["error", "warning"].includes(message.type()) && !isRefusal) problems.push(message.text());
      });
      const page = await context.newPage();
      if (signedIn) await signIn(page, ADMIN_KEY);
      await steps({ ...server, receiver, page, context, t });
      assert.deepEqual(problems, []);
    });
}

export async function signIn(page, key) {
  await page.goto("/");
  await page.fill("#key", key);
  await press(page, "Sign in");
}

/** Presses the link or button with this text, and waits for the page that it leads to. */
export async function press(page, name) {
  const control = page
    .getByRole("link", { name, exact: true })
    .or(page.getByRole("button", { name, exact: true }));
  await Promise.all([page.waitForEvent("load"), control.first().click()]);
}

/** Fills in fields by their names, opening whatever they are folded into. */
export async function fill(page, values) {
  for (const [name, value] of Object.entries(values)) {
    const field = page.locator(`main [name="${name}"]`);
    if (await field.isHidden())
      await page
        .locator("details", { has: page.locator(`[name="${name}"]`) })
        .locator("summary")
        .click();
    if (typeof value === "boolean") await field.setChecked(value);
    else if (await page.locator(`main select[name="${name}"]`).count()) await field.selectOption(value);
    else await field.fill(value);
  }
}

export async function find(page, id) {
  await page.fill("#find", id);
  await Promise.all([page.waitForEvent("load"), page.press("#find", "Enter")]);
}

/** Waits until the page says each of these. */
export async function sees(page, ...texts) {
  for (const text of texts) await page.locator("main").getByText(text).first().waitFor();
}

/** The values that the page shows once. */
export function revealed(page) {
  return page.locator(".revealed code").allTextContents();
}

export async function until(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(25)) {
    const result = await check();
    if (result) return result;
  }
  assert.fail(`never true: ${check}`);
}
