// Everything that comes from the box is put into the page as text, never as markup.

export const SILENCE = { status: "error", error: { message: "The box doesn't answer." } };
export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const entry = (text, note, ...more) => make("li", {}, make("span", {}, text, make("small", {}, note)), ...more);
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export function age(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return count(Math.floor(seconds / size), unit);
}

export function tell(note, text, isBad) {
  note.textContent = text;
  note.classList.toggle("bad", Boolean(isBad));
}

export async function call(method, path, query, body) {
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body, headers: { "X-Piwit": "1" } });
    if (response.status === 401) dispatchEvent(new Event("loggedout"));
    return await response.json();
  } catch {
    return SILENCE;
  }
}
