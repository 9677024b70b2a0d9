// Backups, models and updates.

import { $, SILENCE, button, call, entry, joined, make, once, tell } from "./common.js";

const mib = (bytes) => `${Math.round(bytes / 2 ** 20)} MiB`;
const report = (note, reply) => {
  tell($(note), reply.error?.message ?? reply.message, reply.error || reply.is_partial);
  return showUpkeep();
};
let known = {}, shown;

export async function showUpkeep() {
  const reply = await call("GET", "upkeep");
  if (reply.error) return;
  known = reply;
  const now = JSON.stringify({ ...reply, room: 0 });
  if (now === shown) return;
  shown = now;
  $("secrets-choice").hidden = !reply.has_password;
  $("system").hidden = reply.box === null;
  const lines = (reply.box ?? "").split("\n").filter(Boolean);
  $("box").replaceChildren(...lines.map((line) => make("li", { className: line.startsWith("PROBLEM") ? "bad" : "" }, line)));
  const change = (label, method, name, question) =>
    button(label, async () => confirm(question) && report("model-note", await call(method, "model", { name })), { ariaLabel: `${label} ${name}` });
  $("models").replaceChildren(...reply.models.map(([name, bytes]) => entry(
    name,
    joined(mib(bytes), name === reply.in_use && "in use"),
    name !== reply.chosen && change("Use", "POST", name, `Change to ${name}? The box answers nothing while it tests it.`),
    name !== reply.in_use && change("Remove", "DELETE", name, `Delete ${name} from the box?`),
  )));
}

// `fetch` tells nothing of an upload's progress.
const send = (path, file, note) => new Promise((done) => {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json", onloadend: () => done(request.response ?? SILENCE) });
  request.upload.onprogress = ({ loaded, total }) => tell($(note), loaded < total ? `Sent ${mib(loaded)} of ${mib(total)}…` : "Checking it…");
  request.open("PUT", `api/${path}?${new URLSearchParams({ name: file.name })}`);
  request.setRequestHeader("X-Piwit", "1");
  request.send(file);
});

// The box refuses a file that is too large before it has arrived, but a browser doesn't show why.
function takeFile(id, path, note, question) {
  $(id).onchange = async () => {
    const [file] = $(id).files;
    $(id).value = "";
    if (!file) return;
    const [limit, where] = id === "model" && known.largest_model < known.room ? [known.largest_model, "in memory"] : [known.room, "on the disk"];
    if (file.size > limit) return tell($(note), `${file.name} has ${mib(file.size)}, and there is room for ${mib(limit)} ${where}.`, true);
    if (question && !confirm(question(file.name))) return;
    const reply = await send(path, file, note);
    report(note, reply.question ? await call(confirm(reply.question) ? "POST" : "DELETE", path) : reply);
  };
}

takeFile("restore", "backup", "backup-note");
takeFile("model", "model", "model-note");
takeFile("update", "update", "update-note", (name) => `Install ${name}? The box then restarts.`);

$("back-up").onclick = once(async () => {
  const secrets = $("secrets").checked;
  const reply = await call("GET", "backup", { secrets, check: true });
  report("backup-note", reply);
  const download = `piwit-backup-${new Date().toISOString().slice(0, 10)}.zip`;
  if (!reply.error) make("a", { href: `api/backup?secrets=${secrets}`, download }).click();
});
