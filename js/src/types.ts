// The public types. They name nothing from the DOM's or Node's declarations, so they need neither.

export type Scheme =
  "standard" | "timestamped" | "stripe" | "github" | "shopify" | "slack" | "paddle" | "discord";

/** A secret or key as the sender shows it. Bytes need `format: "raw"`. */
export type Secret = string | Uint8Array;

/** A request's body exactly as it arrived. A string stands for its UTF-8. */
export type WebhookBody = string | Uint8Array | ArrayBuffer;

/** `Headers`, a `Map`, or a plain or Node object, in any letter case. */
export type WebhookHeaders =
  | { get(name: string): unknown }
  | Readonly<Record<string, string | readonly string[] | number | null | undefined>>
  | WebhookUnbrandedRequiredHeaders;

export interface WebhookUnbrandedRequiredHeaders {
  "webhook-id": string;
  "webhook-timestamp": string;
  "webhook-signature": string;
}

export interface WebhookOptions {
  /** How the sender signs. The default is `standard`: Standard Webhooks, which includes Svix. */
  scheme?: Scheme | undefined;
  /** How many seconds a timestamp may be from now, either way. The default is 300. */
  tolerance?: number | undefined;
  /** The signature header of `timestamped`. The default is `X-Sealpost-Signature`. */
  header?: string | undefined;
  /** The endpoint id that came with a `whpk_` key. Never take it from the request. */
  endpointId?: string | undefined;
  /** Use the secret's text or bytes as the key, without decoding it. */
  format?: "raw" | undefined;
}

export interface ExplainOptions {
  /** The time to judge the timestamp by: for a stored message, when it arrived. */
  now?: Date | undefined;
}

export interface VerifyOptions extends ExplainOptions {
  /** Set it to `false` for a body that is not JSON. */
  jsonParse?: boolean | undefined;
}

export interface VerifyRequestOptions extends ExplainOptions {
  /** The most bytes of body to read. The default is 2 MiB. */
  maxBytes?: number | undefined;
}

/** A Fetch `Request`, or Node's `IncomingMessage` and what frameworks make of it. */
export type WebhookRequest = { headers: WebhookHeaders } & (
  { bodyUsed: boolean } | { readableEnded: boolean }
);

export interface VerifiedRequest {
  /** The sender's message id, to de-duplicate by, if it came in a header. Only `standard` signs it. */
  id: string | undefined;
  /** When it was signed, if the scheme says. */
  timestamp: Date | undefined;
  body: Uint8Array;
  text(): string;
  /** The parsed body; `undefined` if it is empty. */
  json(): unknown;
}

export type ErrorCode =
  | "missing_header"
  | "malformed_header"
  | "timestamp_too_old"
  | "timestamp_too_new"
  | "no_matching_signature"
  | "body_too_large";

export interface Explanation {
  ok: boolean;
  /** What `verify` would throw: `invalid_argument` stands for a `TypeError`. */
  code: ErrorCode | "invalid_argument" | undefined;
  /** The likely cause and its cure. It holds no secret and no signature. */
  hint: string;
}
