// The one way in which every button and form changes something: ask if need be, send, and say what came of it.

import { $, button, call, make, pause, plain, refresh, settling } from "./common.js";

const NEWS_MS = 8000;
// A little less than the box holds what was deleted.
const UNDO_MS = 110_000;
const MAX_NEWS = 3;
// A Pi may take this long to restart and to test a model.
const RESTART_PATIENCE_MS = 30 * 60_000;
const LOOK_EVERY_MS = 500;
const DECLINED = { status: "declined" };

// Shows a line at the foot of the screen. It replaces the last one, unless that can still be undone.
export function announce(text, { isBad, undo, stays } = {}) {
  forgetNews();
  const news = make("div", { className: `news row${isBad ? " bad" : ""}` }, make("p", {}, text));
  const takeBack = async () => {
    news.remove();
    await act(undo, `Undone: ${text}`);
  };
  if (undo) news.append(settling(button("Undo", takeBack, { className: "quiet undo" })));
  news.append(button("×", () => news.remove(), { ariaLabel: "Dismiss" }));
  $("news").prepend(news);
  $("news").children[MAX_NEWS]?.remove();
  if (!isBad && !stays) setTimeout(() => news.remove(), undo ? UNDO_MS : NEWS_MS);
}

export function forgetNews() {
  for (const news of [...$("news").children]) if (!news.querySelector(".undo")) news.remove();
}

export const agree = (question, yes = "Go ahead") => new Promise((done) => {
  const dialog = $("question");
  const answer = (label, value, properties) => button(label, () => dialog.close(value), properties);
  dialog.replaceChildren(
    make("p", { id: "question-text" }, question),
    make("div", { className: "row" }, answer("No", "", { autofocus: true }), settling(answer(yes, "yes", { className: "yes" }))),
  );
  dialog.returnValue = "";
  dialog.onclose = () => done(dialog.returnValue === "yes");
  dialog.showModal();
});

// `send` makes a request, with the query that it is given. Any question of the box's is put to the person.
export async function perform(send) {
  const reply = await send({});
  if (reply.consent) return (await agree(reply.consent)) ? perform((query) => send({ ...query, anyway: true })) : DECLINED;
  if (!reply.confirmation) return reply;
  const isAgreed = await agree(reply.question, "Yes");
  const answer = { text: isAgreed ? "yes" : "no", confirmation: reply.confirmation, session: reply.session };
  const outcome = await call("POST", "say", {}, JSON.stringify(answer));
  return isAgreed ? outcome : DECLINED;
}

// Why a request came to nothing, if it did.
export const trouble = (reply) => reply.error?.message ?? (["unknown", "clarify"].includes(reply.status) ? reply.speech : undefined);

// Says that something is done only once it is in use. `undo` is for what the box offers no way back from.
export async function conclude(reply, done, undo) {
  if (reply === DECLINED) return;
  refresh();
  if (trouble(reply)) return announce(trouble(reply), { isBad: true });
  if (reply.is_pending) return announce("That is stored, and will be in use once the box has learnt it.");
  const problem = reply.restarts && (await restart(reply.restarts));
  if (problem) return announce(problem, { isBad: true });
  const wayBack = reply.undo ? () => call("POST", "undo", { token: reply.undo }) : undo;
  announce(done ?? reply.speech ?? reply.message, { undo: wayBack, isBad: reply.is_partial });
}

export const act = async (send, done, undo) => conclude(await perform(send), done, undo);

// Waits for the run after this one. Returns what went wrong, if anything.
async function restart(instance) {
  announce("That is stored. The box is restarting with it…", { stays: true });
  for (const began = Date.now(); Date.now() - began < RESTART_PATIENCE_MS; await pause(LOOK_EVERY_MS)) {
    const { health } = await call("GET", "health");
    if (health?.status !== "online" || health.instance === instance) continue;
    refresh();
    const problem = health.problems.model ?? health.problems.broker;
    return problem && `That is stored, but: ${plain(problem)}`;
  }
  return "That is stored, but the box has not restarted with it. See Health.";
}
