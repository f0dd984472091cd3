import app from "./examples/hono.js";

const { Bun, Deno } = globalThis;
const address = { hostname: "127.0.0.1", port: 0 };
const port = Deno
  ? Deno.serve(address, app.fetch).addr.port
  : Bun.serve({ ...address, fetch: app.fetch }).port;
console.log(`http://127.0.0.1:${port}/`);
