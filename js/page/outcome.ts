// What the page has to say about its input. Nothing here touches the document.
import { examine } from "../src/explain.js";
import { Webhook, type WebhookOptions } from "../src/index.js";
import { readSettings } from "../src/options.js";
import { curlCommand } from "./curl.js";
import type { Saved } from "./saved.js";

export interface Outcome {
  tone: "idle" | "good" | "warn" | "bad";
  title: string;
  hint: string;
  code?: string | undefined;
  signed?: { prefix: string; body: Uint8Array; isHashed: boolean } | undefined;
  sent?: string;
  curl?: string;
}

export interface Endpoint {
  secret: string;
  options: WebhookOptions;
}

export interface Draft {
  url: string;
  id: string;
  timestamp: string;
  body: Uint8Array;
  fileName: string | undefined;
}

export function verifyOutcome({ secret, options }: Endpoint, { headers, body }: Saved): Outcome {
  // A pasted request is nearly always stale, so the signature is judged first, whatever its age.
  const timeless = examine(
    readSettings(secret, { ...options, tolerance: Infinity }),
    body,
    headers,
    undefined,
  );
  const isHashed = options.endpointId !== undefined && /^\s*wh[ps]k_/.test(secret);
  const prefix = `${isHashed ? `${options.endpointId}.` : ""}${timeless.prefix}`;
  const signed = timeless.prefix === undefined ? undefined : { prefix, body, isHashed };
  if (!timeless.ok)
    return { tone: "bad", title: "Not valid", hint: timeless.hint, code: timeless.code, signed };

  const { ok, code, hint } = new Webhook(secret, options).explain(body, headers);
  return ok
    ? { tone: "good", title: "Valid", hint: "A receiver with this secret accepts the message.", signed }
    : { tone: "warn", title: "Correctly signed, but a receiver would refuse it now", hint, code, signed };
}

export function signOutcome(endpoint: Endpoint, { url, id, timestamp, body, fileName }: Draft): Outcome {
  if (!/^\d*$/.test(timestamp)) throw new TypeError("The timestamp must be a whole number of Unix seconds.");
  const date = timestamp ? new Date(Number(timestamp) * 1000) : new Date();
  const headers = Object.entries(new Webhook(endpoint.secret, endpoint.options).headers(id, date, body));
  const lines = headers.map(([name, value]) => `${name}: ${value}`);
  return {
    tone: "good",
    title: "Signed",
    hint: "Most receivers refuse a signature more than five minutes after its timestamp.",
    signed: verifyOutcome(endpoint, { headers: new Map(headers), body }).signed,
    sent: lines.join("\n"),
    curl: curlCommand(url, lines, body, fileName),
  };
}
