// The packed tarball in every runtime that it claims: all the vectors, and the examples over HTTP.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Miniflare } from "miniflare";
import {
  assertAllPassed,
  assertReceives,
  launch,
  listen,
  run,
  SECRET,
  serveFiles,
  start,
  WORK,
} from "./harness.js";

const post = async (url) => (await fetch(url, { method: "POST" })).json();

test("Node, as ESM and as CommonJS", async () => {
  for (const script of ["script.js", "script.cjs"]) assertAllPassed(JSON.parse(await run("node", script)));
});

test("Node, with the Express example", async (t) => {
  process.env.WEBHOOK_SECRET = SECRET;
  await assertReceives(await listen(t, (await import(join(WORK, "examples/express.js"))).default));
});

for (const command of [
  ["deno", "run", "--no-lock", "--allow-read=.", "--allow-env", "--allow-net=127.0.0.1"],
  ["bun", "run", "--no-install"],
]) {
  test(`${command[0]}, also with the Hono example`, async (t) => {
    assertAllPassed(JSON.parse(await run(...command, "script.js")));
    await assertReceives(await start(t, ...command, "serve-hono.js"));
  });
}

test("workerd, bundled by wrangler, also with the Worker and Hono examples", async (t) => {
  const compatibilityDate = "2025-01-01";
  async function deploy(entry, name) {
    const flags = [`--name=${name}`, `--outdir=out/${name}`, `--compatibility-date=${compatibilityDate}`];
    await run("wrangler", "deploy", entry, "--dry-run", ...flags);
    const folder = join(WORK, "out", name);
    const worker = new Miniflare({
      modules: true,
      modulesRoot: folder,
      modulesRules: [{ type: "CompiledWasm", include: ["**/*.wasm"] }],
      scriptPath: join(folder, `${name}.js`),
      bindings: { WEBHOOK_SECRET: SECRET },
      compatibilityDate,
      cf: false,
    });
    t.after(() => worker.dispose());
    return (await worker.ready).origin;
  }
  assertAllPassed(await post(await deploy("bundled.js", "bundled")));
  for (const name of ["cloudflare-worker", "hono"])
    await assertReceives(await deploy(`examples/${name}.js`, name));
});

test("Next.js, on the edge runtime and on Node", async (t) => {
  async function deploy(t, app, bundler, routes) {
    await run("next", "build", app, bundler);
    const built = readdirSync(join(WORK, app, ".next/server"), { recursive: true });
    assert.ok(
      built.some((name) => name.endsWith(".wasm")),
      "the edge routes import the module",
    );
    const url = await start(t, "next", "start", app, "--hostname=127.0.0.1", "--port=0");
    for (const runtime of ["edge", "node"]) assertAllPassed(await post(url + routes + runtime));
    return url;
  }
  await t.test("with Turbopack and the app router, also with the example", async (t) => {
    await assertReceives(await deploy(t, "next", "--turbopack", "/"));
  });
  await t.test("with webpack and the pages router", (t) => deploy(t, "next-pages", "--webpack", "/api/"));
});

test("Chromium", async (t) => {
  const browser = await launch(t);
  async function resultOf(url) {
    const page = await browser.newPage();
    await page.goto(url);
    return (await page.waitForFunction(() => globalThis.result, null, { timeout: 120_000 })).jsonValue();
  }

  await t.test("through Vite", async (t) => {
    await run("vite", "build", "vite");
    assertAllPassed(await resultOf(await serveFiles(t, join(WORK, "vite/dist"))));
  });
  await t.test("as a plain module", async (t) => {
    const policy = { "content-security-policy": "script-src 'self' 'wasm-unsafe-eval'" };
    assertAllPassed(await resultOf(await serveFiles(t, WORK, policy)));
  });
  await t.test("under a policy that forbids WebAssembly, the error says what to add", async (t) => {
    const { failed } = await resultOf(
      await serveFiles(t, WORK, { "content-security-policy": "script-src 'self'" }),
    );
    assert.match(failed[0], /add 'wasm-unsafe-eval' to script-src/);
  });
});

test("the types resolve under node16 and bundler, and need neither the DOM's nor Node's", async () => {
  for (const extension of ["mts", "cts"]) {
    copyFileSync(join(WORK, "types/usage.ts.txt"), join(WORK, `types/usage.${extension}`));
  }
  writeFileSync(join(WORK, "types/bare.mts"), 'export * from "sealpost";');
  const tsc = (...args) => run("tsc", "--strict", "--noEmit", "--target", "es2022", ...args);
  await tsc("--module", "node16", "--types", "node", "types/usage.mts", "types/usage.cts");
  await tsc("--module", "esnext", "--moduleResolution", "bundler", "--types", "node", "types/usage.mts");
  await tsc("--module", "node16", "--lib", "es2022", "types/bare.mts");
});
