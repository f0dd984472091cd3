import { kindOf, wrongType } from "./errors.js";

/** Picks a fixed list of headers out of whatever holds a request's headers. */
export class HeaderPicker {
  readonly #names: readonly string[];
  readonly #places = new Map<string, number>();
  /** One bit for each name's length, modulo 32. Most keys are passed over by that alone. */
  #lengths = 0;

  /** @param names In lower case. */
  constructor(names: readonly string[]) {
    this.#names = names;
    for (const name of names) {
      // As a property key a string is interned, and then compares with an object's keys at no cost.
      for (const interned in { [name]: 0 }) this.#places.set(interned, names.indexOf(name));
      this.#lengths |= 1 << name.length;
    }
  }

  /** The values, in the order of the names. An absent header is empty. */
  pick(headers: unknown): string[] {
    if (typeof headers !== "object" || headers === null) throw notHeaders(headers);
    const source = headers as Record<string, unknown>;
    if (typeof source.then === "function" || Array.isArray(headers)) throw notHeaders(headers);
    if (typeof source.headers === "object" && source.headers !== null) throw notHeaders(headers);
    if (typeof source.get !== "function") return this.#scan(source);
    if (kindOf(headers) === "Map") return this.#scan(Object.fromEntries(headers as Map<string, unknown>));
    return this.#names.map((name) => textOf((headers as Headers).get(name)));
  }

  #scan(source: Record<string, unknown>): string[] {
    const values = this.#names.map(() => "");
    for (const key in source) {
      if ((this.#lengths & (1 << key.length)) === 0) continue;
      const place = this.#places.get(key) ?? this.#places.get(key.toLowerCase());
      if (place !== undefined && values[place] === "") values[place] = textOf(source[key]);
    }
    return values;
  }
}

function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (value === undefined || value === null) return "";
  if (typeof value === "number") return String(value);
  if (Array.isArray(value)) return value.join(", ");
  throw wrongType("A header's value", "a string", value);
}

function notHeaders(value: unknown): TypeError {
  return wrongType(
    "The headers",
    "Headers, a Map or an object of names and values",
    value,
    "Pass request.headers.",
  );
}
