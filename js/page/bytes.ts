// Shows bytes so that none of them is invisible.
import { countBytes, span } from "./dom.js";

/** Of a long body only the ends are shown, since that is where stray bytes turn up. */
const HEAD_BYTES = 1536;
const TAIL_BYTES = 512;
const NAMES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function showBytes(bytes: Uint8Array): (Node | string)[] {
  const omitted = bytes.length - HEAD_BYTES - TAIL_BYTES;
  if (omitted <= 0) return visible(bytes);
  const gap = span("gap", `… ${countBytes(omitted)} more …`);
  return [...visible(bytes.subarray(0, HEAD_BYTES)), gap, ...visible(bytes.subarray(-TAIL_BYTES))];
}

function visible(bytes: Uint8Array): (Node | string)[] {
  const nodes: (Node | string)[] = [];
  for (let index = 0; index < bytes.length;) {
    const lead = bytes[index] ?? 0;
    const size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
    const character = characterOf(bytes.subarray(index, index + size));
    index += character === undefined ? 1 : size;
    if (character === undefined) {
      nodes.push(span("escape", `\\x${lead.toString(16)}`));
    } else if (character === " " ? index === bytes.length : /[\p{C}\p{Z}]/u.test(character)) {
      nodes.push(span("escape", NAMES[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`));
      if (character === "\n") nodes.push("\n");
    } else {
      nodes.push(character);
    }
  }
  return nodes;
}

function characterOf(bytes: Uint8Array): string | undefined {
  try {
    return decoder.decode(bytes);
  } catch {
    return undefined;
  }
}
