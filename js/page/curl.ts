// A curl command for any POSIX shell that sends exactly the given bytes.

/** Above this a body may not fit in one argument; printf is built into the shell and has no such limit. */
const MAX_ARGUMENT_BYTES = 32 * 1024;

export function curlCommand(url: string, headers: string[], body: Uint8Array, fileName?: string): string {
  const text = plainText(body);
  const type = `content-type: ${isJson(body) ? "application/json" : "application/octet-stream"}`;
  const lines = [
    `curl --globoff --url ${quote(url)}`,
    ...[type, ...headers].map((line) => `-H ${quote(line)}`),
  ];
  if (fileName !== undefined) {
    lines.push(`--data-binary ${quote(`@./${fileName}`)}`);
  } else if (text !== undefined) {
    lines.push(`--data-raw ${quote(text)}`);
  } else {
    lines[0] = `printf '${Array.from(body, printfEscape).join("")}' |\n${lines[0]}`;
    lines.push("--data-binary @-");
  }
  return lines.join(" \\\n  ");
}

function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The body as text, if it would come through a clipboard and a terminal unchanged. */
function plainText(body: Uint8Array): string | undefined {
  if (body.length > MAX_ARGUMENT_BYTES) return undefined;
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(body);
  return /[\p{C}\u{FFFD}]/u.test(text.replaceAll("\n", "")) ? undefined : text;
}

function printfEscape(byte: number, index: number): string {
  const character = String.fromCharCode(byte);
  const isPlain =
    byte >= 0x20 && byte < 0x7f && !"'%\\".includes(character) && !(index === 0 && character === "-");
  return isPlain ? character : `\\${byte.toString(8).padStart(3, "0")}`;
}

function isJson(body: Uint8Array): boolean {
  try {
    JSON.parse(new TextDecoder().decode(body));
    return true;
  } catch {
    return false;
  }
}
