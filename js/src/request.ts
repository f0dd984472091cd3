// Reads the body of a Fetch or a Node request, up to a limit.
import { asBytes } from "./body.js";
import { WebhookVerificationError, wrongType } from "./errors.js";
import { HeaderPicker } from "./headers.js";

interface NodeRequest {
  body?: unknown;
  rawBody?: unknown;
  readableEnded: boolean;
  readableDidRead: boolean;
  iterator(options: { destroyOnReturn: boolean }): AsyncIterable<unknown>;
  resume(): void;
}

const CONTENT_LENGTH = new HeaderPicker(["content-length"]);

export async function readRequest(request: unknown, maxBytes: number): Promise<Uint8Array> {
  const chunks = chunksOf(request);
  const [declared] = CONTENT_LENGTH.pick((request as Request).headers);
  if (Number(declared) > maxBytes) throw tooLarge(maxBytes);

  let body = new Uint8Array(0);
  let length = 0;
  for await (const chunk of chunks) {
    const bytes = asBytes(chunk);
    if (!bytes) throw wrongType("The request's stream", "bytes", chunk, "Do not call setEncoding() on it.");
    const needed = length + bytes.length;
    if (needed > maxBytes) throw tooLarge(maxBytes);
    // One growing buffer, since a list of one-byte chunks would take a hundred times the limit.
    if (needed > body.length) {
      const larger = new Uint8Array(Math.max(needed, 2 * length));
      larger.set(body);
      body = larger;
    }
    body.set(bytes, length);
    length = needed;
  }
  return length === body.length ? body : body.slice(0, length);
}

function chunksOf(request: unknown): AsyncIterable<unknown> | Iterable<unknown> {
  const candidate = Object(request) as Partial<NodeRequest> & { bodyUsed?: boolean };
  const kept = asBytes(candidate.body) ?? asBytes(candidate.rawBody);
  if (kept) return [kept];

  if (typeof candidate.bodyUsed === "boolean") {
    const { body, bodyUsed } = request as Request;
    if (bodyUsed || body?.locked)
      throw consumed("Call verifyRequest() first and use the json() of its result.");
    return body ? fetchChunks(body) : [];
  }
  if (typeof candidate.iterator === "function") {
    if (candidate.readableEnded || candidate.readableDidRead) {
      throw consumed('Put this route before express.json(), or give it express.raw({ type: "*/*" }).');
    }
    return nodeChunks(request as NodeRequest);
  }
  const cure = "In Hono, pass c.req.raw; with a body in hand, call verify(body, headers).";
  throw wrongType("The request", "a Fetch Request or a Node IncomingMessage", request, cure);
}

async function* fetchChunks(body: ReadableStream): AsyncIterable<unknown> {
  const reader = body.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    // Cancelling would close the connection in some servers, and the caller still has to answer.
    reader.releaseLock();
  }
}

async function* nodeChunks(request: NodeRequest): AsyncIterable<unknown> {
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } finally {
    // What is left is discarded, so that the connection can carry the answer and the next request.
    request.resume();
  }
}

function consumed(cure: string): TypeError {
  return new TypeError(`The request's body has already been read, so its raw bytes are gone. ${cure}`);
}

function tooLarge(maxBytes: number): WebhookVerificationError {
  return new WebhookVerificationError(`Body is larger than maxBytes (${maxBytes})`, "body_too_large");
}
