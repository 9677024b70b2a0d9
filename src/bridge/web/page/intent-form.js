// The forms for a routine and for one of the owner's intents.

import { changes, remover, saveEntry } from "./catalogue.js";
import { button, commas, lines, make, post } from "./common.js";
import { area, input, isTicked, number, openSheet, select, showFields, text, tick, trial } from "./sheet.js";

const SLOT_TYPES = {
  integer: "A whole number", number: "Any number", duration: "A duration", time: "A time of day", date: "A date",
  list: "One of a list", boolean: "On or off", text: "Any words", area: "A room",
};
const NAME = { required: true, maxLength: 64, pattern: "[\\p{L}\\p{N}_. \\-]+", title: "Letters, digits and spaces", autocapitalize: "words" };
const NUMBER = { type: "number", step: "any" };

// Tells what each sentence would do, and does none of it. `field` is the one that has the sentences.
export async function rehearse(sentences, field) {
  const replies = [];
  for (const text of sentences) replies.push(await post("try", { text }));
  const message = replies.map((reply) => reply.speech ?? reply.error.message).join(" ");
  return replies.every((reply) => reply.status === "ok") ? { status: "ok", speech: message } : { error: { field, message } };
}

// Only what is changed in the form is written.
function openForm({ section, name, title, filledIn, buttons = [], ...sheet }) {
  let opened;
  const subject = () => ({ section, key: name ?? text("name"), is_new: !name, had_entry: Boolean(name) });
  openSheet({
    ...sheet,
    title: name ?? title,
    key: `${section} ${name ?? ""}`,
    read: () => {
      opened = name && filledIn();
    },
    submit: ["Save", () => saveEntry({ ...subject(), changes: changes(opened, filledIn()) }, subject().key)],
    buttons: [...buttons, name && remover(subject(), name)],
  });
}

export const editRoutine = (name, routine = {}) => openForm({
  section: "routines",
  name,
  title: "Add a routine",
  fields: [
    !name && input("name", "Name", "", { ...NAME, placeholder: "Good night" }),
    area("steps", "What it does", routine.steps, { required: true, hint: "One command a line, as you would say it." }),
    area("phrases", "Other ways to ask for it", routine.phrases, { rows: 2, hint: "One a line. Its name always works." }),
    input("reply", "Reply", routine.reply, { placeholder: "Sleep well." }),
    tick("confirm", "Ask first", routine.confirm),
  ],
  filledIn: () => ({ phrases: lines(text("phrases")), steps: lines(text("steps")), reply: text("reply"), confirm: isTicked("confirm") }),
  buttons: [trial("Try the steps", () => rehearse(lines(text("steps")), "steps"))],
});

function slotFields(at, name, slot = {}) {
  // A table of synonyms can only be edited as text.
  const hasPlainValues = !slot.values || Array.isArray(slot.values);
  return make("fieldset", { className: name ? "" : "added" }, make("legend", {}, name || "A value"),
    input(`slot${at}`, "Its name", name, { required: true, readOnly: Boolean(name), pattern: "[a-z][a-z0-9_]*", title: "Small letters, digits and _" }),
    select(`type${at}`, "What it is", slot.type ?? (name ? "text" : "integer"), SLOT_TYPES),
    input(`unit${at}`, "Unit", slot.unit),
    input(`min${at}`, "At least", slot.min, { ...NUMBER, value: name ? (slot.min ?? "") : 0, hint: "A smaller number is refused." }),
    input(`max${at}`, "At most", slot.max, { ...NUMBER, required: !name, hint: "A larger number is refused." }),
    input(`default${at}`, "If none is said", slot.default, NUMBER),
    hasPlainValues && input(`values${at}`, "The list, with commas", slot.values?.join(", "), { required: true }),
    tick(`required${at}`, "Ask for it if it is missing", slot.required),
    tick(`removed${at}`, "Remove this value"));
}

export function editIntent(name, intent = {}) {
  const slots = make("div", {}, ...Object.entries(intent.slots ?? {}).map(([name, slot], at) => slotFields(at, name, slot)));
  const each = () => [...slots.children].map((_, at) => at);
  function fit() {
    for (const at of each()) {
      const isKept = !isTicked(`removed${at}`);
      showFields({ [`slot${at}`]: isKept || !slots.children[at].matches(".added"), [`type${at}`]: isKept });
      const isNumber = ["integer", "number"].includes(text(`type${at}`));
      showFields({ ...Object.fromEntries(["unit", "min", "max", "default"].map((key) => [key + at, isNumber])), [`values${at}`]: text(`type${at}`) === "list" });
    }
  }
  function addSlot() {
    slots.append(slotFields(slots.children.length, ""));
    fit();
  }
  const slot = (at) => (isTicked(`removed${at}`) ? null : {
    type: text(`type${at}`), unit: text(`unit${at}`), required: isTicked(`required${at}`), values: commas(text(`values${at}`)),
    ...Object.fromEntries(["min", "max", "default"].map((key) => [key, number(key + at)])),
  });
  openForm({
    section: "intents",
    name,
    title: "Add an intent",
    fields: [
      !name && input("name", "Name", "", { ...NAME, placeholder: "Feed fish" }),
      input("description", "What it does", intent.description, { placeholder: "Feed the fish" }),
      area("examples", "Ways to ask for it", intent.examples, { hint: "Three or more, one a line. Mark a value so: give the fish [5 grams](grams)" }),
      slots,
      button("Add a value", addSlot, { id: "add-value" }),
      input("topic", "Topic to send to", intent.topic, { hint: "Without one, it is only published as an event." }),
      input("payload", "Message", intent.payload, { hint: "By default its values, as JSON. {{ grams }} stands for a value." }),
      input("state_topic", "Topic to read", intent.state_topic, { hint: "For a question. Its last message is {{ value }} in the reply." }),
      input("reply", "Reply", intent.reply),
      tick("confirm", "Ask first", intent.confirm),
    ],
    fit,
    grow: (names) => {
      while (names.some((name) => Number(name.match(/\d+$/)?.[0]) >= slots.children.length)) addSlot();
    },
    filledIn: () => ({
      ...Object.fromEntries(["description", "topic", "payload", "reply", "state_topic"].map((key) => [key, text(key)])),
      examples: lines(text("examples")),
      confirm: isTicked("confirm"),
      slots: Object.fromEntries(each().map((at) => [text(`slot${at}`), slot(at)]).filter(([name]) => name)),
    }),
  });
}
