// Builds dist/: one script for each way that runtimes load WebAssembly, and the types.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { bundle } from "./bundle.js";
import { buildWasm, JS, MODULE, ROOT, run } from "./wasm.js";

const DIST = join(JS, "dist");
const entryPoints = ["src/index.ts"];

buildWasm([]);
rmSync(DIST, { recursive: true, force: true });
mkdirSync(join(DIST, "cjs"), { recursive: true });

await bundle({ entryPoints, format: "esm", outfile: "dist/index.js" });
await bundle({ entryPoints, format: "cjs", platform: "node", outfile: "dist/cjs/index.js" });
await bundle({ entryPoints, format: "esm", outfile: "dist/workerd.js" }, "./sealpost.wasm");
await bundle({ entryPoints, format: "esm", outfile: "dist/edge-light.js" }, "./sealpost.wasm?module");
copyFileSync(MODULE, join(DIST, "sealpost.wasm"));
writeFileSync(join(DIST, "cjs/package.json"), '{ "type": "commonjs" }\n');

const types = join(JS, "build/types");
const tsc = join(JS, "node_modules/typescript/bin/tsc");
run(process.execPath, [tsc, "--project", join(JS, "tsconfig.types.json"), "--outDir", types]);
for (const name of ["index.d.ts", "errors.d.ts", "types.d.ts", "webhook.d.ts"]) {
  copyFileSync(join(types, name), join(DIST, name));
  copyFileSync(join(types, name), join(DIST, "cjs", name));
}
for (const name of readdirSync(ROOT).filter((file) => file.startsWith("LICENSE"))) {
  copyFileSync(join(ROOT, name), join(DIST, name));
}
console.error(`sealpost.wasm: ${gzipSync(readFileSync(MODULE)).length} bytes gzipped`);
