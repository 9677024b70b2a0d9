// The views, the log-in, and the regular question on the box's health.

import { $, call, once, report, tell } from "./common.js";
import { showDevices } from "./devices.js";
import { showDocuments } from "./documents.js";
import { showHealth } from "./health.js";
import { showIntents } from "./intents.js";
import { forgetReplies, noteHealth } from "./say.js";
import { setClock, showSettings } from "./settings.js";
import { showUpkeep } from "./upkeep.js";

const POLL_MS = 2000;
// The box answers this from memory, so a longer silence means that it hangs or is gone.
const HEALTH_PATIENCE_MS = 5000;
// What draws each view. It gets the number of the round, or none when the view is opened.
const VIEWS = { say() {}, devices: showDevices, intents: showIntents, documents: showDocuments, health() {}, settings: showSettings, upkeep: showUpkeep };
let loggedOut = false, view;
// The run of the box that has been offered this browser's time.
let offeredTo;

async function askForHealth() {
  const reply = await call("GET", "health", {}, undefined, AbortSignal.timeout(HEALTH_PATIENCE_MS));
  noteHealth(reply);
  if (reply.health && reply.health.instance !== offeredTo) {
    offeredTo = reply.health.instance;
    setClock(true);
  }
  if (loggedOut) tell($("state"), "");
  else showHealth(reply);
  return Boolean(reply.health);
}

function show() {
  const wanted = location.hash.slice(1);
  view = loggedOut ? "login" : Object.hasOwn(VIEWS, wanted) ? wanted : "say";
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `${view}-view`;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${view}` ? "page" : null;
  $("tabs").hidden = loggedOut;
  if (loggedOut) {
    $("logout").hidden = $("learning").hidden = true;
    document.querySelector("dialog[open]")?.close();
    return $("password").focus();
  }
  if (view === "say") $("words").focus();
  VIEWS[view]();
  askForHealth();
}

$("login").onsubmit = once(async () => {
  const reply = await call("POST", "session", {}, $("password").value);
  loggedOut = !report($("login-note"), reply, "");
  $("password").value = "";
  show();
});
$("logout").onclick = async () => {
  forgetReplies();
  await call("DELETE", "session");
  location.reload();
};
addEventListener("hashchange", show);
addEventListener("loggedout", () => {
  if (loggedOut) return;
  loggedOut = true;
  if (view) tell($("login-note"), "The box has restarted, or the log-in has ended. Log in again.");
  show();
});

const redraw = once((round) => VIEWS[view]?.(round));

await askForHealth();
show();
for (let round = 1; ; round++) {
  await new Promise((done) => setTimeout(done, POLL_MS));
  if (document.hidden || loggedOut || !(await askForHealth())) continue;
  // A view that is slow to come must not hold up the question on health.
  redraw(round);
}
