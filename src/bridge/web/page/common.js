// What every view uses. Everything that comes from the box is put into the page as text, never as markup.

export const SILENCE = { status: "error", is_silence: true, error: { message: "The box doesn't answer." } };
// A Pi that is indexing takes some seconds over a large file.
const PATIENCE_MS = 150_000;

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const entry = (text, note, ...buttons) =>
  make("li", {}, make("span", {}, text, make("small", {}, note)), buttons.some(Boolean) && make("div", { className: "row" }, ...buttons));
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

// The work is not started again while it runs, so a double tap does it once.
export function once(work) {
  let isRunning = false;
  return async (event) => {
    event?.preventDefault?.();
    if (isRunning) return;
    isRunning = true;
    try {
      await work(event);
    } finally {
      isRunning = false;
    }
  };
}

export const button = (label, work, properties) => make("button", { type: "button", className: "quiet", onclick: once(work), ...properties }, label);

// Draws a part anew only if its data has changed, and leaves the keyboard's focus where it was.
const drawn = new WeakMap();
export function draw(part, data, children) {
  if (drawn.get(part) === JSON.stringify(data)) return;
  drawn.set(part, JSON.stringify(data));
  const controls = () => [...part.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement);
  part.replaceChildren(...children().filter(Boolean));
  controls()[focused]?.focus();
}

export const drawList = (id, items, row, none) => draw($(id), items, () => (items.length ? items.map(row) : [entry(none)]));

export function age(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return count(Math.floor(seconds / size), unit);
}

export function tell(note, text, isBad) {
  note.textContent = text;
  note.classList.toggle("bad", Boolean(isBad));
}

// Shows a reply's error, or else `done`. Returns whether it went well.
export function report(note, reply, done) {
  tell(note, reply.error?.message ?? done ?? reply.message, reply.error);
  return !reply.error;
}

export async function call(method, path, query, body, signal = AbortSignal.timeout(PATIENCE_MS)) {
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body, signal, headers: { "X-Piwit": "1" } });
    if (response.status === 401) dispatchEvent(new Event("loggedout"));
    return await response.json();
  } catch {
    return SILENCE;
  }
}

export const post = (path, value, query = {}) => call("POST", path, query, JSON.stringify(value));

// The browser's Back closes a dialog, and not the view behind it.
export function openDialog(dialog) {
  if (dialog.open) return;
  history.pushState("dialog", "");
  dialog.onclose = () => history.state === "dialog" && history.back();
  dialog.showModal();
}

addEventListener("popstate", () => document.querySelector("dialog[open]")?.close());
