import { createHash } from "node:crypto";

/** Random values that are the same on every run. */
export function seeded(seed) {
  let count = 0;
  const bytes = (length) =>
    length === 0
      ? Buffer.alloc(0)
      : createHash("shake256", { outputLength: length }).update(`${seed} ${count++}`).digest();
  const below = (limit) => bytes(4).readUInt32LE() % limit;
  const pick = (list) => list[below(list.length)];
  const text = (length, pieces = [...'abc019 .,="\\\n\r\té€📬']) =>
    Array.from(bytes(length), (byte) => pieces[byte % pieces.length]).join("");
  return { bytes, below, pick, text };
}
