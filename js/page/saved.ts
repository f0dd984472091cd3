// Pasted headers and requests, read by the same code as `sealpost verify` uses.
import { read_saved } from "sealpost:bindings";
import { items, pairs, sentence, start } from "../src/core.js";

export interface Saved {
  headers: Map<string, string>;
  body: Uint8Array;
}

export function readSaved(bytes: Uint8Array, hasBody: boolean): Saved {
  start();
  const copy = new Uint8Array(bytes);
  try {
    const [length, ...headers] = items(read_saved(copy, hasBody));
    // Reversed, so that the first of a repeated header wins.
    return { headers: new Map(pairs(headers).reverse()), body: copy.subarray(0, Number(length)) };
  } catch (thrown) {
    throw typeof thrown === "string" ? new TypeError(sentence(thrown)) : thrown;
  }
}
