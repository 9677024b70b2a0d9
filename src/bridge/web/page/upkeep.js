// Backups, models and updates.

import { act, agree, announce, conclude } from "./actions.js";
import { $, SILENCE, button, call, drawEach, entry, joined, make, once, plain } from "./common.js";

const mib = (bytes) => `${Math.round(bytes / 2 ** 20)} MiB`;
let known = {};

export async function showUpkeep() {
  const reply = await call("GET", "upkeep");
  if (reply.error) return;
  known = reply;
  $("secrets-choice").hidden = !reply.has_password;
  $("system").hidden = reply.box === null;
  drawEach($("box"), (reply.box ?? "").split("\n").filter(Boolean), (line) => make("li", { className: line.startsWith("PROBLEM") ? "bad" : "" }, plain(line)));
  const change = (label, method, name, done) => button(label, () => act((query) => call(method, "model", { name, ...query }), done), { ariaLabel: `${label} ${name}` });
  const row = ([name, bytes, isInUse, isChosen]) => entry(
    name,
    joined(mib(bytes), isInUse && "in use"),
    !isChosen && change("Use", "POST", name, `${name} is in use.`),
    !isInUse && change("Remove", "DELETE", name, `Removed ${name}.`),
  );
  drawEach($("models"), reply.models.map(([name, bytes]) => [name, bytes, name === reply.in_use, name === reply.chosen]), row);
}

// `fetch` tells nothing of an upload's progress.
const send = (path, file) => new Promise((done) => {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json", onloadend: () => done(request.response ?? SILENCE) });
  request.upload.onprogress = ({ loaded, total }) => announce(loaded < total ? `Sent ${mib(loaded)} of ${mib(total)}…` : "Checking it…", { stays: true });
  request.open("PUT", `api/${path}?${new URLSearchParams({ name: file.name })}`);
  request.setRequestHeader("X-Piwit", "1");
  request.send(file);
});

// The box refuses a file that is too large before it has arrived, but a browser doesn't show why.
function takeFile(id, path, question) {
  $(id).onchange = async () => {
    const [file] = $(id).files;
    $(id).value = "";
    if (!file) return;
    const [limit, where] = id === "model" && known.largest_model < known.room ? [known.largest_model, "in memory"] : [known.room, "on the disk"];
    if (file.size > limit) return announce(`${file.name} has ${mib(file.size)}, and there is room for ${mib(limit)} ${where}.`, { isBad: true });
    if (question && !(await agree(question(file.name)))) return;
    // The file waits on the box, so it is not sent again after a yes.
    const reply = await send(path, file);
    // What could be undone belongs to the time before.
    if (!reply.error) $("news").replaceChildren();
    conclude(reply.consent ? await call((await agree(reply.consent)) ? "POST" : "DELETE", path) : reply);
  };
}

takeFile("restore", "backup");
takeFile("model", "model");
takeFile("update", "update", (name) => `Install ${name}? The box then restarts.`);

$("back-up").onclick = once(async () => {
  const secrets = $("secrets").checked;
  const reply = await call("GET", "backup", { secrets, check: true });
  conclude(reply);
  const download = `piwit-backup-${new Date().toISOString().slice(0, 10)}.zip`;
  if (!reply.error) make("a", { href: `api/backup?secrets=${secrets}`, download }).click();
});
