// Who sees what: signing in, scopes, the portal, other sites, and other people's text.
import assert from "node:assert/strict";
import { test } from "node:test";
import { listen } from "../runtimes/harness.js";
import { ADMIN_KEY, fill, find, flows, press, revealed, sees, signIn, until } from "./harness.js";

const HOSTILE = `"'></textarea></title></option><img src=x onerror=alert(1)><script>alert(1)</script><marquee>`;

const sections = (page) => page.locator(".sidebar .group a").allInnerTexts();
const statusOf = async (page, address) => (await page.goto(address)).status();

/** Opens one page of each kind that links lead to from `start`, and returns how many there were. */
async function crawl(page, start, check) {
  const kindOf = (address) => address.replace(/_[0-9A-Z]{26}|(?<==)[^&]*/g, "");
  const found = new Map([[start, start]]);
  for (const address of found.values()) {
    assert.equal(await statusOf(page, address), 200, address);
    await check(address);
    const links = await page
      .locator(`a[href^="${start}"]`)
      .evaluateAll((all) => all.map((a) => a.getAttribute("href")));
    for (const link of links.filter((link) => !/\/(body|json)$/.test(link))) {
      if (!found.has(kindOf(link))) found.set(kindOf(link), link);
    }
  }
  return found.size;
}

/** One of everything in tenant `acme`, with `text` wherever text can go. */
async function populate({ api, receiver }, text) {
  await api("PUT", "/tenants/acme", { name: text, metadata: { [text]: text } });
  const post = (path, body) => api("POST", path, body, "acme");
  const [url, json] = [`${receiver.url}/?${text}`, { [text]: text }];
  receiver.replies[`/${new URL(url).search}`] = [500, text];
  const webhook = await post("/webhooks", {
    url,
    description: text,
    metadata: json,
    channels: [text],
    filter: { data: text },
    retries: [],
  });
  const event = await post("/events", { type: "a.b", data: text, channels: [text] });
  await post("/jobs", { kind: text, input: json, metadata: json, error: json, webhook_id: webhook.id });
  await post("/pipelines", { name: text, default_webhook_id: webhook.id });
  await post("/sources", { name: text, scheme: "github", secret: text });
  await post("/keys", { name: text });
  await until(
    async () => (await api("GET", "/deliveries?status=failed", undefined, "acme")).data.length === 2,
  );
  return { webhook, event, post };
}

