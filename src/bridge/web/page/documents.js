// The documents: their list, and adding and removing them.

import { $, button, call, count, draw, entry, joined, make, report, tell } from "./common.js";
import { original } from "./reader.js";

const MAX_UPLOAD = 32 << 20;
const MAX_DROPPED_FILES = 5000;
const STATES = { waiting: "waiting to be read", searchable: "searchable, still indexing", ready: "ready", skipped: "can't be read" };
// A list has the box scan its folder, so a shelf at rest is asked for only at every so many rounds.
const ROUNDS_AT_REST = 15;
let offset = 0, isBusy = true;
// What the last upload has sent and what has gone wrong, until each file has been read.
let upload;

export async function showDocuments(round = 0) {
  if (!isBusy && round % ROUNDS_AT_REST) return;
  const reply = await call("GET", "documents", { offset });
  if (reply.error) return draw($("shelf"), reply, () => [entry(reply.error.message)]);
  isBusy = reply.documents.some((file) => ["waiting", "searchable"].includes(file.state));
  function row(file) {
    const size = joined(file.pages && count(file.pages, "page"), file.passages && count(file.passages, "passage"));
    const link = make("a", { href: original(file), target: "_blank" }, file.doc);
    const remove = button("Remove", () => removeDocument(file.doc), { ariaLabel: `Remove ${file.doc}` });
    return Object.assign(entry(link, joined(STATES[file.state], size, file.reason, file.warning), remove), { className: file.reason ? "bad" : "" });
  }
  draw($("shelf"), reply.documents, () => (reply.total ? reply.documents.map(row) : [entry("No documents yet.")]));
  const next = offset + reply.documents.length < reply.total ? offset + reply.documents.length : 0;
  Object.assign($("more"), {
    hidden: !next && !offset,
    textContent: next ? `Next of ${reply.total}` : "Back to the first",
    onclick: () => {
      offset = next;
      return showDocuments();
    },
  });
  if (upload) sumUp(reply.documents.filter((file) => upload.sent.includes(file.doc)));
}

function sumUp(files) {
  if (files.some((file) => file.state === "waiting")) return tell($("documents-note"), "Reading…");
  const unreadable = files.filter((file) => file.reason).map((file) => `${file.doc} can't be read: ${file.reason}.`);
  const troubles = [...upload.troubles, ...unreadable];
  tell($("documents-note"), [`Added ${count(upload.sent.length - unreadable.length, "file")}.`, ...troubles].join(" "), troubles.length);
  upload = null;
}

async function removeDocument(name) {
  if (!confirm(`Delete ${name} from the box?`)) return;
  report($("documents-note"), await call("DELETE", "documents", { name }), `Removed ${name}.`);
  showDocuments();
}

// Returns what went wrong, if anything.
async function send(name, file) {
  if (file.size > MAX_UPLOAD) return `${name} is over the limit of 32 MiB.`;
  const put = (replace) => call("PUT", "documents", { name, replace }, file);
  let reply = await put(false);
  if (reply.error?.message.startsWith(`${name} exists`)) {
    if (!confirm(`Replace ${name}?`)) return `${name} was left as it is.`;
    reply = await put(true);
  }
  return reply.error?.message;
}

// Takes pairs of a name and a file.
async function sendAll(files) {
  if (files.length > MAX_DROPPED_FILES) return tell($("documents-note"), `That is over ${MAX_DROPPED_FILES} files. Add them in parts.`, true);
  const outcome = { sent: [], troubles: [] };
  for (const [name, file] of files) {
    tell($("documents-note"), `Sending ${name}…`);
    const trouble = await send(name, file);
    outcome[trouble ? "troubles" : "sent"].push(trouble ?? name);
  }
  upload = outcome;
  tell($("documents-note"), outcome.troubles.join(" ") || "Reading…", outcome.troubles.length);
  await showDocuments();
}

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
    tell($("documents-note"), "The browser can't read what was dropped. Choose the files instead.", true);
  }
});
