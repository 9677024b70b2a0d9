// Routines, schedules, the owner's intents and what was taught, with a box that tries a sentence.

import { changes, editor, saveEntry } from "./catalogue.js";
import { $, button, call, count, drawList, entry, joined, lines, make, once, post, report, tell } from "./common.js";
import { area, closeSheet, input, isTicked, openSheet, select, sheetNote, showInSheet, text, tick } from "./sheet.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const SLOT_TYPES = { integer: "A whole number", number: "Any number", duration: "A duration", time: "A time of day", list: "One of a list", boolean: "On or off", text: "Any words", area: "A room" };
const NAME = { required: true, maxLength: 64, pattern: "[\\p{L}\\p{N}_. \\-]+", title: "Letters, digits and spaces", autocapitalize: "words" };

const loadText = editor("intents", showIntents);

export async function showIntents() {
  const reply = await call("GET", "intents");
  loadText();
  if (reply.error) return;
  $("add-routine").hidden = $("add-intent").hidden = Boolean(reply.no_forms);
  const edit = (name, open) => button("Edit", open, { ariaLabel: `Edit ${name}` });
  const routine = ([name, it]) => entry(name, joined(it.phrases?.join(", "), count(it.steps?.length ?? 0, "step")), edit(name, () => editRoutine(name, it)));
  const intent = ([name, it]) => entry(name, it.description ?? it.examples?.[0], edit(name, () => editIntent(name, it)));
  const remove = (label, about, path, query) => button(label, async () => {
    report($("intents-note"), await call("DELETE", path, query), "");
    await showIntents();
  }, { ariaLabel: `${label}: ${about}` });
  drawList("routines", Object.entries(reply.routines), routine, reply.no_forms ?? "None yet. A routine is one phrase for several commands.");
  drawList("intents", Object.entries(reply.intents), intent, reply.no_forms ?? "None yet. An intent sends a message of your own, such as one that feeds the fish.");
  drawList("timers", reply.timers, (it) => entry(it.text, "", remove("Cancel", it.text, "timer", { number: it.number, instance: reply.instance })), "None.");
  const lesson = (it) => entry(it.said, it.meant ? `means “${it.meant}”` : "means nothing", remove("Forget", it.said, "taught", { said: it.said }));
  drawList("taught", reply.taught, lesson, "Nothing yet. When piwit gets a sentence wrong, choose Teach beside it.");
}

// Tells what each sentence would do, and does none of it.
async function tryOut(note, sentences) {
  tell(note, "…");
  const replies = [];
  for (const text of sentences) replies.push(await post("try", { text }));
  tell(note, replies.map((reply) => reply.speech ?? reply.error.message).join(" "), replies.some((reply) => reply.status !== "ok"));
}

async function finish(section, key, edit, done) {
  tell(sheetNote, "Checking it…");
  const reply = await saveEntry(section, key, edit);
  if (!report(sheetNote, reply, "")) return;
  closeSheet();
  tell($("intents-note"), done);
  showIntents();
}

// Only what is changed in the form is written.
function openForm(section, name, title, fields, filledIn, ...buttons) {
  const save = () => finish(section, name ?? text("name"), { is_new: !name, changes: changes(opened, filledIn()) }, `Saved ${name ?? text("name")}.`);
  openSheet(name ?? title, fields, ["Save", save], ...buttons, remover(section, name));
  const opened = name && filledIn();
}

const remover = (section, name) => name && button("Remove", () => confirm(`Remove ${name}?`) && finish(section, name, { removes: true }, `Removed ${name}.`));

function editRoutine(name, routine = {}) {
  const filledIn = () => ({ phrases: lines(text("phrases")), steps: lines(text("steps")), reply: text("reply"), confirm: isTicked("confirm") });
  openForm(
    "routines",
    name,
    "Add a routine",
    [
      !name && input("name", "Name", "", { ...NAME, placeholder: "Good night" }),
      area("steps", "What it does", routine.steps, { required: true, hint: "One command a line, as you would say it." }),
      area("phrases", "Other ways to ask for it", routine.phrases, { rows: 2, hint: "One a line. Its name always works." }),
      input("reply", "Reply", routine.reply, { placeholder: "Sleep well." }),
      tick("confirm", "Ask first", routine.confirm),
    ],
    filledIn,
    button("Try the steps", () => tryOut(sheetNote, lines(text("steps")))),
  );
}

