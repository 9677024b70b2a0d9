// Commands and questions, their replies, and what came of them.

import { answerOf, reasons } from "./answers.js";
import { $, button, call, drawEach, make, pause, post, refresh, settling } from "./common.js";
import { correct } from "./correct.js";
import { teach } from "./teach.js";

const MAX_REPLIES = 20;
const MAX_RESULTS = 50;
// As long as the gate keeps a question open.
const QUESTION_LIFE_MS = 60_000;
// After a command's time is up, the box gets this long to say so itself.
const MARGIN_MS = 2000;
const LOOK_EVERY_MS = 700;
// Longer than the box waits for the slowest device.
const MAX_LOOKS = 150;

const newSession = () => `page:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
const kept = JSON.parse(sessionStorage.getItem("say")) ?? { session: newSession(), turns: [] };
const keep = () => sessionStorage.setItem("say", JSON.stringify(kept));
// The turn whose question is open, its buttons and its timer.
let question;
let box = {};
// The requests that have no reply yet.
const waiting = new Set();

// With a `why`, it has ended unanswered. The box may still have it open, so its session is left.
function endQuestion(why) {
  if (!question) return;
  clearTimeout(question.timer);
  question.row.replaceWith(why ? make("p", { className: "note" }, why) : "");
  Object.assign(question.turn, { asked: null, note: why });
  if (why) kept.session = newSession();
  question = null;
  keep();
}

function ask(card, turn) {
  const { reply, asked } = turn;
  const choose = (word) => settling(button(word, () => say(word), { className: word === "Yes" ? "" : "quiet" }));
  const row = make("div", { className: "row wrap chips" }, ...(reply.confirmation ? ["Yes", "No"] : (reply.choices ?? [])).map(choose));
  card.querySelector(".speech").after(row);
  const timer = setTimeout(() => endQuestion("Not answered in time, so nothing was done."), asked.at + QUESTION_LIFE_MS - Date.now());
  question = { turn, row, timer };
}

async function say(text) {
  const confirmation = question?.turn.reply.confirmation;
  endQuestion();
  const [card, turn] = [addCard(text), { text, reply: { status: "error", speech: "The page was left before the reply came." } }];
  kept.turns = [...kept.turns, turn].slice(-MAX_REPLIES);
  keep();
  const request = { stop: new AbortController(), sent: Date.now() };
  waiting.add(request);
  const reply = await call("POST", "say", {}, JSON.stringify({ text, session: kept.session, confirmation }), request.stop.signal);
  waiting.delete(request);
  const speech = reply.is_silence ? "The box doesn't answer. A command that it has not yet carried out expires." : reply.speech;
  if (reply.is_silence) {
    // These words may have been a no, and the question still be open.
    kept.session = newSession();
    if (!confirmation) $("words").value ||= text;
  }
  turn.reply = { ...reply, speech, intents: null, results: reply.results?.slice(0, MAX_RESULTS) };
  turn.asked = reply.status === "clarify" && turn === kept.turns.at(-1) && { at: Date.now(), instance: box.health?.instance };
  keep();
  fill(card, turn);
  refresh();
  follow(card, turn);
}

function addCard(text) {
  const card = make("article", {}, make("small", {}, text), make("p", { className: "speech" }, "…"));
  $("replies").prepend(card);
  $("replies").children[MAX_REPLIES]?.remove();
  $("earlier").hidden = $("replies").children.length < 2;
  return card;
}

function fill(card, turn) {
  const { text, reply } = turn;
  card.dataset.status = reply.status;
  card.querySelector(".speech").replaceWith(...answerOf(reply));
  if (turn.note) card.querySelector(".speech").after(make("p", { className: "note" }, turn.note));
  if (turn.asked) ask(card, turn);
  if (turn.outcome) showOutcome(card, turn.outcome);
  if (!reply.stage) return;
  const why = reasons(reply);
  const lesson = button(reply.status === "unknown" ? "Teach a command" : "Wrong? Teach", () => teach(text), { className: "quiet teach" });
  const correction = reply.sources && button(reply.answer ? "Wrong?" : "Give the answer", () => correct(text, reply), { className: "quiet correct" });
  if (correction || reply.status === "unknown") card.append(make("div", { className: "row wrap" }, correction, reply.status === "unknown" && lesson));
  if (reply.status !== "unknown") why.append(lesson);
  card.append(why);
}

function showOutcome(card, { text, isBad }) {
  card.querySelector(".outcome")?.remove();
  card.querySelector(".speech").after(make("p", { className: `outcome note${isBad ? " bad" : ""}` }, text));
  if (isBad) card.dataset.status = "error";
}

// Shows on a card whether its devices have done as they were told.
async function follow(card, turn) {
  const ids = [...new Set((turn.reply.results ?? []).filter((it) => it.outcome === "sent" && it.target).map((it) => it.target))];
  for (let looks = 0; ids.length && looks < MAX_LOOKS; looks++, await pause(LOOK_EVERY_MS)) {
    const { devices } = await post("progress", ids);
    if (!devices) continue;
    const names = (progress) => devices.filter((it) => it.progress === progress).map((it) => it.name).join(", ");
    if (names("awaited")) {
      showOutcome(card, { text: `Waiting for ${names("awaited")}…` });
      continue;
    }
    const states = devices.filter((it) => it.state).map((it) => `${it.name} is ${it.state}.`).join(" ");
    turn.outcome = names("unchanged") ? { text: `${names("unchanged")} did not report a change.`, isBad: true } : { text: states };
    keep();
    return showOutcome(card, turn.outcome);
  }
}

// Takes in each answer to the regular question on the box's health, and each silence.
export function noteHealth(reply) {
  if (!reply.health) {
    const hasExpired = (request) => Date.now() - request.sent > (box.command_ttl ?? 0) * 1000 + MARGIN_MS;
    for (const request of [...waiting].filter(hasExpired)) request.stop.abort();
    return;
  }
  box = reply;
  if (question && question.turn.asked.instance !== reply.health.instance) endQuestion("The box has restarted, so nothing was done.");
  // An example only fills the field, since a tap should not switch a device by surprise.
  const offer = (example) => button(example, () => {
    $("words").value = example;
    $("words").focus();
  });
  drawEach($("examples"), $("replies").firstChild ? [] : reply.examples, offer);
}

$("say-form").onsubmit = (event) => {
  event.preventDefault();
  say($("words").value);
  $("words").value = "";
};
$("earlier").onclick = () => {
  $("earlier").textContent = $("replies").classList.toggle("all") ? "Show only the last reply" : "Show earlier replies";
};
for (const turn of kept.turns) fill(addCard(turn.text), turn);
