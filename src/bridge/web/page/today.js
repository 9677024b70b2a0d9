// The day at a glance: notices, what is running, what is next, and the lists.

import { act, announce, trouble } from "./actions.js";
import { $, button, call, capitalised, drawEach, drawList, entry, make, once, post, refresh } from "./common.js";
import { finish, input, openSheet, text } from "./sheet.js";

const NEXT = 3;
const MAX_ITEM_LENGTH = 100;
const when = (at) => at && new Date(at).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
// The box may list a notice once more before it has taken in that it was seen.
const seen = new Set();
// When each running timer ends, by its number.
let ends = new Map();

export function showNotices(reply) {
  const notices = reply.notices.filter(({ number }) => !seen.has(number));
  const dismiss = (numbers) => async () => {
    const outcome = await post("seen", numbers);
    if (outcome.error) return announce(outcome.error.message, { isBad: true });
    for (const number of numbers) seen.add(number);
    showNotices(reply);
  };
  $("notices").hidden = $("unseen").hidden = !notices.length;
  $("unseen").textContent = notices.length;
  document.title = notices.length ? `(${notices.length}) piwit` : "piwit";
  const row = (it) => (Array.isArray(it)
    ? entry("", "", button("All seen", dismiss(it)))
    : entry(it.speech, when(it.at), button("Seen", dismiss([it.number]), { ariaLabel: `Seen: ${it.speech}` })));
  drawEach($("notices"), notices.length > 1 ? [...notices, notices.map(({ number }) => number)] : notices, row);
}

function countDown() {
  for (const clock of document.querySelectorAll("time[data-timer]")) {
    const { at, left } = ends.get(Number(clock.dataset.timer)) ?? { left: 0 };
    const seconds = at ? Math.max(0, Math.ceil((at - Date.now()) / 1000)) : left;
    const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
    const two = (number) => String(number).padStart(2, "0");
    clock.textContent = `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)} left${at ? "" : ", paused"}`;
  }
}
setInterval(countDown, 1000);

// Draws timers and schedules, each with its Cancel.
export function drawTimers(id, timers, instance, none) {
  ends = new Map(timers.map((it) => [it.number, { left: it.seconds_left, at: !it.is_paused && Date.now() + it.seconds_left * 1000 }]));
  function row({ number, title, text, problem }) {
    const clock = make("time", {});
    clock.dataset.timer = number;
    const cancel = () => act((query) => call("DELETE", "timer", { number, instance, ...query }), `Cancelled ${title.replace(/^T/, "t")}.`);
    const item = entry(problem ?? text ?? title, !text && clock, button("Cancel", cancel, { ariaLabel: `Cancel: ${title}` }));
    return Object.assign(item, { className: problem ? "bad" : "" });
  }
  drawList(id, timers.map(({ number, title, text, problem, is_by_clock }) => ({ number, title, problem, text: is_by_clock ? text : undefined, instance })), row, none);
  countDown();
}

const change = (list, item, is_done) => () => post("list", { list, item, is_done });

function listCard(list) {
  const field = make("input", { placeholder: "Add an item", ariaLabel: `Add to ${list}`, maxLength: MAX_ITEM_LENGTH, required: true });
  const onsubmit = once(async () => {
    const [item, reply] = [field.value, await change(list, field.value, false)()];
    if (trouble(reply)) return announce(trouble(reply), { isBad: true });
    if (field.value === item) field.value = "";
    refresh();
  });
  const form = make("form", { className: "row", onsubmit }, field, make("button", { type: "submit", className: "quiet" }, "Add"));
  return make("div", { className: "card" }, make("h2", {}, capitalised(list)), make("ul", { className: "list items" }), form);
}

export async function showToday() {
  const reply = await call("GET", "agenda");
  if (reply.error) return;
  const [running, next] = [reply.timers.filter((it) => !it.is_by_clock), reply.timers.filter((it) => it.is_by_clock).slice(0, NEXT)];
  $("running").parentElement.hidden = !running.length;
  $("next").parentElement.hidden = !next.length;
  drawTimers("next", next, reply.instance);
  drawTimers("running", running, reply.instance);
  drawEach($("lists"), reply.lists.map(([list]) => list), listCard);
  for (const [at, [list, items]] of reply.lists.entries()) {
    const tick = (item) => act(change(list, item, true), `Ticked off ${item}.`, change(list, item, false));
    const row = (item) => make("li", {}, button(item, () => tick(item), { className: "item", ariaLabel: `Tick off ${item}` }));
    drawEach($("lists").children[at].querySelector("ul"), items, row);
  }
}

$("add-list").onclick = () => openSheet({
  title: "Start a list",
  fields: [
    input("list", "Its name", "shopping", { required: true, maxLength: MAX_ITEM_LENGTH }),
    input("item", "The first item", "", { required: true, maxLength: MAX_ITEM_LENGTH }),
  ],
  submit: ["Add", () => finish(change(text("list").replace(/\s+list$/i, ""), text("item"), false))],
});
