// The one dialog in which every form is shown.

import { $, button, make, once, openDialog, tell } from "./common.js";

export const sheetNote = $("sheet-note");
export const closeSheet = () => $("sheet").close();
export const control = (name) => $("sheet-form").elements.namedItem(name);
export const text = (name) => control(name)?.value.trim() ?? "";
export const isTicked = (name) => Boolean(control(name)?.checked);

const labelled = (label, input, hint, ...more) => make("label", { className: "field" }, label, input, hint && make("small", {}, hint), ...more);

export function input(name, label, value, { hint, suggestions, ...properties } = {}) {
  // A field of one line would drop the line breaks.
  if (value?.includes?.("\n")) return area(name, label, [value], { hint });
  const element = make("input", { name, value: value ?? "", autocomplete: "off", autocapitalize: "off", ...properties });
  if (!suggestions) return labelled(label, element, hint);
  element.setAttribute("list", `${name}-suggestions`);
  const options = suggestions.map((value) => make("option", { value }));
  return labelled(label, element, hint, make("datalist", { id: `${name}-suggestions` }, ...options));
}

export const area = (name, label, lines, { hint, ...properties } = {}) =>
  labelled(label, make("textarea", { name, value: (lines ?? []).join("\n"), rows: 4, autocapitalize: "off", ...properties }), hint);

// `options` gives each value its label. A present value that it lacks is offered as it is.
export function select(name, label, value, options) {
  const all = Object.entries({ ...options, [value]: options[value] ?? value }).map(([key, label]) => make("option", { value: key, selected: key === value }, label));
  return labelled(label, make("select", { name }, ...all));
}

export const tick = (name, label, checked) =>
  make("label", { className: "tick" }, make("input", { name, type: "checkbox", checked: Boolean(checked) }), label);

// `save` is the label and the work of the main button. Other buttons may follow.
export function openSheet(title, fields, [label, save], ...others) {
  $("sheet-title").textContent = title;
  $("fields").replaceChildren(...fields.filter(Boolean));
  $("actions").replaceChildren(make("button", { type: "submit" }, label), ...others.filter(Boolean));
  $("sheet-form").onsubmit = once(save);
  $("sheet-form").oninput = () => tell(sheetNote, "");
  tell(sheetNote, "");
  openDialog($("sheet"));
  $("fields").querySelector("input, select, textarea")?.focus();
}

// Shows a reply to something said in the dialog, with a Yes if it asks for one. `ask` sends that.
export function showInSheet(reply, ask) {
  tell(sheetNote, reply.speech ?? reply.error.message, reply.status !== "ok" && !reply.confirmation);
  const answer = (word) => button(word, () => ask({ text: word, confirmation: reply.confirmation, session: reply.session }));
  if (reply.confirmation) sheetNote.append(make("span", { className: "row" }, answer("Yes"), answer("No")));
}

$("sheet-close").onclick = closeSheet;
