// Times every page over a large store, and prints the slowest first. It is a benchmark, not a test:
//   SEALPOST_BIN=target/release/sealpost node tests/console/timing.js [EVENTS]
import assert from "node:assert/strict";
import { ADMIN_KEY, receive, serve, until } from "./harness.js";

const EVENTS = Number(process.argv[2] ?? 1_000_000);
const [TENANTS, WEBHOOKS, JOBS, BATCH, ROUNDS] = [10_000, 1000, 5000, 1000, 21];

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
try {
  const [server, receiver] = await Promise.all([serve(scope), receive(scope)]);
  const ids = await populate(server.api, receiver);
  await timePages(server.url, ids);
} finally {
  for (const cleanup of cleanups) await cleanup();
}

/** Every event waits for a paused webhook; one in 200 is also delivered, and one in 200 fails twice. */
async function populate(api, receiver) {
  receiver.replies["/failing"] = [500, "x".repeat(1024)];
  const webhook = (path, more) => api("POST", "/webhooks", { url: receiver.url + path, ...more });
  const paused = await webhook("/paused", { status: "paused" });
  const failing = await webhook("/failing", { events: ["type.1"], retries: [0.01] });
  await webhook("/working", { events: ["type.0"] });
  const events = Array.from({ length: BATCH }, (_, n) => ({
    type: `type.${n % 200}`,
    data: { text: "x".repeat(200) },
  }));
  const oldest = (await api("POST", "/events", events[1])).id;
  const batch = JSON.stringify({ events });
  await repeat(EVENTS / BATCH, 4, () => api("POST", "/events/batch", batch));
  const big = await api("POST", "/events", {
    type: "big",
    data: Array.from({ length: 150_000 }, (_, n) => n),
  });
  await repeat(JOBS, 32, (n) =>
    api("POST", "/jobs", { id: `job-${n}`, result: n, callback_url: receiver.url }),
  );
  await repeat(WEBHOOKS - 3, 32, (n) => webhook(`/idle/${n}`, { events: ["never"] }));
  await repeat(TENANTS, 64, (n) => api("PUT", `/tenants/tenant-${n}`, { name: `Customer ${n}` }));
  await until(async () => (await api("GET", `/webhooks/${failing.id}`)).pending_deliveries === 0);
  const key = await api("POST", "/keys", { name: "key" });
  const pipeline = await api("POST", "/pipelines", { name: "pipeline" });
  const source = await api("POST", "/sources", { name: "source", scheme: "github", secret: "secret" });
  return { oldest, big: big.id, others: [paused, failing, key, pipeline, source].map(({ id }) => id) };
}

async function timePages(url, { oldest, big, others }) {
  const signedIn = await fetch(`${url}/sign-in`, {
    method: "POST",
    body: `key=${ADMIN_KEY}`,
    redirect: "manual",
  });
  const headers = { cookie: signedIn.headers.get("set-cookie").split(";")[0] };
  const kindOf = (path) => path.replace(/_[0-9A-Z]{26}|-\d+|(?<=cursor=)\w+/g, "");
  const starts = [
    ...[oldest, "job-0", "type.7", "nothing", ...others].map((id) => `/find?q=${id}`),
    "",
    `/events/${big}?big`,
    "/tenants?q=nobody",
    "/jobs?callback=failed",
    "/playground?job=job-0",
  ];
  const paths = new Map(starts.map((path) => [path, path]));
  const rows = [];
  for (const [kind, path] of paths) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      const started = performance.now();
      const response = await fetch(`${url}/t/default${path}`, { headers });
      const page = await response.text();
      times.push(performance.now() - started);
      assert.equal(response.status, path.endsWith("nothing") ? 404 : 200, path);
      for (const [, link] of round
        ? []
        : page.replaceAll("&amp;", "&").matchAll(/href="\/t\/default([/?][^"]*)"/g)) {
        if (!paths.has(kindOf(link))) paths.set(kindOf(link), link);
      }
    }
    const [first, sorted] = [times[0], times.toSorted((a, b) => a - b)];
    rows.push([sorted[ROUNDS >> 1], first, sorted.at(-1), kind || "/"]);
  }
  console.log(
    `${rows.length} pages, ${EVENTS} events, ${ROUNDS} requests each\n median   first slowest  (ms)`,
  );
  for (const row of rows.sort(([a], [b]) => b - a)) {
    console.log(...row.slice(0, 3).map((ms) => ms.toFixed(1).padStart(7)), "", row[3]);
  }
}

async function repeat(count, atOnce, step) {
  let next = 0;
  const worker = async () => {
    while (next < count) await step(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}
