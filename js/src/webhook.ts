import { jsonOf, readBody, textOf } from "./body.js";
import { call, check, items, NOTHING, pairs, pickerFor } from "./core.js";
import { kindOf, WebhookVerificationError, wrongType } from "./errors.js";
import { examine } from "./explain.js";
import type { HeaderPicker } from "./headers.js";
import {
  MAX_TEXT_LENGTH,
  readAmount,
  readDate,
  readNow,
  readOptions,
  readSettings,
  readText,
  type Settings,
} from "./options.js";
import { readRequest } from "./request.js";
import type {
  ErrorCode,
  ExplainOptions,
  Explanation,
  Secret,
  VerifiedRequest,
  VerifyOptions,
  VerifyRequestOptions,
  WebhookBody,
  WebhookHeaders,
  WebhookOptions,
  WebhookRequest,
} from "./types.js";

const DEFAULT_MAX_BYTES = 2 * 1024 * 1024;

/** Verifies and signs one endpoint's webhooks. */
export class Webhook {
  readonly #settings: Settings;
  readonly #picker: HeaderPicker;

  /**
   * @param secret The secret, or during a rotation a list with the newest first. Any one of them may match.
   * @throws TypeError if a secret or an option cannot be used.
   */
  constructor(secret: Secret | readonly Secret[], options?: WebhookOptions) {
    this.#settings = readSettings(secret, options);
    check(this.#settings);
    this.#picker = pickerFor(this.#settings, false);
  }

  /**
   * Checks a body, exactly as it arrived, against its request's headers.
   *
   * @returns The parsed JSON; `undefined` if the body is empty or `jsonParse` is false.
   * @throws WebhookVerificationError if the request is not genuine.
   */
  verify(body: WebhookBody, headers: WebhookHeaders, options?: VerifyOptions): unknown {
    const { jsonParse, now } = readOptions(options);
    if (typeof (jsonParse ?? true) !== "boolean") throw wrongType("jsonParse", "a boolean", jsonParse);
    const content = readBody(body);
    const values = this.#picker.pick(headers);
    const seconds = readNow(now);
    const rejection = call(this.#settings, { body: content, values }, (slot) => slot.reject(seconds));
    if (rejection !== undefined) throw errorFrom(items(rejection));
    return jsonParse === false ? undefined : jsonOf(content);
  }

  /**
   * Reads a request's body and checks it. Nothing may have read the body before, unless it left the bytes
   * in `request.body` or `request.rawBody`.
   *
   * @throws WebhookVerificationError if the request is not genuine, or its body is over `maxBytes`.
   */
  async verifyRequest(request: WebhookRequest, options?: VerifyRequestOptions): Promise<VerifiedRequest> {
    const { maxBytes = DEFAULT_MAX_BYTES, now } = readOptions(options);
    const seconds = readNow(now);
    const body = await readRequest(request, readAmount("maxBytes", maxBytes));
    const values = this.#picker.pick(request.headers);
    const reply = items(call(this.#settings, { body, values }, (slot) => slot.receive(seconds)));
    const [code, timestamp, ...id] = reply;
    if (code) throw errorFrom(reply);
    return {
      id: id.join("\0") || undefined,
      timestamp: timestamp ? new Date(Number(timestamp) * 1000) : undefined,
      body,
      text: () => textOf(body),
      json: () => jsonOf(body),
    };
  }

  /** The signature header's value: one signature for each secret, where the scheme allows several. */
  sign(id: string, date: Date, body: WebhookBody): string {
    return this.#sign(id, date, body).pop() ?? "";
  }

  /** Every header of a signed message, with names in lower case. */
  headers(id: string, date: Date, body: WebhookBody): Record<string, string> {
    return Object.fromEntries(pairs(this.#sign(id, date, body)));
  }

  /**
   * Tries the usual mistakes and names the one that fits. It never throws. It is for debugging: it may read
   * the body some thirty times, so do not run it for every stranger's request.
   */
  explain(body: WebhookBody, headers: WebhookHeaders, options?: ExplainOptions): Explanation {
    try {
      const { ok, code, hint } = examine(this.#settings, body, headers, readOptions(options).now);
      return { ok, code, hint };
    } catch (error) {
      const hint = error instanceof Error ? error.message : "The arguments could not be read.";
      return { ok: false, code: "invalid_argument", hint };
    }
  }

  /** The `webhook-challenge-response` header that answers a `webhook-challenge` header. */
  endpointVerificationResponse(challenge: string): string {
    const text = readText("The challenge", challenge);
    return call(this.#settings, NOTHING, (slot) => slot.challenge_response(text));
  }

  /**
   * A sender's check of that answer.
   *
   * @throws WebhookVerificationError if it was not made with one of the secrets.
   */
  verifyEndpointVerificationResponse(challenge: string, response: string | null | undefined): void {
    const text = readText("The challenge", challenge);
    if (!response) throw new WebhookVerificationError("Missing challenge response", "missing_header");
    if (typeof response !== "string") throw wrongType("The response", "a string", response);
    const answer = response.slice(0, MAX_TEXT_LENGTH);
    if (!call(this.#settings, NOTHING, (slot) => slot.check_challenge_response(text, answer))) {
      throw new WebhookVerificationError("No matching signature found");
    }
  }

  #sign(id: unknown, date: unknown, body: unknown): string[] {
    const text = readText("The id", id);
    const seconds = readDate("The date", date);
    let content = readBody(body);
    // Ed25519 reads the body twice, and another thread changing it in between would expose the key.
    if (typeof content !== "string" && kindOf(content.buffer) !== "ArrayBuffer")
      content = new Uint8Array(content);
    return items(call(this.#settings, { body: content, values: [] }, (slot) => slot.sign(text, seconds)));
  }
}

function errorFrom([code, message = ""]: string[]): WebhookVerificationError {
  return new WebhookVerificationError(message, code as ErrorCode);
}
