// The bytes are part of the script, because file reads and import.meta.url break once it is bundled.
import base64 from "sealpost:base64";

export function compile(): WebAssembly.Module {
  try {
    return new WebAssembly.Module(decode());
  } catch (cause) {
    throw new Error(
      "sealpost could not compile its WebAssembly. On a page with a Content Security Policy, add " +
        "'wasm-unsafe-eval' to script-src. On an edge runtime, bundle with the workerd or edge-light condition.",
      { cause },
    );
  }
}

function decode(): Uint8Array<ArrayBuffer> {
  // Node's atob takes several milliseconds over this much, which every cold start would pay.
  const { Buffer } = globalThis as { Buffer?: { from(text: string, as: "base64"): Uint8Array<ArrayBuffer> } };
  if (Buffer) return Buffer.from(base64, "base64");
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
