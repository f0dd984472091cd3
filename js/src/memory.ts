// Hands a message to the module through its two fixed buffers: wasm/src/inbox.rs and wasm/src/window.rs.
import { type Body, encoder } from "./body.js";

export interface Message {
  body: Body;
  /** Header values, in the order that the module names them. */
  values: readonly string[];
}

const LENGTHS_SIZE = 64;
const TEXT_SIZE = 0xffff;

let memory: WebAssembly.Memory;
let inbox = 0;
// A view empties whenever the memory grows, and is then made again.
let lengths = new Uint8Array(0);
let text = new Uint8Array(0);
let piece = new Uint8Array(0);
let body: Body = "";
let position = 0;

export function attach(to: WebAssembly.Memory, inboxAddress: number): void {
  memory = to;
  inbox = inboxAddress;
}

/** Fills the inbox, and sets the body that `pull` reads. */
export function offer(message: Message): void {
  body = message.body;
  const { values } = message;
  if (values.length === 0) return;
  if (text.length === 0) {
    lengths = new Uint8Array(memory.buffer, inbox, LENGTHS_SIZE);
    text = new Uint8Array(memory.buffer, inbox + LENGTHS_SIZE, TEXT_SIZE);
  }
  if (!writeAscii(values)) writeEach(values);
}

/** Called by the module: fills its window with the body's next piece and returns that piece's length. */
export function pull(address: number, size: number, fromStart: boolean): number {
  if (piece.length === 0) piece = new Uint8Array(memory.buffer, address, size);
  if (fromStart) position = 0;
  const isWhole = fromStart && body.length <= size;
  if (typeof body === "string") {
    // One unit more than can fit, so that a surrogate pair cut by the slice is never reached.
    const { read, written } = encoder.encodeInto(
      isWhole ? body : body.slice(position, position + size + 1),
      piece,
    );
    position += read;
    return written;
  }
  const next = isWhole ? body : body.subarray(position, position + size);
  if (next.length > 0) piece.set(next);
  position += next.length;
  return next.length;
}

/** The usual case, in one call to the encoder. */
function writeAscii(values: readonly string[]): boolean {
  let all = "";
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as string;
    if (all.length + value.length > TEXT_SIZE) return false;
    all += value;
    writeLength(index, value.length);
  }
  const { read, written } = encoder.encodeInto(all, text);
  return read === all.length && written === read;
}

function writeEach(values: readonly string[]): void {
  let start = 0;
  for (const [index, value] of values.entries()) {
    const room = text.subarray(start);
    const { read, written } = encoder.encodeInto(value, room);
    // No server lets headers this long through. A stand-in lets the core reject it like any other rubbish.
    const length = read === value.length ? written : encoder.encodeInto("\uFFFD", room).written;
    writeLength(index, length);
    start += length;
  }
}

function writeLength(index: number, length: number): void {
  lengths[2 * index] = length & 0xff;
  lengths[2 * index + 1] = length >> 8;
}
