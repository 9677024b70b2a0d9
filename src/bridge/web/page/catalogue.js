// The devices and intents files: changed an entry at a time by the forms, or edited as text.

import { $, call, once, post, report, tell } from "./common.js";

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

// The box asks first if something stored would stop working.
async function withConsent(send) {
  const reply = await send({});
  if (!reply.question) return reply;
  return confirm(reply.question) ? send({ anyway: true }) : { status: "error", error: { message: "Nothing has changed." } };
}

// `edit` has `changes`, and `is_new` or `removes` if that is so.
export const saveEntry = (section, key, edit) => withConsent((consent) => post("entry", { section, key, ...edit }, consent));

// Adds the text editor to a view. Returns what loads it, unless it holds an edit.
export function editor(which, onSave) {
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
    if (reply.error) return report(note, reply);
    if (area.value !== before) return;
    if (reply.text !== before) area.value = reply.text;
    [saved, revision] = [area.value, reply.revision];
    number();
  }

  save.onclick = once(async () => {
    const text = area.value;
    const reply = await withConsent((consent) => call("PUT", "catalogue", { which, revision, ...consent }, text));
    if (reply.error) {
      tell(note, reply.is_silence ? `${reply.error.message} Save again when it is back.` : `Not saved. ${reply.error.message}`, true);
      const line = reply.error.message.match(/, line (\d+):/)?.[1];
      return line && selectLine(Number(line));
    }
    [saved, revision] = [text, reply.revision];
    tell(note, isEdited() ? "" : "Saved. It takes effect in a few seconds.");
    onSave();
  });
  reload.onclick = () => {
    if (isEdited() && !confirm("Drop your changes?")) return;
    tell(note, "");
    load();
  };
  area.oninput = () => {
    number();
    if (!note.classList.contains("bad")) tell(note, "");
  };
  area.onscroll = () => {
    numbers.scrollTop = area.scrollTop;
  };
  const refresh = () => view.open && !isEdited() && load();
  view.ontoggle = refresh;
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  return refresh;
}
