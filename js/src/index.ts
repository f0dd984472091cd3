import { WebhookVerificationError } from "./errors.js";
import { Webhook } from "./webhook.js";

export type {
  ErrorCode,
  ExplainOptions,
  Explanation,
  Scheme,
  Secret,
  VerifiedRequest,
  VerifyOptions,
  VerifyRequestOptions,
  WebhookBody,
  WebhookHeaders,
  WebhookOptions,
  WebhookRequest,
  WebhookUnbrandedRequiredHeaders,
} from "./types.js";
export { Webhook, WebhookVerificationError };

/** For code that imported `standardwebhooks` as a whole. */
export default { Webhook, WebhookVerificationError };
