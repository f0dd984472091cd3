// The signature test page in real Chromium, from the copy that the server embeds and under the server's policy.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { installed, launch, listen, ROOT, run, SECRET, serveFiles, WORK } from "./harness.js";

const POLICY =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:";
const webhook = new (installed().Webhook)(SECRET);
const linesFor = (body, { id = "msg_1", date = new Date() } = {}) =>
  Object.entries(webhook.headers(id, date, body)).map((header) => header.join(": "));

test("the test page", async (t) => {
  const browser = await launch(t);
  const origin = await serveFiles(t, join(ROOT, "server/assets"), { "content-security-policy": POLICY });

  /** Each flow gets a fresh page, and must log no error, load nothing more and store nothing. */
  const flow = (name, steps, url = `${origin}/verify`) =>
    t.test(name, async (t) => {
      const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
      t.after(() => page.close());
      page.setDefaultTimeout(60_000);
      const problems = [];
      page.on(
        "console",
        (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()),
      );
      page.on("pageerror", (error) => problems.push(error));
      await page.goto(url);
      page.on("request", (request) => problems.push(request.url()));
      await steps(page, t);
      assert.deepEqual(problems, []);
      assert.equal(
        await page.evaluate(() => localStorage.length + sessionStorage.length + document.cookie.length),
        0,
      );
    });

  await flow("gives the verdict, the signed bytes and the likely mistake", async (page) => {
    await expectVerdict(page, "Nothing to verify yet");
    await page.fill("#secret", SECRET);
    await page.fill("#headers", linesFor('{"a":1}').join("\n"));
    await page.fill("#body", '{"a":1}');
    await expectVerdict(page, "Valid");
    assert.match(await page.textContent("#signed"), /^msg_1\.\d+\.\{"a":1\}$/);

    await page.fill("#body", '{ "a": 1 }\n');
    await expectVerdict(page, "Not valid", /re-serialised/);
    assert.equal(await page.textContent("#signed .escape"), "\\n");
    await page.selectOption("#scheme", "github");
    await expectVerdict(page, "Not valid", /Set the scheme to standard/);
  });

  await flow("judges an old request's signature too", async (page) => {
    await page.fill("#secret", SECRET);
    await page.fill("#headers", linesFor("a", { date: new Date(0) }).join("\n"));
    await page.fill("#body", "a");
    await expectVerdict(page, "Correctly signed, but a receiver would refuse it now", /seconds old/);
    await page.fill("#body", "a\n");
    await expectVerdict(page, "Not valid", /newline/);
  });

  await flow("names bad input", async (page) => {
    await page.fill("#headers", "a: 1\n\nnonsense");
    await expectVerdict(page, "Check the input", /^Line 3 is not a header/);
    await page.fill("#headers", "a: 1");
    await page.fill("#secret", "whsec_abc!");
    await expectVerdict(page, "Check the input", /not base64/);
  });

  await flow("keeps the CRLF that a text box would drop", async (page) => {
    await page.fill("#secret", SECRET);
    for (const body of ["a\r\nb\nc\r", "a\r\nb\r\n"]) {
      await page.fill("#headers", linesFor(body).join("\n"));
      await paste(page, "#body", body);
      await expectVerdict(page, "Valid");
    }
    await page.keyboard.type("x");
    await page.keyboard.press("Backspace");
    await expectVerdict(page, "Valid");
    await page.getByLabel("Line breaks in the body").selectOption("lf");
    await expectVerdict(page, "Not valid", /line endings/);

    await page.getByRole("radio", { name: "Raw request" }).check({ force: true });
    await paste(page, "#request", ["POST / HTTP/1.1", ...linesFor("a\nb"), "", "a\nb"].join("\r\n"));
    await expectVerdict(page, "Valid");
  });

  await flow("reads a body or a whole request from a file", async (page) => {
    const body = Buffer.concat([Buffer.of(0xff, 0xfe, 0), Buffer.alloc(100_000, "a\r\n")]);
    await page.fill("#secret", SECRET);
    await page.fill("#headers", linesFor(body).join("\n"));
    await choose(page, "body", body);
    await expectVerdict(page, "Valid");
    assert.match(await page.textContent("#signed"), /\.\\xff\\xfe\\u\{0\}a\\r\\n.*97,955 bytes more/s);
    await page.locator("#body-field").getByText("Remove").click();
    await expectVerdict(page, "Not valid", /empty/);

    await page.getByRole("radio", { name: "Raw request" }).check({ force: true });
    const head = [...linesFor(body), `Content-Length: ${body.length}`, "", ""].join("\r\n");
    await choose(page, "request", Buffer.concat([Buffer.from(head), body, Buffer.from("\n")]));
    await expectVerdict(page, "Valid");
  });

  await flow("has a working example of every scheme", async (page) => {
    const schemes = await page.locator("#scheme option").evaluateAll((all) => all.map(({ value }) => value));
    assert.throws(
      () => new webhook.constructor("a", { scheme: "?" }),
      new RegExp(`one of ${schemes.join(", ")}\\.$`),
    );
    for (const scheme of schemes) {
      await page.selectOption("#scheme", scheme);
      await page.click("#example");
      await expectVerdict(page, "Valid");
    }
  });

  await flow("signs, and its curl command sends exactly those bytes", async (page, t) => {
    const received = [];
    const receiver = await listen(t, async (request, response) => {
      received.push({ url: request.url, headers: request.headers, body: await buffer(request) });
      response.end();
    });
    const [id, path] = ["it's $(echo a) `echo b` \\", "/it's?a[0]={b}&c=$HOME"];
    await page.getByRole("radio", { name: "Sign" }).check({ force: true });
    await page.fill("#secret", SECRET);
    await page.fill("#url", receiver + path);
    await page.fill("#id", id);

    const file = Buffer.of(0, 0xff, 13);
    writeFileSync(join(WORK, "<b>it's.bin"), file);
    for (const body of ["@file 'a' \"$HOME\" !! \\n é📬\n", "-%s\\ '\t1\r\n", "a'".repeat(100_000), file]) {
      if (body === file) await choose(page, "body", file);
      else await paste(page, "#body", body);
      await page.getByLabel("Copy the command").click();
      await page.getByText("Copied").waitFor();
      writeFileSync(join(WORK, "send.sh"), await page.evaluate(() => navigator.clipboard.readText()));
      await run("env", "no_proxy=*", "sh", "send.sh");

      const request = received.pop();
      assert.deepEqual(
        [request.url, request.headers["webhook-id"], request.body],
        [path, id, Buffer.from(body)],
      );
      webhook.verify(request.body, request.headers, { jsonParse: false });
      await page.getByText("Copied").waitFor({ state: "hidden" });
    }
  });

  await flow("shows hostile text as text", async (page) => {
    const hostile = '</pre><img src="x"><script>throw 1</script>';
    await page.fill("#secret", SECRET);
    await page.fill("#headers", linesFor(`${hostile}\u202e`, { id: hostile }).join("\n"));
    await page.fill("#body", `${hostile}\u202e`);
    await expectVerdict(page, "Valid");
    assert.equal(
      (await page.textContent("#signed")).replace(/\.\d+\./, "|"),
      `${hostile}|${hostile}\\u{202e}`,
    );
    await page.getByRole("radio", { name: "Sign" }).check({ force: true });
    for (const field of ["#url", "#id", "#endpoint"]) await page.fill(field, hostile);
    await choose(page, "body", Buffer.from(hostile));
    await expectVerdict(page, "Signed");
    assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
  });

  await flow("works by keyboard, and fits a phone", async (page) => {
    await page.setViewportSize({ width: 340, height: 700 });
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await expectVerdict(page, "Valid");
    for (const key of ["Shift+Tab", "ArrowRight"]) await page.keyboard.press(key);
    await expectVerdict(page, "Signed");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
  });

  // What `npm run page` writes to js/build/page: the same files, beside the page as it is in js/page.
  cpSync(join(ROOT, "server/assets/verify"), join(WORK, "static"), { recursive: true });
  writeFileSync(join(WORK, "static/index.html"), readFileSync(join(ROOT, "js/page/index.html")));
  const fromDisk = async (page) => {
    await page.click("#example");
    await expectVerdict(page, "Valid");
  };
  await flow(
    "works as static files, with no server",
    fromDisk,
    pathToFileURL(join(WORK, "static/index.html")).href,
  );
});

async function expectVerdict(page, title, hint = /./) {
  await page.getByRole("status").getByRole("heading", { name: title, exact: true }).waitFor();
  assert.match(await page.textContent("#hint"), hint);
}

async function paste(page, selector, text) {
  await page.evaluate((content) => navigator.clipboard.writeText(content), text);
  await page.focus(selector);
  for (const key of ["ControlOrMeta+a", "ControlOrMeta+v"]) await page.keyboard.press(key);
}

async function choose(page, field, content) {
  const chooser = page.waitForEvent("filechooser");
  await page.getByLabel(`Choose a file as the ${field}`).click();
  await (
    await chooser
  ).setFiles({ name: "<b>it's.bin", mimeType: "application/octet-stream", buffer: content });
  await page.locator(`#${field}-field .file`).waitFor();
}
