// Times verification through each library's public API. Run `npm run build` first.
//
// Contenders take turns in short rounds and each keeps its best, so a busy machine slows none more than another.
import { execFileSync } from "node:child_process";
import { createHmac, randomBytes, timingSafeEqual, webcrypto } from "node:crypto";
import { readFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { Webhook as Reference } from "standardwebhooks";
import { Webhook } from "sealpost";

/** @typedef {Record<string, string>} HeaderRecord */
/** @typedef {(body: string | Buffer, headers: HeaderRecord) => unknown} Verify */

const SIZES = { "256 B": 256, "1 KiB": 1024, "20 KiB": 20 * 1024, "1 MiB": 1024 * 1024 };
const ROUNDS = 150;
const ROUND_MS = 1;
const COLD_STARTS = 21;

const key = randomBytes(32);
const secret = `whsec_${key.toString("base64")}`;
const options = { jsonParse: false };
const ours = new Webhook(secret);
const reference = new Reference(secret);
const cryptoKey = await webcrypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, [
  "verify",
]);

/** @type {Record<string, Verify>} */
const contenders = {
  sealpost: (body, headers) => ours.verify(body, headers, options),
  "sealpost, a new Webhook each time": (body, headers) => new Webhook(secret).verify(body, headers, options),
  standardwebhooks: (body, headers) => reference.verify(body, headers, options),
  "WebCrypto by hand": async (body, headers) => {
    const content = Buffer.concat([Buffer.from(prefixOf(headers)), Buffer.from(body)]);
    if (!(await webcrypto.subtle.verify("HMAC", cryptoKey, signatureOf(headers), content))) throw new Error();
  },
  "node:crypto by hand": (body, headers) => {
    const expected = createHmac("sha256", key).update(prefixOf(headers)).update(body).digest();
    if (!timingSafeEqual(expected, signatureOf(headers))) throw new Error();
  },
};

console.log(
  `Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`,
);
for (const kind of ["string", "Buffer"]) {
  /** @type {Record<string, Record<string, number>>} */
  const table = {};
  for (const [label, size] of Object.entries(SIZES)) {
    const bytes = Buffer.from(
      JSON.stringify({
        data: randomBytes(size)
          .toString("hex")
          .slice(0, size - 11),
      }),
    );
    const best = await race(kind === "string" ? bytes.toString() : bytes);
    best["standardwebhooks / sealpost"] = Number(best.standardwebhooks) / Number(best.sealpost);
    for (const [name, time] of Object.entries(best))
      (table[name] ??= {})[label] = Number(time.toPrecision(3));
  }
  console.log(`\nMicroseconds a verification of a ${kind}, best of ${ROUNDS} rounds`);
  console.table(table);
}

const wasm = readFileSync(new URL("../dist/sealpost.wasm", import.meta.url));
console.log(`Module: ${wasm.length} bytes, ${gzipSync(wasm, { level: 9 }).length} gzipped`);
for (const loader of ["import", "require"]) {
  const script = fileURLToPath(new URL("cold.js", import.meta.url));
  const times = Array.from({ length: COLD_STARTS }, () =>
    Number(execFileSync(process.execPath, [script, loader])),
  );
  times.sort((a, b) => a - b);
  const [best, median] = [times[0]?.toFixed(1), times[COLD_STARTS >> 1]?.toFixed(1)];
  console.log(
    `${loader} and first verification: best ${best} ms, median ${median} ms of ${COLD_STARTS} processes`,
  );
}

/**
 * @param {string | Buffer} body
 * @returns {Promise<Record<string, number>>} Each contender's best microseconds a call.
 */
async function race(body) {
  const sent = {
    host: "example.com",
    "user-agent": "Sealpost/0.1.0",
    "content-type": "application/json",
    "content-length": String(body.length),
    ...ours.headers("evt_01JGXM5N3V8K2Q7R9T4W6Y0ZAB", new Date(), body),
  };
  // Freshly parsed strings, as a server would hand them over.
  const headers = JSON.parse(JSON.stringify(sent));
  const lanes = Object.entries(contenders).map(([name, verify]) => ({
    name,
    verify,
    calls: 1,
    best: Infinity,
  }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const lane of lanes) {
      const start = performance.now();
      for (let call = 0; call < lane.calls; call++) {
        const pending = lane.verify(body, headers);
        if (pending) await pending;
      }
      const each = (performance.now() - start) / lane.calls;
      lane.best = Math.min(lane.best, each * 1000);
      lane.calls = Math.ceil(ROUND_MS / each);
    }
  }
  return Object.fromEntries(lanes.map(({ name, best }) => [name, best]));
}

/**
 * @param {HeaderRecord} headers
 * @returns {string}
 */
function prefixOf(headers) {
  return `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.`;
}

/**
 * @param {HeaderRecord} headers
 * @returns {Buffer}
 */
function signatureOf(headers) {
  return Buffer.from(headers["webhook-signature"]?.slice(3) ?? "", "base64");
}
