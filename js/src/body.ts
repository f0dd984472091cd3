import { kindOf, wrongType } from "./errors.js";

export type Body = string | Uint8Array;

export const encoder = /* @__PURE__ */ new TextEncoder();

export function readBody(body: unknown): Body {
  if (typeof body === "string") return body;
  const bytes = asBytes(body);
  if (bytes) return bytes;
  throw wrongType(
    "The body",
    "the raw string or bytes of the request",
    body,
    "Once parsed, it cannot be verified: use verifyRequest(request), await request.text(), or " +
      'express.raw({ type: "*/*" }) in place of express.json().',
  );
}

export function asBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) {
    return value instanceof Uint8Array
      ? value
      : new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  }
  return kindOf(value) === "ArrayBuffer" ? new Uint8Array(value as ArrayBuffer) : undefined;
}

export function encode(text: string): Uint8Array {
  return encoder.encode(text);
}

export function textOf(body: Body): string {
  return typeof body === "string" ? body : new TextDecoder().decode(body);
}

export function jsonOf(body: Body): unknown {
  if (body.length === 0) return undefined;
  const text = textOf(body);
  return JSON.parse(text.startsWith("\uFEFF") ? text.slice(1) : text);
}
