// The devices and intents files: changed an entry at a time by the forms, or edited as text.

import { agree, conclude, perform } from "./actions.js";
import { $, button, call, once, post, tell } from "./common.js";
import { finish } from "./sheet.js";

const isEmpty = (value) => value === "" || value === false || value === undefined || value?.length === 0;

// The differences between two entries, as paths and values. A null removes a key.
export function changes(before, after, path = []) {
  return Object.entries(after).flatMap(([key, value]) => {
    const isTable = value && typeof value === "object" && !Array.isArray(value);
    if (isTable) return changes(before?.[key], value, [...path, key]);
    const [old, now] = [before?.[key], value].map((it) => (isEmpty(it) ? null : it));
    return JSON.stringify(old) === JSON.stringify(now) ? [] : [[[...path, key], now]];
  });
}

// `edit` has the entry's `section` and `key`, and its `changes`.
export const saveEntry = (edit, name) => finish((query) => post("entry", edit, query), `Saved ${name}.`);
export const remover = (edit, name) => button("Remove", () => finish((query) => post("entry", { ...edit, removes: true }, query), `Removed ${name}.`), { className: "quiet remove" });

// Adds the text editor to a view. Returns what loads it, unless it holds an edit.
export function editor(which) {
  const view = $("editor").content.firstElementChild.cloneNode(true);
  $(`${which}-view`).append(view);
  const [numbers, area, note, save, reload] = ["pre", "textarea", ".note", ".save", ".reload"].map((part) => view.querySelector(part));
  let saved = "", revision;
  const isEdited = () => area.value !== saved;

  function number() {
    numbers.textContent = area.value.split("\n").map((_, at) => at + 1).join("\n");
  }

  function selectLine(line) {
    const all = area.value.split("\n");
    const start = all.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    area.focus();
    area.setSelectionRange(start, start + (all[line - 1]?.length ?? 0));
    area.scrollTop = (area.scrollHeight * (line - 1)) / all.length - area.clientHeight / 2;
  }

  async function load() {
    const before = area.value;
    const reply = await call("GET", "catalogue", { which });
    area.disabled = save.disabled = Boolean(reply.error) && !revision;
    if (reply.error) return tell(note, reply.error.message, true);
    if (area.value !== before) return;
    if (reply.text !== before) area.value = reply.text;
    [saved, revision] = [area.value, reply.revision];
    number();
  }

  save.onclick = once(async () => {
    const text = area.value;
    const reply = await perform((query) => call("PUT", "catalogue", { which, revision, ...query }, text));
    if (reply.status === "declined") return;
    if (reply.error) {
      tell(note, reply.is_silence ? `${reply.error.message} Save again when it is back.` : `Not saved. ${reply.error.message}`, true);
      const line = reply.error.message.match(/, line (\d+):/)?.[1];
      return line && selectLine(Number(line));
    }
    [saved, revision] = [text, reply.revision];
    tell(note, "");
    conclude(reply, "Saved.");
  });
  reload.onclick = async () => {
    if (isEdited() && !(await agree("Drop your changes?"))) return;
    tell(note, "");
    load();
  };
  area.oninput = number;
  area.onscroll = () => {
    numbers.scrollTop = area.scrollTop;
  };
  const refresh = () => view.open && !isEdited() && load();
  view.ontoggle = refresh;
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  return refresh;
}
