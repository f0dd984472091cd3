// Live updates and small conveniences. Every page works without this file.

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5000;

/** @type {WeakMap<Element, string>} What each live part was when the server sent it. */
const rendered = new WeakMap();

for (const part of document.querySelectorAll("[data-live]")) rendered.set(part, part.outerHTML);
showScripted();
void follow();

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.matches("[data-copy]")) void copy(target);
  if (!target.closest("[data-menu]")) openMenu()?.removeAttribute("open");
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("find")?.focus();
  } else if (event.key === "Escape") {
    openMenu()?.querySelector("summary")?.focus();
    openMenu()?.removeAttribute("open");
  }
});

document
  .querySelector("[data-menu]")
  ?.addEventListener("toggle", () => openMenu()?.querySelector("input")?.focus());

// A second press would do the thing twice, and lose the secret that the first one made.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

// The Back button can bring a page back as it was left.
addEventListener("pagehide", () => {
  for (const form of document.forms) form.ariaBusy = null;
  document.getElementById("notice")?.remove();
});

// On a phone the sections are a row that scrolls.
const section = document.querySelector(".sidebar [aria-current]");
section?.closest("nav")?.scrollBy(section.getBoundingClientRect().left - innerWidth / 3, 0);

/**
 * Keeps the live parts of the page up to date for as long as one is unsettled.
 * @returns {Promise<void>}
 */
async function follow() {
  let pause = FIRST_PAUSE_MS;
  while (document.querySelector("[data-unsettled]")) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = Math.min(pause * 1.1, LONGEST_PAUSE_MS);
    if (document.hidden) continue;
    const options = { headers: { "sealpost-refresh": "1" } };
    const response = await fetch(location.href, options).catch(() => undefined);
    if (!response || response.status >= 500) continue;
    if (!response.ok || response.redirected) return;
    update(new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html"));
  }
}

/**
 * Leaves alone a part that has not changed, or whose text is selected.
 * @param {Document} fresh
 * @returns {void}
 */
function update(fresh) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const [next, selection] = [fresh.getElementById(part.id), getSelection()];
    const isSelected = selection?.type === "Range" && selection.containsNode(part, true);
    if (!next || next.outerHTML === rendered.get(part) || isSelected) continue;
    const controls = () =>
      [...part.querySelectorAll("a, button, pre")].filter((it) => it instanceof HTMLElement);
    const focused = controls().findIndex((control) => control === document.activeElement);
    const scrolled = controls().map((control) => control.scrollTop);
    rendered.set(part, next.outerHTML);
    part.toggleAttribute("data-unsettled", next.hasAttribute("data-unsettled"));
    for (const fallback of next.querySelectorAll("noscript")) fallback.remove();
    part.replaceChildren(...next.childNodes);
    showScripted();
    controls().forEach((control, at) => (control.scrollTop = scrolled[at] ?? 0));
    controls()[focused]?.focus({ preventScroll: true });
  }
}

/**
 * Copies the text before a button. A page that is not secure has no clipboard, and selects it instead.
 * @param {Element} button
 * @returns {Promise<void>}
 */
async function copy(button) {
  const value = button.previousElementSibling;
  if (!value) return;
  try {
    await navigator.clipboard.writeText(value.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection()?.selectAllChildren(value);
  }
}

/** @returns {Element | null} */
function openMenu() {
  return document.querySelector("[data-menu][open]");
}

/** @returns {void} */
function showScripted() {
  for (const element of document.querySelectorAll("[data-scripted]")) element.removeAttribute("hidden");
}
