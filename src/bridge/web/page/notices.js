// Reminders, ended timers and misses that nobody has seen yet.

import { $, button, draw, entry, post } from "./common.js";

const when = (at) => at && new Date(at).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
// The box may list a notice once more before it has taken in that it was seen.
const seen = new Set();

export function showNotices(all) {
  const notices = all.filter(({ number }) => !seen.has(number));
  const dismiss = (numbers) => async () => {
    if ((await post("seen", numbers)).error) return;
    for (const number of numbers) seen.add(number);
    showNotices(all);
  };
  $("notices").hidden = !notices.length;
  draw($("notices"), notices, () => [
    ...notices.map(({ number, speech, at }) => entry(speech, when(at), button("Seen", dismiss([number]), { ariaLabel: `Seen: ${speech}` }))),
    notices.length > 1 && entry("", "", button("All seen", dismiss(notices.map(({ number }) => number)))),
  ]);
}
