import { $, age, call, count, entry, joined, make, tell } from "./common.js";
import { showUpkeep } from "./upkeep.js";

const POLL_MS = 2000;
const MAX_REPLIES = 20;
const MAX_UPLOAD = 32 << 20;
const session = `page:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
let loggedOut = false;

// Saying

async function say(text, confirmation) {
  const speech = make("p", { className: "speech" }, "…");
  const card = make("article", {}, make("small", {}, text), speech);
  // Only the latest question can be answered.
  $("replies").querySelector(".row")?.remove();
  $("replies").prepend(card);
  $("replies").children[MAX_REPLIES]?.remove();
  const reply = await call("POST", "say", {}, JSON.stringify({ text, session, confirmation }));
  card.dataset.status = reply.status;
  speech.textContent = reply.speech ?? reply.error.message;
  if (reply.confirmation && card === $("replies").firstChild) {
    const button = (word, className) => make("button", { className, onclick: () => say(word, reply.confirmation) }, word);
    card.append(make("div", { className: "row" }, button("Yes", ""), button("No", "quiet")));
  }
  const sources = new Map((reply.sources ?? []).map((source) => [place(source), source]));
  for (const [label, source] of sources) {
    const onclick = (event) => {
      event.preventDefault();
      read(source);
    };
    card.append(make("a", { href: original(source), onclick }, reply.answer ? label : `Nearest: ${label}`));
  }
  if (reply.stage) card.append(reasons(reply));
}

function reasons(reply) {
  const percent = (share) => `${Math.round(share * 100)}%`;
  const slots = ({ slots }) => Object.entries(slots ?? {}).map(([name, value]) => `${name} = ${value}`).join(", ");
  const lines = [
    ...(reply.results ?? []).slice(0, 50).map((done) => joined(done.intent, done.target, slots(done), done.outcome.replace("_", " "), done.reason)),
    reply.answer && `Quoted from your documents, ${percent(reply.confidence)} sure`,
    ...(reply.answer ? [] : reply.candidates ?? []).filter((candidate) => candidate.combined >= 0.005).map((candidate) => joined(
      `Read “${candidate.heard}” as ${candidate.reading}: ${percent(candidate.combined)}`,
      candidate.model !== undefined && `classifier ${percent(candidate.fast)}, model ${percent(candidate.model)}`,
    )),
  ];
  const stage = reply.stage === "model" ? `model, ${count(reply.usage.tokens, "token")}` : "without the model";
  const list = make("ul", {}, ...lines.filter(Boolean).map((line) => make("li", {}, line)));
  return make("details", {}, make("summary", {}, joined("Why", `${reply.ms} ms`, stage)), list);
}

$("say-form").onsubmit = (event) => {
  event.preventDefault();
  say($("words").value);
  $("words").value = "";
};

// Citations

const place = ({ doc, page, heading }) => [doc, page && `page ${page}`, heading].filter(Boolean).join(", ");
const original = ({ doc, page }) => `document?${new URLSearchParams({ name: doc })}${page ? `#page=${page}` : ""}`;

async function read(source) {
  $("reader-title").textContent = place({ ...source, heading: null });
  $("original").href = original(source);
  $("excerpt").replaceChildren("…");
  $("reader").showModal();
  const reply = await call("POST", "excerpt", { name: source.doc, page: source.page ?? "" }, source.quote);
  $("excerpt").replaceChildren(reply.error?.message ?? "");
  let heading, paragraph;
  for (const passage of reply.passages ?? []) {
    if (passage.heading && passage.heading !== heading) $("excerpt").append(make("h2", {}, passage.heading));
    heading = passage.heading;
    if (!passage.follows || !paragraph) {
      paragraph = make("p", { className: passage.code ? "code" : "" });
      $("excerpt").append(paragraph);
    }
    paragraph.append(passage.cited ? make("mark", {}, passage.text) : passage.text, " ");
  }
  $("excerpt").querySelector("mark")?.scrollIntoView({ block: "center" });
}

$("reader-close").onclick = () => $("reader").close();

// Documents

const STATES = { waiting: "waiting to be read", searchable: "searchable, still indexing", ready: "ready", skipped: "skipped" };
let shelfOffset = 0, shelfShown;

async function listDocuments() {
  const reply = await call("GET", "documents", { offset: shelfOffset });
  const before = shelfShown;
  shelfShown = JSON.stringify(reply.documents);
  if (reply.error) return $("shelf").replaceChildren(entry(reply.error.message));
  if (shelfShown === before) return;
  const row = (file) => {
    const size = joined(file.pages && count(file.pages, "page"), file.passages && count(file.passages, "passage"));
    const link = make("a", { href: original(file), target: "_blank" }, file.doc);
    const remove = make("button", { className: "quiet", onclick: () => removeDocument(file.doc) }, "Remove");
    return entry(link, joined(STATES[file.state], size, file.reason, file.warning), remove);
  };
  $("shelf").replaceChildren(...(reply.total ? reply.documents.map(row) : [entry("No documents yet.")]));
  const next = shelfOffset + reply.documents.length < reply.total ? shelfOffset + reply.documents.length : 0;
  Object.assign($("more"), {
    hidden: !next && !shelfOffset,
    textContent: next ? `Next of ${reply.total}` : "Back to the first",
    onclick: () => {
      shelfOffset = next;
      return listDocuments();
    },
  });
}

async function removeDocument(name) {
  if (!confirm(`Delete ${name} from the box?`)) return;
  const reply = await call("DELETE", "documents", { name });
  tell($("documents-note"), reply.error?.message ?? `Removed ${name}.`, reply.error);
  listDocuments();
}

async function upload(file) {
  if (file.size > MAX_UPLOAD) return `${file.name} is over the limit of 32 MiB.`;
  const send = (replace) => call("PUT", "documents", { name: file.name, replace }, file);
  let reply = await send(false);
  if (reply.error?.message.startsWith(`${file.name} exists`)) {
    if (!confirm(`Replace ${file.name}?`)) return `${file.name} was left as it is.`;
    reply = await send(true);
  }
  return reply.error?.message;
}

async function uploadAll(files) {
  const troubles = [];
  for (const file of files) {
    tell($("documents-note"), `Sending ${file.name}…`);
    troubles.push(await upload(file));
    listDocuments();
  }
  const failed = troubles.filter(Boolean);
  tell($("documents-note"), [`Added ${count(files.length - failed.length, "file")}.`, ...failed].join(" "), failed.length);
}

$("files").onchange = () => uploadAll([...$("files").files]).then(() => ($("files").value = ""));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length || event.target.matches("#upkeep-view input")) return;
  event.preventDefault();
  location.hash = "documents";
  uploadAll([...event.dataTransfer.files]);
});

// Devices and intents

function editor(which) {
  const view = Object.assign($("editor").content.firstElementChild.cloneNode(true), { id: `${which}-view` });
  $("editor").before(view);
  const [area, note, known, save, reload] = ["textarea", ".note", "details", ".save", ".reload"].map((part) => view.querySelector(part));
  let saved = "", revision;
  const isEdited = () => area.value !== saved;
  async function load() {
    const reply = await call("GET", "catalogue", { which });
    tell(note, reply.error?.message ?? "", reply.error);
    area.disabled = save.disabled = Boolean(reply.error);
    if (reply.error) return;
    [area.value, saved, revision] = [reply.text, reply.text, reply.revision];
    known.hidden = !reply.known.length && !reply.left_out.length;
    known.firstChild.textContent = `${count(reply.known.length, "device")} in use, with their ids${reply.left_out.length ? `; ${reply.left_out.length} left out` : ""}`;
    known.lastChild.replaceChildren(...reply.known.map(([name, id, room]) => entry(name, joined(id, room))),
      ...reply.left_out.map(([name, reason]) => entry(name, `Left out: ${reason}`)));
  }
  save.onclick = async () => {
    const text = area.value;
    const reply = await call("PUT", "catalogue", { which, revision }, text);
    tell(note, reply.error ? `Not saved. ${reply.error.message}` : "Saved. It takes effect in a few seconds.", reply.error);
    if (!reply.error) [saved, revision] = [text, reply.revision];
  };
  reload.onclick = () => (!isEdited() || confirm("Drop your changes?")) && load();
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  return () => isEdited() || load();
}

// Health

function plot(title, values, unit, none) {
  if (!values.length) return make("figure", {}, make("figcaption", {}, `${title}: ${none}`));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const shown = values.length > 1 ? values : [values[0], values[0]];
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", `0 0 ${shown.length - 1} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  line.setAttribute("points", shown.map((value, at) => `${at},${high > low ? (high - value) / (high - low) : 0.5}`).join(" "));
  svg.append(line);
  return make("figure", {}, make("figcaption", {}, `${title}: ${low} to ${high} ${unit}`), svg);
}

