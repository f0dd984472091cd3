// The one way into the module. No caller's code runs while it is mid-call, so nothing can leave it half-done.
import { initSync, Slot } from "sealpost:bindings";
import { compile } from "sealpost:module";
import { HeaderPicker } from "./headers.js";
import { attach, type Message, offer } from "./memory.js";
import type { Settings } from "./options.js";

export const NOTHING: Message = { body: "", values: [] };

const usualPickers = new Map<string, HeaderPicker>();
let slot: Slot | undefined;
let loaded: Settings | undefined;

/** Runs `action` with `settings` loaded and `message` on offer. The core's refusals become `TypeError`s. */
export function call<T>(settings: Settings, message: Message, action: (slot: Slot) => T): T {
  const ready = start();
  try {
    if (loaded !== settings) load(ready, settings);
    offer(message);
    return action(ready);
  } catch (thrown) {
    throw typeof thrown === "string" ? new TypeError(sentence(thrown)) : thrown;
  } finally {
    offer(NOTHING);
  }
}

/** Picks the headers that verifying reads, or with `isWide` those that explaining does. */
export function pickerFor(settings: Settings, isWide: boolean): HeaderPicker {
  const isUsual = !isWide && settings.header === undefined;
  let picker = isUsual ? usualPickers.get(settings.scheme) : undefined;
  picker ??= new HeaderPicker(items(call(settings, NOTHING, (ready) => ready.header_names(isWide))));
  if (isUsual) usualPickers.set(settings.scheme, picker);
  return picker;
}

/** Throws if the core cannot use these settings. */
export function check(settings: Settings): void {
  call(settings, NOTHING, () => undefined);
}

/** Compiles the module on first use, so that importing the package costs next to nothing. */
export function start(): Slot {
  if (slot === undefined) {
    const { memory } = initSync({ module: compile() });
    slot = new Slot();
    attach(memory, slot.inbox());
  }
  return slot;
}

/** The items of a list from the module. */
export function items(list: string): string[] {
  return list.split("\0").slice(0, -1);
}

/** Names and values that come in turn, as pairs. */
export function pairs(list: readonly string[]): [string, string][] {
  return list.flatMap((name, index) => (index % 2 === 0 ? [[name, list[index + 1] ?? ""]] : []));
}

export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

function load(into: Slot, settings: Settings): void {
  loaded = undefined;
  into.load(settings.scheme, settings.tolerance, settings.header, settings.endpointId);
  for (const secret of settings.secrets) {
    if (typeof secret === "string") into.add_secret(secret);
    else into.add_raw_key(secret);
  }
  loaded = settings;
}
