// What every view uses. Everything that comes from the box is put into the page as text, never as markup.

export const SILENCE = { status: "error", is_silence: true, error: { message: "The box doesn't answer." } };
// A Pi that is indexing takes some seconds over a large file.
const PATIENCE_MS = 150_000;
// A second tap this soon and this near is the rest of a double tap.
const DOUBLE_TAP_MS = 500;
const FINGER_PIXELS = 48;
// How long a button that has come up by itself stays dead. Nobody reads a question sooner.
const SETTLING_MS = 600;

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
export const commas = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
// Without the system's numbers for its errors, which tell an owner nothing.
export const plain = (message) => message.replace(/ \(os error \d+\)/g, "");

// The work is not started again while it runs.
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

// For a button that may come up under a finger which is on its way down.
export function settling(element) {
  element.disabled = true;
  setTimeout(() => {
    element.disabled = false;
  }, SETTLING_MS);
  return element;
}

// Whatever has taken the first one's place, the second tap of a double tap does nothing.
let lastTap;
addEventListener("click", (event) => {
  const isTap = event.detail > 0 && event.target.closest("button, a, summary");
  if (!isTap) return;
  const isNear = lastTap && Math.hypot(event.clientX - lastTap.clientX, event.clientY - lastTap.clientY) < FINGER_PIXELS;
  if (isNear && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS) {
    event.preventDefault();
    event.stopPropagation();
  }
  lastTap = event;
}, true);

// Has a part show one element for each item. One whose item has not changed stays as it is, with
// its focus and whatever is being typed or dragged in it.
const drawn = new WeakMap();
export function drawEach(part, items, row) {
  const controls = () => [...part.querySelectorAll("a, button, input")];
  const [focused, old] = [controls().indexOf(document.activeElement), Map.groupBy(part.children, (child) => drawn.get(child))];
  const rows = items.map((item) => {
    const key = JSON.stringify(item);
    const element = old.get(key)?.shift() ?? row(item);
    drawn.set(element, key);
    return element;
  });
  for (const gone of [...old.values()].flat()) gone.remove();
  for (const [at, element] of rows.entries()) if (part.children[at] !== element) part.insertBefore(element, part.children[at] ?? null);
  if (focused >= 0 && !part.contains(document.activeElement)) controls()[focused]?.focus({ preventScroll: true });
}

export const drawList = (id, items, row, none) => (items.length || !none ? drawEach($(id), items, row) : drawEach($(id), [none], (text) => entry(text)));

export function age(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return count(Math.floor(seconds / size), unit);
}

export function tell(note, text, isBad) {
  note.textContent = text;
  note.classList.toggle("bad", Boolean(isBad));
}

export async function call(method, path, query, body, signal = AbortSignal.timeout(PATIENCE_MS)) {
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body, signal, headers: { "X-Piwit": "1" } });
    if (response.status === 401) dispatchEvent(new Event("loggedout"));
    const reply = await response.json();
    if (reply.error) reply.error.message = plain(reply.error.message);
    return reply;
  } catch {
    return SILENCE;
  }
}

export const post = (path, value, query = {}) => call("POST", path, query, JSON.stringify(value));
export const pause = (ms) => new Promise((done) => setTimeout(done, ms));
// Has the view that is shown ask the box again.
export const refresh = () => dispatchEvent(new Event("refresh"));

// The browser's Back closes a dialog, and not the view behind it.
export function openDialog(dialog) {
  if (dialog.open) return;
  history.pushState("dialog", "");
  dialog.onclose = () => history.state === "dialog" && history.back();
  dialog.showModal();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

addEventListener("popstate", closeDialogs);
// A reload has closed the dialog that this entry of the history stood for.
if (history.state === "dialog") history.replaceState(null, "");
