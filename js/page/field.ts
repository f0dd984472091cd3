import { encode } from "../src/body.js";
import { countBytes, find } from "./dom.js";

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/**
 * A text box or a file, read as exact bytes. A text box turns CRLF into LF, which breaks signatures, so this
 * keeps what was pasted until it is edited, and after that writes the line breaks that its menu shows.
 */
export class BytesField {
  readonly #box: HTMLTextAreaElement;
  readonly #endings: HTMLSelectElement;
  readonly #root: HTMLElement;
  #pasted: string | undefined;
  #file: { name: string; bytes: Uint8Array | undefined } | undefined;

  constructor(root: HTMLElement, onChange: () => void) {
    this.#root = root;
    this.#box = find<HTMLTextAreaElement>("textarea", root);
    this.#endings = find<HTMLSelectElement>(".endings", root);
    this.#box.addEventListener("paste", (event) =>
      this.#notePaste(event.clipboardData?.getData("text") ?? ""),
    );
    this.#box.addEventListener("input", () => this.#noteEdit());

    const picker = find("[type=file]", root);
    find(".pick", root).addEventListener("click", () => picker.click());
    picker.addEventListener("change", async () => {
      const file = picker.files?.[0];
      if (!file) return;
      const buffer = file.size > MAX_FILE_BYTES ? undefined : await file.arrayBuffer().catch(() => undefined);
      picker.value = "";
      this.#file = { name: file.name, bytes: buffer && new Uint8Array(buffer) };
      this.#showFile(`${file.name} · ${countBytes(file.size)}`);
      onChange();
    });
    find(".remove", root).addEventListener("click", () => {
      this.set(this.#box.value);
      this.#box.focus();
      onChange();
    });
  }

  get fileName(): string | undefined {
    return this.#file?.name;
  }

  bytes(): Uint8Array {
    if (this.#file) {
      if (!this.#file.bytes)
        throw new TypeError("The file could not be read, or is over 16 MiB. Use sealpost verify.");
      return this.#file.bytes;
    }
    const { value } = this.#box;
    if (this.#endings.value === "pasted") return encode(this.#pasted ?? value);
    return encode(this.#endings.value === "crlf" ? value.replaceAll("\n", "\r\n") : value);
  }

  set(text: string): void {
    this.#file = undefined;
    this.#showFile("");
    this.#box.value = text;
    this.#noteEdit();
  }

  #notePaste(text: string): void {
    const replacesAll = this.#box.selectionEnd - this.#box.selectionStart === this.#box.value.length;
    if (!replacesAll) return;
    this.#pasted = text;
    const isAllCrlf = !/[\r\n]/.test(text.replaceAll("\r\n", ""));
    this.#endings.value = !text.includes("\r") ? "lf" : isAllCrlf ? "crlf" : "pasted";
  }

  #noteEdit(): void {
    const isAsPasted = this.#pasted?.replace(/\r\n?/g, "\n") === this.#box.value;
    if (!isAsPasted && this.#endings.value === "pasted") this.#endings.value = "lf";
  }

  #showFile(label: string): void {
    find(".file-name", this.#root).textContent = label;
    find(".file", this.#root).hidden = !label;
    this.#box.hidden = this.#endings.hidden = Boolean(label);
  }
}
