// Routines, schedules, the owner's intents and what was taught, with a box that tries a sentence.

import { act } from "./actions.js";
import { editor } from "./catalogue.js";
import { $, button, call, count, drawList, entry, joined, make, once, post, tell } from "./common.js";
import { editIntent, editRoutine, rehearse } from "./intent-form.js";
import { finish, input, isTicked, openSheet, text, tick, trial } from "./sheet.js";
import { drawTimers } from "./today.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

const loadText = editor("intents");

export async function showIntents() {
  const reply = await call("GET", "intents");
  loadText();
  if (reply.error) return;
  $("add-routine").hidden = $("add-intent").hidden = Boolean(reply.no_forms);
  const edit = (name, open) => button("Edit", open, { ariaLabel: `Edit ${name}` });
  const routine = ([name, it]) => entry(name, joined(it.phrases?.join(", "), count(it.steps?.length ?? 0, "step")), edit(name, () => editRoutine(name, it)));
  const intent = ([name, it]) => entry(name, it.description ?? it.examples?.[0], edit(name, () => editIntent(name, it)));
  const forget = ({ said }) => button("Forget", () => act(() => call("DELETE", "taught", { said }), `Forgot “${said}”.`), { ariaLabel: `Forget: ${said}` });
  drawList("routines", Object.entries(reply.routines), routine, reply.no_forms ?? "None yet. A routine is one phrase for several commands.");
  drawList("intents", Object.entries(reply.intents), intent, reply.no_forms ?? "None yet. An intent sends a message of your own, such as one that feeds the fish.");
  drawTimers("timers", reply.timers, reply.instance, "None.");
  drawList("taught", reply.taught, (it) => entry(it.said, it.meant ? `means “${it.meant}”` : "means nothing", forget(it)), "Nothing yet. When piwit gets a sentence wrong, choose Teach beside it.");
}

// The form only words a sentence, so a schedule passes the same gate as one that is spoken.
function addSchedule() {
  function sentence() {
    const [hour, minute] = text("time").split(":").map(Number);
    const days = DAYS.filter(isTicked).join(" and ");
    const time = `at ${hour % 12 || 12}:${String(minute).padStart(2, "0")} ${hour < 12 ? "am" : "pm"}`;
    return `${days && `every ${days} `}${time}, ${text("command")}`;
  }
  async function send() {
    const tried = await post("try", { text: sentence() });
    // An intent with a time of its own would be carried out at once.
    if (tried.status === "ok" && tried.intents.every((it) => it.slots.at)) return post("say", { text: sentence() });
    const message = tried.status === "ok" ? "That can't be put on a schedule." : tried.speech;
    return tried.error ? tried : { error: { field: "command", message } };
  }
  openSheet({
    title: "Add a schedule",
    fields: [
      input("command", "What to do", "", { required: true, maxLength: 500, hint: "As you would say it: a command, a routine, or “remind me to…”." }),
      input("time", "Time", "07:00", { type: "time", required: true }),
      make("fieldset", { className: "days" }, make("legend", {}, "Repeat on"), ...DAYS.map((day) => tick(day, day.slice(0, 3)))),
    ],
    submit: ["Save", () => finish(send)],
    buttons: [trial("Try it", () => rehearse([sentence()], "command"))],
  });
}

$("try-form").onsubmit = once(async () => {
  tell($("trial-note"), "…");
  const reply = await rehearse([$("trial").value]);
  tell($("trial-note"), reply.error?.message ?? reply.speech, reply.error);
});
$("trial").oninput = () => tell($("trial-note"), "");
$("add-routine").onclick = () => editRoutine();
$("add-intent").onclick = () => editIntent();
$("add-schedule").onclick = addSchedule;
