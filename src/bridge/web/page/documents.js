// The documents: their list and a search, adding and removing them, and the corrections of their answers.

import { act, announce, perform } from "./actions.js";
import { $, button, call, count, drawEach, drawList, entry, joined, make, once, post } from "./common.js";
import { original, passage } from "./reader.js";

const FOUND = 10;
const MAX_UPLOAD = 32 << 20;
const MAX_DROPPED_FILES = 5000;
const STATES = { waiting: "waiting to be read", searchable: "searchable, still indexing", ready: "ready", skipped: "can't be read" };
// A list has the box scan its folder, so a shelf at rest is asked for only at every so many rounds.
const ROUNDS_AT_REST = 15;
let offset = 0, isBusy = true, listed;
// The files of the last upload, each with its name and how it stands.
let upload = [];

function row(file) {
  const name = file.doc;
  const size = joined(file.pages && count(file.pages, "page"), file.passages && count(file.passages, "passage"));
  const mark = (left_out) => () => call("POST", "left-out", { name, left_out });
  const [label, done] = file.excluded ? ["Include", `${name} answers again.`] : ["Leave out", `${name} is left out of answers.`];
  const item = entry(
    make("a", { href: original(file), target: "_blank" }, name),
    joined(file.excluded ? "left out" : STATES[file.state], size, file.reason, file.warning),
    !file.reason && button(label, () => act(mark(!file.excluded), done), { ariaLabel: `${label} ${name}`, className: "quiet mark" }),
    button("Remove", () => act(() => call("DELETE", "documents", { name }), `Removed ${name}.`), { ariaLabel: `Remove ${name}`, className: "quiet remove" }),
  );
  return Object.assign(item, { className: file.reason ? "bad" : "" });
}

export async function showDocuments(round = 0) {
  if (!isBusy && round % ROUNDS_AT_REST) return;
  const reply = await call("GET", "documents", { offset });
  isBusy = Boolean(reply.error) || reply.documents.some((file) => ["waiting", "searchable"].includes(file.state));
  if (reply.error) return reply.is_silence || drawList("shelf", [], row, reply.error.message);
  drawList("shelf", reply.documents, row, "No documents yet.");
  // What was found may have been removed or left out.
  const names = JSON.stringify(reply.documents.map((file) => [file.doc, file.excluded]));
  if (names !== listed) $("found").replaceChildren();
  listed = names;
  const next = offset + reply.documents.length < reply.total ? offset + reply.documents.length : 0;
  Object.assign($("more"), {
    hidden: !next && !offset,
    textContent: next ? `Next of ${reply.total}` : "Back to the first",
    onclick: () => {
      offset = next;
      return showDocuments();
    },
  });
  if (upload.length && upload.every((it) => it.isSent || it.trouble)) sumUp(reply.documents);
  await showCorrections();
}

async function showCorrections() {
  const { corrections } = await call("GET", "corrections");
  if (!corrections) return;
  const latest = [...Map.groupBy(corrections, (it) => it.question).values()].map((all) => all.at(-1));
  const forget = ({ question }) => button("Forget", () => act(() => call("DELETE", "corrections", { question }), `Forgot the correction for “${question}”.`), { ariaLabel: `Forget: ${question}` });
  $("corrections").parentElement.hidden = !latest.length;
  drawList("corrections", latest, (it) => entry(it.question, it.right ?? "One answer is withheld.", forget(it)));
}

// Once all have been read, says how many were added, and lists each of the others with its cause.
function sumUp(shelf) {
  const files = upload.map((it) => ({ ...it, ...(it.isSent && shelf.find((file) => file.doc === it.name)) }));
  if (files.some((file) => file.state === "waiting")) return announce("Reading…", { stays: true });
  const failed = files.filter((file) => file.trouble ?? file.reason);
  drawEach($("not-added"), failed, (file) => entry(file.name, file.trouble ?? `It can't be read: ${file.reason}.`));
  announce(`Added ${count(files.length - failed.length, "file")}${failed.length ? ` of ${files.length}` : ""}.`, { isBad: failed.length === files.length });
  upload = [];
}

// Returns what went wrong, if anything.
async function send(name, file) {
  if (file.size > MAX_UPLOAD) return "It is over the limit of 32 MiB.";
  const reply = await perform((query) => call("PUT", "documents", { name, ...query }, file));
  return reply.status === "declined" ? "The old one was kept." : reply.error?.message;
}

// Takes pairs of a name and a file.
async function sendAll(files) {
  if (files.length > MAX_DROPPED_FILES) return announce(`That is over ${MAX_DROPPED_FILES} files. Add them in parts.`, { isBad: true });
  const added = files.map(([name]) => ({ name }));
  upload.push(...added);
  $("not-added").replaceChildren();
  for (const [at, [name, file]] of files.entries()) {
    announce(`Sending ${name}…`, { stays: true });
    added[at].trouble = await send(name, file);
    added[at].isSent = !added[at].trouble;
  }
  await showDocuments();
  // The box has gone, and can't tell how those that arrived have fared.
  if (upload.length && upload.every((it) => it.trouble)) sumUp([]);
}

const marked = (text, quote) => text.split(quote).flatMap((part, at) => (at ? [make("mark", {}, quote), part] : [part]));

$("search").onsubmit = once(async () => {
  const reply = await post("program", { text: $("query").value, limit: FOUND }, { topic: "search" });
  // Several sentences of one block may be found.
  const blocks = Map.groupBy(reply.sources ?? [], (source) => source.context ?? source.quote);
  const found = [...blocks].map(([block, [best]]) => passage(best, [make("p", {}, ...marked(block, best.quote))]));
  $("found").replaceChildren(...(found.length ? found : [make("p", {}, reply.error?.message ?? "Nothing is found.")]));
});
$("query").oninput = () => $("query").value || $("found").replaceChildren();
addEventListener("hashchange", () => upload.length || $("not-added").replaceChildren());

// A dropped file, or all that are in a dropped folder, but for the hidden ones.
async function filesOf(dropped) {
  if (dropped.name.startsWith(".")) return [];
  if (dropped.isFile) return [[dropped.fullPath.slice(1), await new Promise((done, fail) => dropped.file(done, fail))]];
  const [reader, all] = [dropped.createReader(), []];
  const next = () => new Promise((done, fail) => reader.readEntries(done, fail));
  for (let some = await next(); some.length && all.length <= MAX_DROPPED_FILES; some = await next()) {
    for (const inner of some) all.push(...(await filesOf(inner)));
  }
  return all;
}

$("files").onchange = async () => {
  const files = [...$("files").files].map((file) => [file.name, file]);
  $("files").value = "";
  await sendAll(files);
};
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", async (event) => {
  if (!event.dataTransfer.files.length || event.target.matches("#upkeep-view input")) return;
  event.preventDefault();
  location.hash = "documents";
  const dropped = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  try {
    await sendAll((await Promise.all(dropped.map(filesOf))).flat());
  } catch {
    announce("The browser can't read what was dropped. Choose the files instead.", { isBad: true });
  }
});
