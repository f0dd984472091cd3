// Managing a webhook, and finding out whether something arrived.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { text } from "node:stream/consumers";
import { fill, find, flows, press, revealed, sees, until } from "./harness.js";

function isSignedWith(secret, { headers, body }) {
  const mac = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"));
  const signature = mac
    .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`)
    .digest("base64");
  return headers["webhook-signature"].split(" ").includes(`v1,${signature}`);
}

test("webhooks and deliveries", async (t) => {
  const flow = await flows(t);

  for (const javaScriptEnabled of [true, false]) {
    await flow(
      `a webhook's whole life, with scripts ${javaScriptEnabled ? "on" : "off"}`,
      async ({ page, api, receiver }) => {
        await press(page, "Add a webhook");
        await fill(page, {
          url: ` ${receiver.url}/a `,
          events: "invoice.* ,, user.created ",
          headers: "\nX-One: 1 \n\n",
        });
        await press(page, "Add webhook");
        const [secret] = await revealed(page);
        await page.reload();
        assert.ok(!(await page.content()).includes(secret), "the secret is shown once");
        const { data: webhooks } = await api("GET", "/webhooks");
        assert.deepEqual(
          webhooks.map((it) => [it.url, it.events]),
          [[`${receiver.url}/a`, ["invoice.*", "user.created"]]],
        );

        await press(page, "Edit");
        await fill(page, { description: "Billing", retries: "30, 5m", ordered: true });
        await press(page, "Save");
        const edited = await api("GET", `/webhooks/${webhooks[0].id}`);
        assert.deepEqual([edited.description, edited.retries, edited.ordered], ["Billing", [30, 300], true]);

        await press(page, "Rotate");
        await press(page, "Rotate secret");
        const [newSecret] = await revealed(page);
        await press(page, "Send a test");
        await press(page, "Send test");
        await sees(page, "The test arrived: 200 OK");
        const [sample] = receiver.requests;
        assert.ok(secret !== newSecret && isSignedWith(secret, sample) && isSignedWith(newSecret, sample));
        assert.equal(sample.headers["x-one"], "1", "an edit keeps a header's stored value");

        await press(page, "Pause");
        const event = await api("POST", "/events", { type: "invoice.paid", data: 1 });
        await find(page, event.id);
        await sees(page, "Its webhook is paused");
        await find(page, webhooks[0].id);
        await press(page, "Resume");
        await until(async () => (await api("GET", "/deliveries?status=delivered")).data.length);

        await press(page, "Replay");
        await fill(page, { include: "all" });
        await press(page, "Start replay");
        await until(() => receiver.requests.length === 3);
        assert.equal(receiver.requests[2].headers["webhook-id"], event.id);

        await press(page, "Delete");
        assert.equal((await api("GET", "/webhooks")).data.length, 1, "it asks first");
        await press(page, "Delete webhook");
        await sees(page, "No webhooks yet");
      },
      { javaScriptEnabled },
    );
  }

  await flow(
    "a refused form keeps what was typed, and shows the error by its field",
    async ({ page, api, receiver }) => {
      const good = {
        url: receiver.url,
        description: "two\nlines",
        events: "a.*",
        filter: "",
        timeout: "",
        rate_limit: "",
        headers: "",
      };
      const mistakes = [
        ["url", "ftp://127.0.0.1/", /https/],
        ["events", "a*", /exact type/],
        ["filter", "{", /not a JSON object/],
        ["timeout", "soon", /such as 30s/],
        ["timeout", "2m", /limit is 60/],
        ["rate_limit", "NaN", /must be from/],
        ["headers", "A: 1\nA: 2", /line 2/],
      ];
      await page.goto("/t/default/webhooks/new");
      for (const [name, value, cause] of mistakes) {
        await fill(page, { ...good, [name]: value });
        await press(page, "Add webhook");
        assert.match(await page.innerText(`#${name}-notes .error`), cause);
        assert.deepEqual(
          [await page.inputValue(`#${name}`), await page.inputValue("#description")],
          [value, good.description],
        );
        await page.locator(`#${name}:focus[aria-invalid=true]`).waitFor();
      }
      assert.deepEqual((await api("GET", "/webhooks")).data, []);
    },
  );

  await flow("saving an untouched form changes nothing", async ({ page, api, receiver }) => {
    const { id } = await api("POST", "/webhooks", {
      url: receiver.url,
      description: "a\r\nb",
      channels: ["x, y", "p\nq"],
      filter: { "data.n": [1, "2"] },
      metadata: { a: "<&>" },
      headers: { "X-A": "1" },
      scheme: "timestamped",
      signature_header: "X-Sig",
      timeout: 1.5,
      retries: [],
      rate_limit: 0.25,
    });
    const before = await api("GET", `/webhooks/${id}`);
    await page.goto(`/t/default/webhooks/${id}/edit`);
    await press(page, "Save");
    await sees(page, "Webhook saved");
    assert.deepEqual(await api("GET", `/webhooks/${id}`), before);
  });

  await flow(
    "an id from any tenant leads to why it failed, and a retry delivers it",
    async ({ page, api, receiver }) => {
      await api("PUT", "/tenants/acme", {});
      receiver.replies["/"] = [401, "bad signature"];
      await api("POST", "/webhooks", { url: receiver.url, retries: [0.05] }, "acme");
      const event = await api(
        "POST",
        "/events",
        '{"type":"a.b","data":{"n":9007199254740993,"f":1.50,"s":"\\u001B"}}',
        "acme",
      );
      await page.keyboard.press("/");
      await page.keyboard.type(` "${event.id}", `);
      await page.keyboard.press("Enter");
      await sees(
        page,
        "It did not arrive",
        "401 Unauthorized",
        "current signing secret",
        "gave up after 2 attempts",
      );
      assert.equal(
        await page.innerText("pre.code"),
        '{\n  "n": 9007199254740993,\n  "f": 1.50,\n  "s": "\\u001B"\n}',
      );

      await page.goto("/t/default");
      await sees(page, "Failing in other tenants");
      await press(page, "acme");
      assert.match(await page.innerText(".figures"), /Failed attempts\s+2\s+100%/);
      assert.ok(await page.locator(".chart rect.bad").count());
      await sees(page, "Webhooks that need attention");
      await press(page, "View all");
      await press(page, "a.b");
      await sees(page, "bad signature");
      delete receiver.replies["/"];
      await press(page, "Retry");
      await sees(page, "It arrived", "Attempt 3");
      await page.goto("/t/default");
      assert.ok(!(await page.innerText("main")).includes("acme"), "it has recovered");
      await find(page, "nothing-like-this");
      await sees(page, "Nothing was found");
    },
  );

  await flow("lists filter and page, and a big body is cut but can be downloaded", async ({ page, api }) => {
    const events = Array.from({ length: 120 }, (_, data) => ({ type: data % 2 ? "odd" : "even", data }));
    await api("POST", "/events/batch", { events });
    await press(page, "Events");
    await fill(page, { type: " odd " });
    await press(page, "Filter");
    await press(page, "Older");
    assert.deepEqual(await page.locator("a.row").allTextContents(), Array(10).fill("odd"));
    await fill(page, { until: "2020-01-01T00:00" });
    await press(page, "Filter");
    await sees(page, "Nothing matches");

    const data = JSON.stringify("é".repeat(400_000));
    await find(page, (await api("POST", "/events", `{"type":"big","data":${data}}`)).id);
    await sees(page, "Only the start is shown");
    assert.ok((await page.content()).length < 50_000);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=Download")]);
    assert.equal(await text(await download.createReadStream()), data);
    await press(page, "Erase");
    await press(page, "Erase event");
    assert.deepEqual((await api("GET", "/events?type=big")).data, []);
  });
});
