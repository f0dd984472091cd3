// The checks that every runtime must pass, as [name, function] pairs. They use nothing of Node's.

export function checks({ Webhook, WebhookVerificationError }, vectors) {
  const section = (name, check) =>
    vectors[name].map((own) => [`${name}: ${own.name}`, () => check({ ...vectors.defaults, ...own })]);
  const open = ({ secrets, options }) => new Webhook(secrets, options);

  return [
    ...section("sign", (vector) => {
      const args = [vector.id, new Date(vector.now * 1000 + 999), vector.body];
      same(open(vector).headers(...args), vector.headers);
      same(open(vector).sign(...args), Object.values(vector.headers).at(-1));
    }),

    ...section("verify", async (vector) => {
      const webhook = open(vector);
      const options = { now: new Date(vector.now * 1000), jsonParse: false };
      const bytes = vector.bodyHex
        ? Uint8Array.from(vector.bodyHex.match(/../g), (pair) => parseInt(pair, 16))
        : new TextEncoder().encode(vector.body);
      const bodies = [bytes, bytes.buffer, ...(vector.bodyHex ? [] : [vector.body])];
      const attempts = bodies.map((body) => () => webhook.verify(body, vector.headers, options));
      attempts.push(() => webhook.verify(bytes, new Map(Object.entries(vector.headers)), options));
      // Runtimes disagree on what a Headers object makes of other characters.
      if (/^[ -~]*$/.test(JSON.stringify(vector.headers))) {
        const init = { method: "POST", headers: vector.headers, body: bytes };
        attempts.push(() => webhook.verifyRequest(new Request("http://localhost/", init), options));
      }
      for (const attempt of attempts)
        same((await failure(attempt, WebhookVerificationError))?.code, vector.code);

      const { ok, code, hint } = webhook.explain(bytes, vector.headers, options);
      same([ok, code], [!vector.code, vector.code]);
      contains(hint, vector.hint ?? "is valid");
    }),

    ...section("challenge", async ({ challenge, response, ...vector }) => {
      const webhook = open(vector);
      same(webhook.endpointVerificationResponse(challenge), response);
      webhook.verifyEndpointVerificationResponse(challenge, response);
      const other = () => webhook.verifyEndpointVerificationResponse("another", response);
      same((await failure(other, WebhookVerificationError))?.code, "no_matching_signature");
    }),

    ...section("refuse", async (vector) =>
      contains((await failure(() => open(vector), TypeError))?.message, vector.error),
    ),

    [
      "a long string is hashed as its UTF-8, wherever a character meets the window's edge",
      () => {
        const webhook = open(vectors.defaults);
        const date = new Date();
        for (const character of ["a", "é", "€", "📬", "\uD83D"]) {
          for (let lead = 32_763; lead <= 32_769; lead++) {
            const body = "x".repeat(lead) + character.repeat(20_000);
            same(webhook.sign("id", date, body), webhook.sign("id", date, new TextEncoder().encode(body)));
          }
        }
      },
    ],
  ];
}

/** Runs every check, for runtimes that have no test runner. */
export async function report(sealpost, vectors) {
  const result = { passed: 0, failed: [] };
  for (const [name, check] of checks(sealpost, vectors)) {
    const error = await failure(check, Object);
    if (error) result.failed.push(`${name}: ${error}`);
    else result.passed++;
  }
  return result;
}

async function failure(action, expected) {
  try {
    await action();
  } catch (error) {
    if (expected === Object || error instanceof expected) return error;
    throw error;
  }
}

function same(actual, expected) {
  const [left, right] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (left !== right) throw new Error(`expected ${right}, got ${left}`);
}

function contains(text, part) {
  if (!text?.includes(part)) throw new Error(`expected "${part}" in "${text}"`);
}