async function showHealth() {
  const reply = await call("GET", "health");
  const { health } = reply;
  if (!health) return tell($("state"), loggedOut ? "" : "not answering", true);
  const missing = health.commands?.not_found;
  const problems = [
    ...Object.values(health.problems),
    missing && `The devices file adds to devices that were not found: ${missing.join(", ")}`,
    health.throttled && "The processor is throttled.",
    health.under_voltage && "The power supply is too weak.",
  ].filter(Boolean);
  tell($("state"), joined(health.status, problems.length && count(problems.length, "problem")), problems.length);
  if ($("health-view").hidden || getSelection().toString()) return;
  $("problems").replaceChildren(...problems.map((problem) => make("p", { className: "bad" }, problem)));
  const figures = {
    Model: health.model,
    "Up for": age(health.uptime_s),
    Memory: `${health.memory.rss_mb} MiB`,
    Replies: `${health.counts.ok} ok, ${health.counts.unknown + health.counts.error} missed`,
    Devices: health.commands?.devices ?? 0,
    Documents: joined(String(health.documents?.files ?? 0), health.documents?.unread && `${health.documents.unread} unread`),
    Queue: health.queue.depth,
    Version: health.version,
  };
  $("figures").replaceChildren(...Object.entries(figures).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
  $("plots").replaceChildren(
    plot("Latest replies", reply.latencies, "ms", "none yet"),
    plot("Temperature, up to 2 hours", reply.temperatures, "°C", "no sensor"),
  );
  const fill = (id, rows) => $(id).replaceChildren(...(rows.length ? rows : [entry("None.")]));
  fill("timers", reply.timers.map((timer) => entry(timer)));
  fill("misses", reply.misses.reverse().map((miss) => entry(miss.text, joined(miss.why, `${age(miss.age_s)} ago`))));
  $("logout").hidden = !reply.has_password;
}

// The views

const opening = { say() {}, documents: listDocuments, devices: editor("devices"), intents: editor("intents"), health: showHealth, upkeep: showUpkeep };

function show() {
  const wanted = location.hash.slice(1);
  const name = loggedOut ? "login" : Object.hasOwn(opening, wanted) ? wanted : "say";
  for (const view of document.querySelectorAll("main > section")) view.hidden = view.id !== `${name}-view`;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  $("tabs").hidden = loggedOut;
  opening[name]?.();
}

$("login").onsubmit = async (event) => {
  event.preventDefault();
  const reply = await call("POST", "session", {}, $("password").value);
  tell($("login-note"), reply.error?.message ?? "", true);
  loggedOut = Boolean(reply.error);
  $("password").value = "";
  show();
};
$("logout").onclick = () => call("DELETE", "session").then(() => location.reload());
addEventListener("hashchange", show);
addEventListener("loggedout", () => {
  if (loggedOut) return;
  loggedOut = true;
  show();
});

await showHealth();
show();
for (let round = 1; ; round++) {
  await new Promise((done) => setTimeout(done, POLL_MS));
  if (document.hidden || loggedOut) continue;
  await showHealth();
  if (!$("upkeep-view").hidden) await showUpkeep();
  // A list has the box scan its folder, so a shelf at rest is asked for less often.
  const isBusy = !shelfShown || /"state":"(waiting|searchable)"/.test(shelfShown);
  if (!$("documents-view").hidden && (isBusy || round % 15 === 0)) await listDocuments();
}
