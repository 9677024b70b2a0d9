// The one dialog in which every form is shown. It marks the field that is at fault, and keeps what was typed.

import { conclude, perform, trouble } from "./actions.js";
import { $, button, lines, make, once, openDialog, tell } from "./common.js";

const [form, note] = [$("sheet-form"), $("sheet-note")];
const closeSheet = () => $("sheet").close();
const controls = () => [...form.elements].filter((it) => it.name);
const content = (it) => (["checkbox", "radio"].includes(it.type) ? it.checked : it.value);

export const forgetDraft = () => sessionStorage.removeItem(form.dataset.draft);
export const control = (name) => form.elements.namedItem(name);
export const isShown = (name) => Boolean(control(name)) && !control(name).closest("[hidden]");
// A field that is hidden counts as empty.
export const text = (name) => (isShown(name) ? control(name).value.trim() : "");
export const number = (name) => (text(name) === "" ? "" : Number(text(name)));
export const isTicked = (name) => isShown(name) && control(name).checked;

// Takes each field's name, and whether it is to be shown.
export function showFields(shown) {
  for (const [name, isWanted] of Object.entries(shown)) {
    if (control(name)) control(name).disabled = control(name).closest("label").hidden = !isWanted;
  }
}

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

function clearNote() {
  tell(note, "");
  for (const it of controls()) it.ariaInvalid = null;
}

// The field that the box names or, failing that, the one whose words its message quotes.
function fieldAtFault({ field, message }) {
  const quoted = (it) => Math.max(0, ...lines(it.value).filter((line) => line.length > 1 && message.includes(line)).map((line) => line.length));
  const typed = controls().filter((it) => it.matches("textarea, input[type=text], input:not([type])") && !it.disabled && quoted(it));
  return isShown(field) ? control(field) : typed.sort((a, b) => quoted(b) - quoted(a))[0];
}

// Shows a reply under the form, or what is wrong. Returns whether it went well.
export function report(reply, done) {
  clearNote();
  const message = trouble(reply);
  tell(note, message ?? done ?? reply.speech ?? reply.message ?? "", message);
  const field = message && !reply.is_silence && fieldAtFault({ ...reply.error, message });
  if (field) {
    field.ariaInvalid = "true";
    field.focus();
    field.scrollIntoView({ block: "center" });
  }
  return !message && reply.status !== "declined";
}

// A button that tries the form out, and leaves it open.
export const trial = (label, send, properties) => button(label, async () => {
  if (!form.reportValidity()) return;
  tell(note, "Trying…");
  report(await perform(send));
}, properties);

// Does what the form is for. If that works, the form is over, and `done` is announced.
export async function finish(send, done) {
  const { draft } = form.dataset;
  tell(note, "One moment…");
  const reply = await perform(send);
  const isStillOpen = $("sheet").open && form.dataset.draft === draft;
  if (isStillOpen && !report(reply, "")) return;
  if (reply.status === "ok") sessionStorage.removeItem(draft);
  if (isStillOpen) closeSheet();
  conclude(reply, done);
}

// `submit` is the main button's label and its work. `fit` adapts the form to its own values, and
// `grow` adds the fields that a draft with these names needs. `read` gets the form as it is opened.
export function openSheet({ title, key = title, fields, submit: [label, work], buttons = [], fit, grow, read }) {
  const draft = `draft ${key}`;
  form.dataset.draft = draft;
  $("sheet-title").textContent = title;
  $("fields").replaceChildren(...fields.filter(Boolean));
  $("actions").replaceChildren(make("button", { type: "submit" }, label), ...buttons.filter(Boolean));
  form.onsubmit = once(work);
  clearNote();
  fit?.();
  read?.();
  keepDraft(draft, fit, grow);
  openDialog($("sheet"));
  $("fields").querySelector("input, select, textarea")?.focus();
}

// What differs from the form as it was opened outlasts Back and a reload, but for passwords.
function keepDraft(draft, fit, grow) {
  const opened = new Map(controls().map((it) => [it.name, content(it)]));
  const put = (values) => {
    for (const [name, value] of values) if (control(name)) control(name)[typeof value === "boolean" ? "checked" : "value"] = value;
    fit?.();
  };
  form.oninput = () => {
    clearNote();
    fit?.();
    const typed = controls().filter((it) => it.type !== "password" && content(it) !== opened.get(it.name));
    sessionStorage.setItem(draft, JSON.stringify(typed.map((it) => [it.name, content(it)])));
  };
  const typed = JSON.parse(sessionStorage.getItem(draft)) ?? [];
  if (!typed.length) return;
  grow?.(typed.map(([name]) => name));
  put(typed);
  const startAfresh = () => {
    sessionStorage.removeItem(draft);
    for (const added of form.querySelectorAll(".added")) added.remove();
    put(opened);
    banner.remove();
  };
  const banner = make("p", { className: "banner row" }, make("span", {}, "This is what you had typed."), button("Start afresh", startAfresh));
  $("fields").prepend(banner);
}

$("sheet-close").onclick = closeSheet;
