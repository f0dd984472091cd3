import { join } from "node:path";
import { build } from "esbuild";
import { BINDINGS, JS, MODULE } from "./wasm.js";

/**
 * Bundles one entry point with the module's bindings.
 * @param {import("esbuild").BuildOptions} options
 * @param {string} [wasmImport] How the bundle imports the .wasm file. Without it, the bytes are inlined.
 * @returns {Promise<void>}
 */
export async function bundle(options, wasmImport) {
  /** @type {Record<string, import("esbuild").OnResolveResult>} */
  const supplied = {
    "sealpost:bindings": { path: BINDINGS },
    "sealpost:memory": { path: join(JS, "src/memory.ts") },
    "sealpost:module": { path: join(JS, "src/module", wasmImport ? "imported.ts" : "inlined.ts") },
    "sealpost:base64": { path: MODULE },
    "sealpost:compiled": { path: wasmImport, external: true },
  };
  await build({
    absWorkingDir: JS,
    bundle: true,
    target: "es2022",
    loader: { ".wasm": "base64" },
    plugins: [
      {
        name: "sealpost",
        setup: (on) => on.onResolve({ filter: /^sealpost:/ }, ({ path }) => supplied[path]),
      },
    ],
    ...options,
  });
}
