// The Playground, jobs, keys, pipelines, sources and tenants.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { fill, find, flows, press, revealed, sees } from "./harness.js";

test("jobs and settings", async (t) => {
  const flow = await flows(t);

  await flow(
    "the Playground ends a job, and shows its attempts as they happen",
    async ({ page, api, receiver }) => {
      receiver.replies["/done"] = [503, "not now"];
      await press(page, "Playground");
      await fill(page, { input: '{"a":\n1.50}', callback_url: `${receiver.url}/done` });
      await press(page, "Submit job");
      await fill(page, { outcome: "{oops" });
      await press(page, "Succeed");
      await sees(page, "is not JSON");
      await fill(page, { outcome: '{"pages": 3}' });
      await press(page, "Succeed");
      await sees(page, "Attempt 2", "503 Service Unavailable", "Next attempt in", "not now");
      assert.ok(receiver.requests[0].body.includes('"input":{"a":\n1.50}'));

      // With no reload, and without losing what is being typed.
      await fill(page, { kind: "half-typed" });
      delete receiver.replies["/done"];
      await api("POST", `/deliveries/${(await api("GET", "/deliveries")).data[0].id}/retry`);
      await sees(page, "The callback arrived", "Attempt 3");
      assert.equal(await page.inputValue("#kind"), "half-typed");

      await press(page, "Submit job");
      await press(page, "Fail");
      await sees(page, "job.failed", "The callback arrived");
      await press(page, "Jobs");
      await press(page, "Succeeded");
      await press(page, "pdf.split");
      assert.match(
        await page.innerText(".timeline"),
        /Submitted[^]*Job succeeded[^]*Attempt 1\s+503[^]*\d+ m?s[^]*200 OK/,
      );
    },
    { flags: ["--job-retries", "100ms,1h"] },
  );

  await flow(
    "the Playground sends an event, and says when it goes nowhere",
    async ({ page, api, receiver }) => {
      await page.goto("/t/default/playground/event");
      await press(page, "Send event");
      await sees(page, "It went to no webhook");
      await api("POST", "/webhooks", { url: receiver.url });
      await press(page, "Send event");
      await sees(page, "It arrived", "200 OK");
      assert.equal(JSON.parse(receiver.requests[0].body).type, "invoice.paid");
    },
  );

  await flow("a job is found by its own id, cancelled and erased", async ({ page, api }) => {
    await api("POST", "/jobs", { id: "order-7" });
    await find(page, "order-7");
    await press(page, "Cancel job");
    await press(page, "Cancel job");
    await sees(page, "No callback");
    assert.equal((await api("GET", "/jobs/order-7")).status, "cancelled");
    await press(page, "Erase");
    await press(page, "Erase job");
    await sees(page, "No jobs yet");
  });

  await flow(
    "a key in a pipeline is created, revealed, rotated, edited and deleted",
    async ({ page, api, url, receiver }) => {
      const webhook = await api("POST", "/webhooks", { url: receiver.url });
      await press(page, "Pipelines");
      await press(page, "Add a pipeline");
      await fill(page, {
        name: "Split",
        default_webhook_id: webhook.id,
        "event_types.failed": "split.failed",
      });
      await press(page, "Add pipeline");
      await press(page, "Edit");
      await fill(page, { name: "Splitting" });
      await press(page, "Save");
      const [pipeline] = (await api("GET", "/pipelines")).data;
      assert.deepEqual(
        [pipeline.name, pipeline.default_webhook_id, pipeline.event_types.failed],
        ["Splitting", webhook.id, "split.failed"],
      );

      await press(page, "API keys");
      await press(page, "Create a key");
      await fill(page, { name: "Backend", pipeline_id: pipeline.id });
      await press(page, "Create key");
      const [key, secret] = await revealed(page);
      await page.locator(".revealed button").first().click();
      await sees(page, "Copied");
      assert.equal(await page.evaluate(() => navigator.clipboard.readText()), key);
      const status = async () =>
        (await fetch(`${url}/v1/jobs`, { headers: { authorization: `Bearer ${key}` } })).status;
      assert.equal(await status(), 200);

      await press(page, "Reveal");
      assert.deepEqual(await revealed(page), [secret]);
      await press(page, "Rotate");
      await press(page, "Rotate secret");
      const [{ id }] = (await api("GET", "/keys")).data;
      assert.deepEqual(await revealed(page), [(await api("GET", `/keys/${id}/secret`)).signing_secret]);
      assert.notDeepEqual(await revealed(page), [secret]);

      await press(page, "Edit");
      await page.check("[value=read]");
      await press(page, "Save");
      const edited = await api("GET", `/keys/${id}`);
      assert.deepEqual([edited.scopes, edited.pipeline_id], [["jobs", "read"], pipeline.id]);
      await press(page, "Delete");
      await press(page, "Delete key");
      assert.equal(await status(), 401);
      await find(page, pipeline.id);
      await press(page, "Delete");
      await press(page, "Delete pipeline");
      await sees(page, "No pipelines yet");
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  );

  await flow("a source takes a secret a line, and keeps them through an edit", async ({ page }) => {
    await press(page, "Sources");
    await press(page, "Add a source");
    await fill(page, { name: "github", scheme: "github", secret: "old \n\n new\n" });
    await press(page, "Add source");
    await press(page, "Edit");
    await press(page, "Save");
    const inlet = await page.locator(".copyable code").first().textContent();
    for (const [secret, status] of [
      ["old", 202],
      ["new", 202],
      ["other", 401],
    ]) {
      const headers = {
        "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(secret).digest("hex")}`,
      };
      assert.equal((await fetch(inlet, { method: "POST", headers, body: secret })).status, status);
    }
    await press(page, "Delete");
    await press(page, "Delete source");
    await sees(page, "No sources yet");
  });

  await flow("tenants are added, searched for, switched to and erased", async ({ page, api }) => {
    await Promise.all(
      Array.from({ length: 60 }, (_, n) => api("PUT", `/tenants/t${n}`, { name: `Shop ${n}` })),
    );
    await page.goto("/t/default/tenants/new");
    await fill(page, { id: "t1" });
    await press(page, "Add tenant");
    await sees(page, "belongs to a tenant already");
    await fill(page, { id: "ada@acme:eu", name: "Élan Ltd" });
    await press(page, "Add tenant");
    for (const [typed, address] of [
      ["t42", "**/t/t42"],
      ["éLAN", "**/tenants?q=*"],
    ]) {
      await page.press("summary.tenant", "Enter");
      await page.locator(".menu input:focus").fill(typed);
      await page.keyboard.press("Enter");
      await page.waitForURL(address);
    }
    assert.deepEqual(await page.locator("a.row").allTextContents(), ["ada@acme:eu"]);
    await page.click("a.row");
    await page.waitForURL("**/t/ada@acme:eu");

    await press(page, "Tenant");
    await press(page, "Rotate");
    await press(page, "Rotate secret");
    await press(page, "Reveal");
    assert.deepEqual(await revealed(page), [
      (await api("GET", "/tenants/ada@acme:eu/secret")).signing_secret,
    ]);
    await press(page, "Erase");
    await fill(page, { id: "t1" });
    await press(page, "Erase tenant");
    await sees(page, "not this tenant’s id");
    await fill(page, { id: "ada@acme:eu" });
    await press(page, "Erase tenant");
    await sees(page, "Tenant erased");
    assert.equal((await api("GET", "/tenants?limit=250")).data.length, 62);
  });
});
