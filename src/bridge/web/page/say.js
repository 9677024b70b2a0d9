// Commands and questions, and their replies.

import { $, button, call, count, draw, joined, make } from "./common.js";
import { citations } from "./reader.js";
import { teach } from "./teach.js";

const MAX_REPLIES = 20;
// As long as the gate keeps a question open.
const QUESTION_LIFE_MS = 60_000;
// After a command's time is up, the box gets this long to say so itself.
const MARGIN_MS = 2000;
// Takes the place of a token once we have ended a question that the box may still have open.
const NO_QUESTION = "none";

const kept = JSON.parse(sessionStorage.getItem("say")) ?? { session: `page:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`, turns: [] };
// The card whose buttons are shown, its token, and the run of the box that asked.
let question;
// What goes with the next words.
let token = kept.turns.at(-1)?.reply.status === "ok" || !kept.turns.length ? undefined : NO_QUESTION;
let box = {};
// The requests that have no reply yet.
const waiting = new Set();

function endQuestion(why) {
  clearTimeout(question?.timer);
  question?.row.replaceWith(why ? make("p", { className: "note" }, why) : "");
  if (question?.token) token = NO_QUESTION;
  question = null;
}

function ask(card, reply) {
  const answers = reply.confirmation ? ["Yes", "No"] : reply.choices;
  // A yes that was refused has not ended a question that the box still has open.
  const isNewStart = reply.status === "ok" || reply.question || token !== NO_QUESTION;
  if (isNewStart && (!reply.error || reply.stage)) token = reply.confirmation;
  if (!answers?.length) return;
  const choose = (word) => button(word, () => say(word), { className: word === "Yes" ? "" : "quiet" });
  const row = make("div", { className: "row wrap chips" }, ...answers.map(choose));
  card.querySelector(".speech").after(row);
  const timer = setTimeout(() => endQuestion("Not answered in time, so nothing was done."), QUESTION_LIFE_MS);
  question = { row, timer, token: reply.confirmation, instance: box.health?.instance };
}

async function say(text) {
  const confirmation = token;
  endQuestion();
  const card = addCard(text);
  const request = { stop: new AbortController(), sent: Date.now() };
  waiting.add(request);
  const reply = await call("POST", "say", {}, JSON.stringify({ text, session: kept.session, confirmation }), request.stop.signal);
  waiting.delete(request);
  const speech = reply.is_silence ? "The box doesn't answer. A command that it has not yet carried out expires." : reply.speech;
  fill(card, text, { ...reply, speech });
  if (card === $("replies").firstChild) ask(card, reply);
  kept.turns = [...kept.turns, { text, reply: { ...reply, speech, intents: null, results: reply.results?.slice(0, 50) } }].slice(-MAX_REPLIES);
  sessionStorage.setItem("say", JSON.stringify(kept));
}

function addCard(text) {
  const card = make("article", {}, make("small", {}, text), make("p", { className: "speech" }, "…"));
  $("replies").prepend(card);
  $("replies").children[MAX_REPLIES]?.remove();
  return card;
}

function fill(card, text, reply) {
  card.dataset.status = reply.status;
  card.querySelector(".speech").textContent = reply.speech ?? reply.error.message;
  card.append(...citations(reply));
  if (!reply.stage) return;
  const why = reasons(reply);
  const taught = (done) => lesson.replaceWith(make("p", { className: "note" }, done));
  const lesson = button(reply.status === "unknown" ? "Teach" : "Wrong? Teach", () => teach(text, taught), { className: "quiet teach" });
  card.append(why);
  if (reply.status === "unknown") why.before(lesson);
  else why.append(lesson);
}

function reasons(reply) {
  const percent = (share) => `${Math.round(share * 100)}%`;
  const slots = ({ slots }) => Object.entries(slots ?? {}).map(([name, value]) => `${name} = ${value}`).join(", ");
  const lines = [
    ...(reply.results ?? []).slice(0, 50).map((done) => joined(done.intent, done.target, slots(done), done.outcome.replace("_", " "), done.reason)),
    reply.answer && `${reply.style === "computed" ? "Worked out" : "Quoted"}, ${percent(reply.confidence)} sure`,
    ...(reply.answer ? [] : reply.candidates ?? []).filter((candidate) => candidate.combined >= 0.005).map((candidate) => joined(
      `Read “${candidate.heard}” as ${candidate.reading}: ${percent(candidate.combined)}`,
      candidate.model !== undefined && `classifier ${percent(candidate.fast)}, model ${percent(candidate.model)}`,
    )),
  ];
  const stage = reply.stage === "model" ? `model, ${count(reply.usage.tokens, "token")}` : "without the model";
  const list = make("ul", {}, ...lines.filter(Boolean).map((line) => make("li", {}, line)));
  return make("details", {}, make("summary", {}, joined("Why", `${reply.ms} ms`, stage)), list);
}

// Takes in each answer to the regular question on the box's health, and each silence.
export function noteHealth(reply) {
  if (!reply.health) {
    const hasExpired = (request) => Date.now() - request.sent > (box.command_ttl ?? 0) * 1000 + MARGIN_MS;
    for (const request of [...waiting].filter(hasExpired)) request.stop.abort();
    return;
  }
  box = reply;
  if (question && question.instance !== reply.health.instance) endQuestion("The box has restarted, so nothing was done.");
  // An example only fills the field, since a tap should not switch a device by surprise.
  const offer = (example) => button(example, () => {
    $("words").value = example;
    $("words").focus();
  });
  const examples = $("replies").firstChild ? [] : reply.examples;
  draw($("examples"), examples, () => examples.map(offer));
}

export const forgetReplies = () => sessionStorage.removeItem("say");

$("say-form").onsubmit = (event) => {
  event.preventDefault();
  say($("words").value);
  $("words").value = "";
};
for (const { text, reply } of kept.turns) fill(addCard(text), text, reply);
