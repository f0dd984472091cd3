import type { ErrorCode } from "./types.js";

const BRAND = Symbol.for("sealpost.WebhookVerificationError");

/** The request is not genuine. The receiver's own mistakes are `TypeError`s instead. */
export class WebhookVerificationError extends Error {
  override name = "WebhookVerificationError";
  readonly code: ErrorCode;

  constructor(message: string, code: ErrorCode = "no_matching_signature") {
    super(message);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** An app can load the ESM and the CommonJS build side by side; each knows the other's errors. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === WebhookVerificationError
      ? BRAND in Object(value)
      : Object.prototype.isPrototypeOf.call(this.prototype, value as object);
  }
}

/** The error for an argument of the wrong type. It names the type, never the value, which may be secret. */
export function wrongType(name: string, expected: string, value: unknown, cure = ""): TypeError {
  const kind = kindOf(value);
  const advice = kind === "Promise" ? "Await it first." : cure;
  return new TypeError(`${name} must be ${expected}, but got ${kind}. ${advice}`.trim());
}

/** A built-in type's name, even for a value from another realm (Jest, an edge sandbox, a frame). */
export function kindOf(value: unknown): string {
  if (typeof value !== "object" || value === null) return value === null ? "null" : typeof value;
  return "then" in value && typeof value.then === "function"
    ? "Promise"
    : Object.prototype.toString.call(value).slice(8, -1);
}
