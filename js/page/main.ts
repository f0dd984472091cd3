// Wires the form to the result. Every change is answered at once, and nothing is stored or sent.
import { encode } from "../src/body.js";
import { type Scheme, Webhook } from "../src/index.js";
import { showBytes } from "./bytes.js";
import { countBytes, find, span } from "./dom.js";
import { BytesField } from "./field.js";
import { type Endpoint, type Outcome, signOutcome, verifyOutcome } from "./outcome.js";
import { readSaved } from "./saved.js";

const body = new BytesField(find("#body-field"), update);
const request = new BytesField(find("#request-field"), update);

find("#id").value = `msg_${randomHex(10)}`;
document.addEventListener("input", update);
find("#form").addEventListener("submit", (event) => event.preventDefault());
find("#example").addEventListener("click", loadExample);
find("#reveal").addEventListener("click", toggleSecret);
for (const button of document.querySelectorAll<HTMLElement>("[data-copies]")) {
  button.addEventListener("click", () => void copy(button));
}
update();

function update(): void {
  const view = currentView();
  const scheme = find("#scheme").value;
  const state = [scheme, view, view === "sign" ? "" : "verify"];
  for (const element of document.querySelectorAll<HTMLElement>("[data-when]")) {
    element.hidden = !element.dataset.when?.split(" ").some((word) => state.includes(word));
  }
  find("#secret").placeholder = scheme === "standard" ? "whsec_…" : "";
  try {
    show(decide(view));
  } catch (error) {
    show({ tone: "warn", title: "Check the input", hint: (error as Error).message });
  }
}

/** `sign`, or for verifying `parts` or `whole`. */
function currentView(): string {
  return find("[name=task]:checked").value === "sign" ? "sign" : find("[name=shape]:checked").value;
}

function decide(view: string): Outcome {
  const endpoint = readEndpoint();
  if (view === "sign") {
    if (!endpoint.secret)
      return { tone: "idle", title: "Nothing to sign yet", hint: "Enter a secret and a body." };
    const [url = "", id = "", timestamp = ""] = ["#url", "#id", "#timestamp"].map((at) =>
      find(at).value.trim(),
    );
    const draft = { url: url || find("#url").placeholder, id, timestamp };
    return signOutcome(endpoint, { ...draft, body: body.bytes(), fileName: body.fileName });
  }
  const message =
    view === "whole"
      ? readSaved(request.bytes(), true)
      : { ...readSaved(encode(find("#headers").value), false), body: body.bytes() };
  if (endpoint.secret && message.headers.size > 0) return verifyOutcome(endpoint, message);
  return {
    tone: "idle",
    title: "Nothing to verify yet",
    hint: "Enter the secret and the message, or load an example.",
  };
}

function readEndpoint(): Endpoint {
  const scheme = find("#scheme").value as Scheme;
  const optional = (selector: string, only: Scheme): string | undefined =>
    (scheme === only && find(selector).value.trim()) || undefined;
  return {
    secret: find("#secret").value,
    options: {
      scheme,
      header: optional("#header", "timestamped"),
      endpointId: optional("#endpoint", "standard"),
      format: scheme === "standard" && find("#raw").checked ? "raw" : undefined,
    },
  };
}

function show({ tone, title, hint, code, signed, sent, curl }: Outcome): void {
  find("#verdict").dataset.tone = tone;
  for (const [id, text = ""] of Object.entries({ title, hint, code, sent, curl })) {
    // Screen readers announce the verdict each time it is written, even unchanged.
    if (find(`#${id}`).textContent !== text) find(`#${id}`).textContent = text;
  }
  find("#sent-card").hidden = find("#curl-card").hidden = !sent;
  find("#signed-card").hidden = !signed;
  if (!signed) return;
  const prefix = encode(signed.prefix);
  find("#signed").replaceChildren(span("prefix", ...showBytes(prefix)), ...showBytes(signed.body));
  find("#size").textContent = countBytes(prefix.length + signed.body.length);
  find("#signed-note").textContent = signed.isHashed ? "Ed25519 signs the SHA-256 hash of these bytes." : "";
}

function loadExample(): void {
  const random = btoa(randomHex(16));
  find("#secret").value = find("#scheme").value === "discord" ? `whsk_${random}` : `whsec_${random}`;
  const text = '{"type":"invoice.paid","data":{"id":"in_1042","amount":4900}}';
  const { secret, options } = readEndpoint();
  body.set(text);
  try {
    const headers = new Webhook(secret, options).headers(`msg_${randomHex(10)}`, new Date(), text);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
    find("#headers").value = lines.join("\n");
    request.set(["POST /webhooks HTTP/1.1", "content-type: application/json", ...lines, "", text].join("\n"));
  } catch (error) {
    return show({ tone: "warn", title: "Check the input", hint: (error as Error).message });
  }
  update();
}

function toggleSecret(): void {
  const secret = find("#secret");
  secret.type = secret.type === "password" ? "text" : "password";
  find("#reveal").textContent = secret.type === "password" ? "Show" : "Hide";
}

async function copy(button: HTMLElement): Promise<void> {
  // With no timestamp given, what is copied is signed now and not when the form last changed.
  update();
  const source = find(`#${button.dataset.copies}`);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page on plain HTTP.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function randomHex(bytes: number): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}