test("access", async (t) => {
  const flow = await flows(t);

  await flow(
    "signing in works by keyboard, and leads back to the page that was asked for",
    async ({ page, context, url, consoleUrl }) => {
      assert.equal(consoleUrl, `${url}/`, "a log gets no link that signs in");
      await page.goto("/t/system/events?type=x");
      await page.locator("#key:focus").fill("wrong");
      await page.keyboard.press("Enter");
      await sees(page, "This key is not valid");
      await page.locator("#key:focus").fill(` ${ADMIN_KEY} `);
      await page.keyboard.press("Enter");
      await page.waitForURL("**/t/system/events?type=x");
      assert.equal(await page.evaluate(() => document.cookie), "");
      for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
      await page.locator("main :focus").waitFor();
      await press(page, "Sign out");
      await sees(page, "Admin key or API key");
      assert.deepEqual(await context.cookies(), []);
    },
    { signedIn: false },
  );

  await flow(
    "the link that is printed to a terminal signs in once",
    async ({ page, context, consoleUrl }) => {
      await page.goto(consoleUrl);
      await sees(page, "Overview");
      assert.equal(new URL(page.url()).pathname, "/t/default");
      await context.clearCookies();
      await page.goto(consoleUrl);
      await sees(page, "This link has been used");
    },
    { signedIn: false, through: ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"] },
  );

  await flow(
    "hostile text stays text, and fits a phone, on every page",
    async (world) => {
      const { page } = world;
      await populate(world, HOSTILE);
      const showing = [];
      const count = await crawl(page, "/t/acme", async (address) => {
        const seen = await page.evaluate(() => ({
          injected: document.querySelectorAll("marquee, [onerror], body script, [style]").length,
          overflows: document.documentElement.scrollWidth > innerWidth,
          unlabelled: [...document.querySelectorAll("input, select, textarea")].filter(
            (it) => it.labels?.length === 0 && !it.ariaLabel,
          ).length,
        }));
        assert.deepEqual(seen, { injected: 0, overflows: false, unlabelled: 0 }, address);
        if ((await page.innerText("main")).includes(HOSTILE)) showing.push(address);
      });
      assert.ok(count > 45, `only ${count} pages`);
      for (const section of [
        "webhooks/wh_",
        "deliveries/dlv_",
        "events/evt_",
        "jobs/job_",
        "keys/key_",
        "sources/src_",
      ]) {
        assert.ok(
          showing.some((address) => address.includes(section)),
          section,
        );
      }

      await find(page, `x${HOSTILE}`);
      await sees(page, HOSTILE);
      for (const form of [
        "webhooks/new",
        "sources/new",
        "pipelines/new",
        "keys/new",
        "tenants/new",
        "playground",
        "playground/event",
      ]) {
        await page.goto(`/t/acme/${form}`);
        const names = await page
          .locator("main :is([type=text], textarea)")
          .evaluateAll((all) => all.map((it) => it.name));
        // Too long for any name, so that every form is refused and shows it again.
        const typed = HOSTILE.repeat(4);
        await fill(page, Object.fromEntries(names.map((name) => [name, typed])));
        await Promise.all([page.waitForEvent("load"), page.click("main .primary")]);
        for (const name of names) assert.equal(await page.inputValue(`main [name="${name}"]`), typed, form);
        assert.equal(await page.locator("marquee").count(), 0);
      }
    },
    { viewport: { width: 360, height: 740 } },
  );

  await flow(
    "a key is offered what its scope allows, and is refused the rest",
    async (world) => {
      const { page } = world;
      const { post } = await populate(world, "text");
      const expected = {
        jobs: [
          ["Jobs", "Playground"],
          ["webhooks", "keys", "playground/event", "tenant"],
        ],
        publish: [
          ["Jobs", "Playground"],
          ["events", "deliveries", "sources"],
        ],
        webhooks: [
          ["Overview", "Webhooks", "Deliveries", "Events", "Pipelines", "Tenant"],
          ["jobs", "keys", "sources"],
        ],
        keys: [
          ["API keys", "Tenant"],
          ["webhooks", "tenant/rotate", "tenant/portal-link"],
        ],
        read: [
          [
            "Overview",
            "Webhooks",
            "Deliveries",
            "Events",
            "Jobs",
            "Sources",
            "Pipelines",
            "API keys",
            "Tenant",
          ],
          ["webhooks/new", "keys/new", "playground"],
        ],
      };
      for (const [scope, [offered, refused]] of Object.entries(expected)) {
        await signIn(page, (await post("/keys", { name: scope, scopes: [scope] })).key);
        assert.deepEqual(await sections(page), offered);
        await crawl(page, "/t/acme", () => {});
        assert.equal(await statusOf(page, "/t/default/jobs"), 404);
        for (const path of refused)
          assert.equal(await statusOf(page, `/t/acme/${path}`), 403, `${scope}: ${path}`);
        await press(page, "Sign out");
      }
    },
    { signedIn: false },
  );

  await flow("a portal link shows one tenant's webhooks and deliveries, and nothing else", async (world) => {
    const { page, context, api, receiver, t } = world;
    const { webhook, event } = await populate(world, "Billing");
    receiver.replies["/foreign"] = [500];
    const foreign = await api("POST", "/webhooks", { url: `${receiver.url}/foreign`, retries: [] });
    await api("POST", "/events", { type: "foreign", data: 1 });
    await until(async () => (await api("GET", `/webhooks/${foreign.id}`)).failing_since);
    await page.goto("/t/acme/tenant/portal-link");
    await press(page, "Create link");
    const [link] = await revealed(page);
    const site = await listen(t, (_, response) =>
      response.setHeader("content-type", "text/html").end(`<a href="${link}">Go</a>`),
    );
    await page.goto(site);
    await press(page, "Go");
    await sees(page, webhook.url, "Billing");
    assert.equal(new URL(page.url()).pathname, "/p/acme/webhooks");
    assert.deepEqual(await sections(page), ["Overview", "Webhooks", "Deliveries"]);

    await crawl(page, "/p/acme", async () => assert.doesNotMatch(await page.content(), /"\/t\/|foreign/));
    await find(page, event.id);
    await sees(page, "It did not arrive");
    await press(page, "Retry");
    await until(() => receiver.requests.length === 4);
    for (const path of [
      "keys",
      "jobs",
      "events",
      `events/${event.id}`,
      "sources",
      "pipelines",
      "tenants",
      "tenant",
      "playground",
    ]) {
      assert.equal(await statusOf(page, `/p/acme/${path}`), 403, path);
    }
    assert.equal(await statusOf(page, `/p/acme/webhooks/${foreign.id}`), 404);
    await find(page, foreign.id);
    await sees(page, "There is no webhook");
    assert.equal(await statusOf(page, "/p/default/webhooks"), 401);

    await page.goto("/t/acme/tenant/revoke-links");
    await sees(page, "Revoke all portal links?");
    await context.clearCookies({ name: "sealpost_session" });
    await page.goto("/t/acme/keys");
    await sees(page, "Admin key or API key");
    await signIn(page, ADMIN_KEY);
    await page.goto("/t/acme/tenant/revoke-links");
    await press(page, "Revoke links");
    assert.equal(await statusOf(page, "/p/acme/webhooks"), 401);
    assert.equal(await statusOf(page, link), 401);
  });

  await flow(
    "a form on another origin is ignored, though the cookie goes with it",
    async ({ page, api, url, receiver, t }) => {
      const { id } = await api("POST", "/webhooks", { url: receiver.url });
      const form = `<form method="post" action="${url}/t/default/webhooks/${id}/delete"><button>Go</button></form>`;
      await page.goto(
        await listen(t, (_, response) => response.setHeader("content-type", "text/html").end(form)),
      );
      await press(page, "Go");
      await sees(page, "sent from another site");
      assert.equal((await api("GET", "/webhooks")).data.length, 1);
    },
  );

  await flow("the test page works as the server serves it", async ({ page }) => {
    await press(page, "Test a signature");
    await page.fill("#secret", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
    await page.fill(
      "#headers",
      `webhook-id: a\nwebhook-timestamp: ${Math.floor(Date.now() / 1000)}\nwebhook-signature: v1,AAAA`,
    );
    await sees(page, "no_matching_signature");
  });
});
