// A reply as it is read: steps as a list, rows as a table, and what says otherwise beside it.

import { count, joined, lines, make, plain } from "./common.js";
import { citations, passage } from "./reader.js";

const STEP = /^(?:step )?(\d+)[.):]\s+/i;
const BULLET = /^[-•*]\s+/;
// A reading with a smaller chance is not worth a line.
const LEAST_CHANCE = 0.005;

// A row is told as "Fuse: F2; Rating: 16 A". Gives its pairs of a column and a cell, if it is one.
function cells(line) {
  const pairs = line.split(/; (?=[^;:]{1,60}: )/).map((part) => part.match(/^([^:]+): (.*)$/s)?.slice(1));
  return pairs.length > 1 && pairs.every(Boolean) ? pairs : null;
}

function table(rows) {
  const columns = [...new Set(rows.flat().map(([column]) => column))];
  const line = (pairs) => make("tr", {}, ...columns.map((column) => make("td", {}, new Map(pairs).get(column) ?? "")));
  const head = make("thead", {}, make("tr", {}, ...columns.map((column) => make("th", { scope: "col" }, column))));
  return make("div", { className: "scrolls", tabIndex: 0 }, make("table", {}, head, make("tbody", {}, ...rows.map(line))));
}

const KINDS = [
  { fits: (line) => STEP.test(line), draw: (all) => make("ol", {}, ...all.map((line) => make("li", { value: line.match(STEP)[1] }, line.replace(STEP, "")))) },
  { fits: (line) => BULLET.test(line), draw: (all) => make("ul", {}, ...all.map((line) => make("li", {}, line.replace(BULLET, "")))) },
  { fits: cells, draw: (all) => table(all.map(cells)) },
  { fits: () => true, draw: (all) => make("p", {}, all.join("\n")) },
];

function laidOut(text) {
  // What stands before a single row, such as its heading, gets a line of its own.
  const apart = (line) => {
    const [, lead, row] = line.match(/^([^:;]+:) ([^:;]+: .*)$/) ?? [];
    return row && cells(row) ? [lead, row] : [line];
  };
  const runs = [];
  for (const line of lines(text).flatMap(apart)) {
    const kind = KINDS.find(({ fits }) => fits(line));
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, all: [] });
    runs.at(-1).all.push(line);
  }
  return runs.map(({ kind, all }) => kind.draw(all));
}

// The parts of a card. The one that says the main thing has the class `speech`.
export function answerOf(reply) {
  const speech = (...parts) => make("div", { className: "speech" }, ...parts);
  const aside = reply.also?.answer ? citations(reply.also) : [];
  if (!reply.answer) {
    const nearest = (reply.sources ?? []).map((source) => passage(source, laidOut(source.quote)));
    const said = speech(make("p", {}, plain(reply.speech ?? reply.error.message)));
    return [said, nearest.length > 0 && make("h3", {}, "The nearest passages"), ...nearest, ...aside].filter(Boolean);
  }
  const main = [speech(...laidOut(reply.answer), reply.also?.reason && make("p", {}, reply.also.reason)), ...citations(reply)];
  if (!reply.conflicts) return main;
  const others = reply.conflicts.map((source) => passage(source, laidOut(source.quote)));
  return [make("div", { className: "sides" },
    make("div", {}, make("h3", {}, "The answer"), ...main),
    make("div", { className: "conflicts" }, make("h3", {}, "This says otherwise"), ...others))];
}

export function reasons(reply) {
  const percent = (share) => `${Math.round(share * 100)}%`;
  const failures = (reply.results ?? []).filter((it) => it.reason).map((it) => joined(it.name, plain(it.reason)));
  const weighed = (reply.answer ? [] : (reply.candidates ?? [])).filter((it) => it.combined >= LEAST_CHANCE);
  const all = [
    ...(reply.commands ?? []).map((words) => `Understood: ${words}`),
    ...failures,
    reply.answer && `${reply.style === "computed" ? "Worked out" : "Quoted"}, ${percent(reply.confidence)} sure`,
    ...weighed.map((it) => `${percent(it.combined)} that “${it.heard}” ${it.in_words ? `means: ${it.in_words}` : "is no command"}`),
  ];
  const stage = reply.stage === "model" ? `model, ${count(reply.usage.tokens, "token")}` : "without the model";
  const list = make("ul", {}, ...all.filter(Boolean).map((line) => make("li", {}, line)));
  return make("details", {}, make("summary", {}, joined("Why", `${reply.ms} ms`, stage)), list);
}
