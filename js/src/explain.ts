import { readBody } from "./body.js";
import { call, items, pickerFor } from "./core.js";
import { readNow, type Settings } from "./options.js";
import type { ErrorCode, Explanation } from "./types.js";

export interface Findings extends Explanation {
  /** What was signed ahead of the body, if the headers are complete. */
  prefix: string | undefined;
}

export function examine(settings: Settings, body: unknown, headers: unknown, now: unknown): Findings {
  const values = pickerFor(settings, true).pick(headers);
  const seconds = readNow(now);
  const [code, hint = "", prefix] = items(
    call(settings, { body: readBody(body), values }, (slot) => slot.explain(seconds)),
  );
  return { ok: !code, code: (code || undefined) as ErrorCode | undefined, hint, prefix };
}
