// Checks the types of what callers pass. Whether a secret, scheme or name is valid is for the core to say.
import { asBytes, encode } from "./body.js";
import { kindOf, wrongType } from "./errors.js";
import type { WebhookOptions } from "./types.js";

export interface Settings {
  /** Text is for the core to parse; bytes are the key itself. */
  secrets: (string | Uint8Array)[];
  scheme: string;
  tolerance: number | undefined;
  header: string | undefined;
  endpointId: string | undefined;
}

/** The module's memory never shrinks, so what is copied into it is bounded. */
export const MAX_TEXT_LENGTH = 65_536;

const OPTIONS = ["scheme", "tolerance", "header", "endpointId", "format"];
const MAX_SECRETS = 1000;

export function readSettings(secret: unknown, given: WebhookOptions | undefined): Settings {
  const options = readOptions(given);
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown !== undefined) throw new TypeError(`Unknown option ${unknown}: use ${OPTIONS.join(", ")}.`);

  const scheme = readText("scheme", options.scheme ?? "standard")
    .trim()
    .toLowerCase();
  const { tolerance, header, endpointId, format } = options;
  if (format !== undefined && format !== "raw") throw new TypeError('format must be "raw" or left out.');
  if (format === "raw" && scheme === "discord")
    throw new TypeError("A discord key is hex: leave format out.");
  if (header !== undefined && scheme !== "timestamped") throw onlyFor("header", "timestamped");
  if (endpointId !== undefined && scheme !== "standard") throw onlyFor("endpointId", "standard");

  const secrets: unknown[] = Array.isArray(secret) ? Array.from(secret) : [secret];
  if (secrets.length === 0 || secrets.length > MAX_SECRETS) {
    throw new TypeError(`The list must hold 1 to ${MAX_SECRETS} secrets.`);
  }
  return {
    secrets: secrets.map((each) => (format === "raw" ? readRawKey(each, scheme) : readSecret(each))),
    scheme,
    tolerance: tolerance === undefined ? undefined : readAmount("tolerance", tolerance),
    header: header === undefined ? undefined : readText("header", header).toLowerCase(),
    endpointId: endpointId === undefined ? undefined : readText("endpointId", endpointId),
  };
}

export function readOptions<T extends object>(options: T | undefined): Partial<T> {
  if (options === undefined || options === null) return {};
  if (typeof options !== "object") throw wrongType("The options", "an object", options);
  return options;
}

export function readText(name: string, value: unknown, cure?: string): string {
  if (typeof value !== "string") throw wrongType(name, "a string", value, cure);
  return bounded(name, value);
}

export function readAmount(name: string, value: unknown): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (!(value >= 0)) throw new TypeError(`${name} must be 0 or more, but got ${value}.`);
  return value;
}

/** Unix seconds. */
export function readDate(name: string, date: unknown): number {
  if (!(date instanceof Date) && kindOf(date) !== "Date") throw wrongType(name, "a Date", date);
  const milliseconds = (date as Date).getTime();
  if (!(milliseconds >= 0)) throw new TypeError(`${name} must be a valid Date, from 1970 on.`);
  return Math.floor(milliseconds / 1000);
}

export function readNow(now: unknown): number {
  return now === undefined ? Math.floor(Date.now() / 1000) : readDate("now", now);
}

function readSecret(secret: unknown): string {
  if (typeof secret === "string") return bounded("The secret", secret);
  const cure = asBytes(secret) ? 'For bytes, set format: "raw".' : "Is its environment variable set?";
  throw wrongType("The secret", "a string", secret, cure);
}

function readRawKey(secret: unknown, scheme: string): Uint8Array {
  const bytes = asBytes(secret);
  if (bytes) return new Uint8Array(bounded("The secret", bytes));
  const text = readSecret(secret);
  // standardwebhooks takes a raw string as one byte for each character, and its users' keys must not change.
  return scheme === "standard" ? Uint8Array.from(text, (character) => character.charCodeAt(0)) : encode(text);
}

function bounded<T extends { length: number }>(name: string, value: T): T {
  if (value.length > MAX_TEXT_LENGTH) throw new TypeError(`${name} is longer than ${MAX_TEXT_LENGTH}.`);
  return value;
}

function onlyFor(option: string, scheme: string): TypeError {
  return new TypeError(`The ${option} option applies only to scheme: "${scheme}".`);
}
