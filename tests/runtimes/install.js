// Packs js/ and installs the tarball into a fresh copy of consumer/, as a user would get it.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { HERE, ROOT, run, WORK } from "./harness.js";

rmSync(WORK, { recursive: true, force: true });
cpSync(join(HERE, "consumer"), WORK, { recursive: true });
cpSync(join(ROOT, "core/tests/vectors.json"), join(WORK, "vectors.json"));
cpSync(join(ROOT, "js/test/checks.js"), join(WORK, "checks.js"));

const tarball = (await run("npm", "pack", "--silent", join(ROOT, "js"))).trim();
await run("npm", "install", "--offline", "--no-package-lock", `./${tarball}`);
cpSync(join(WORK, "node_modules/sealpost/examples"), join(WORK, "examples"), { recursive: true });
cpSync(join(WORK, "examples/next-route.js"), join(WORK, "next/app/webhooks/route.js"));