function slotFields(at, name, slot = {}) {
  // A table of synonyms can only be edited as text.
  const hasPlainValues = !slot.values || Array.isArray(slot.values);
  return make("fieldset", {}, make("legend", {}, name || "A value"),
    input(`slot${at}`, "Its name", name, { readOnly: Boolean(name), pattern: "[a-z][a-z0-9_]*", title: "Small letters, digits and _" }),
    select(`type${at}`, "What it is", slot.type ?? (name ? "text" : "integer"), SLOT_TYPES),
    input(`unit${at}`, "Unit", slot.unit),
    hasPlainValues && input(`values${at}`, "The list, with commas", slot.values?.join(", ")),
    tick(`required${at}`, "Ask for it if it is missing", slot.required),
    name && tick(`removed${at}`, "Remove this value"));
}

function editIntent(name, intent = {}) {
  const slots = make("div", {}, ...Object.entries(intent.slots ?? {}).map(([name, slot], at) => slotFields(at, name, slot)));
  function slot(at) {
    const values = text(`values${at}`).split(",").map((value) => value.trim()).filter(Boolean);
    return isTicked(`removed${at}`) ? null : { type: text(`type${at}`), unit: text(`unit${at}`), required: isTicked(`required${at}`), values };
  }
  const filledIn = () => ({
    ...Object.fromEntries(["description", "topic", "payload", "reply", "state_topic"].map((key) => [key, text(key)])),
    examples: lines(text("examples")),
    confirm: isTicked("confirm"),
    slots: Object.fromEntries([...slots.children].map((_, at) => [text(`slot${at}`), slot(at)]).filter(([name]) => name)),
  });
  openForm(
    "intents",
    name,
    "Add an intent",
    [
      !name && input("name", "Name", "", { ...NAME, placeholder: "Feed fish" }),
      input("description", "What it does", intent.description, { placeholder: "Feed the fish" }),
      area("examples", "Ways to ask for it", intent.examples, { hint: "Three or more, one a line. Mark a value so: give the fish [5 grams](grams)" }),
      slots,
      button("Add a value", () => slots.append(slotFields(slots.children.length, ""))),
      input("topic", "Topic to send to", intent.topic),
      input("payload", "Message", intent.payload, { hint: "By default its values, as JSON. {{ grams }} stands for a value." }),
      input("state_topic", "Topic to read", intent.state_topic, { hint: "For a question. Its last message is {{ value }} in the reply." }),
      input("reply", "Reply", intent.reply),
      tick("confirm", "Ask first", intent.confirm),
    ],
    filledIn,
  );
}

// The form only words a sentence, so a schedule passes the same gate as one that is spoken.
function addSchedule() {
  function sentence() {
    const [hour, minute] = text("time").split(":").map(Number);
    const days = DAYS.filter(isTicked).join(" and ");
    const time = `at ${hour % 12 || 12}:${String(minute).padStart(2, "0")} ${hour < 12 ? "am" : "pm"}`;
    return `${days && `every ${days} `}${time}, ${text("command")}`;
  }
  async function send(request) {
    const reply = await post("say", request);
    if (reply.status !== "ok") return showInSheet(reply, send);
    closeSheet();
    tell($("intents-note"), reply.speech);
    showIntents();
  }
  async function save() {
    // An intent with a time of its own would be carried out at once.
    const trial = await post("try", { text: sentence() });
    const waits = trial.intents?.every((it) => it.slots.at);
    if (trial.status === "ok" && !waits) return tell(sheetNote, "That can't be put on a schedule.", true);
    return trial.status === "ok" ? send({ text: sentence() }) : showInSheet({ ...trial, confirmation: null });
  }
  openSheet(
    "Add a schedule",
    [
      input("command", "What to do", "", { required: true, maxLength: 500, hint: "As you would say it: a command, a routine, or “remind me to…”." }),
      input("time", "Time", "07:00", { type: "time", required: true }),
      make("fieldset", { className: "days" }, make("legend", {}, "Repeat on"), ...DAYS.map((day) => tick(day, day.slice(0, 3)))),
    ],
    ["Save", save],
    button("Try it", () => $("sheet-form").reportValidity() && tryOut(sheetNote, [sentence()])),
  );
}

$("try-form").onsubmit = once(() => tryOut($("trial-note"), [$("trial").value]));
$("add-routine").onclick = () => editRoutine();
$("add-intent").onclick = () => editIntent();
$("add-schedule").onclick = addSchedule;
