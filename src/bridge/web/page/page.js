// The views, the log-in, and the regular question on the box's health.

import { forgetNews } from "./actions.js";
import { $, call, closeDialogs, once, pause, tell } from "./common.js";
import { showDevices } from "./devices.js";
import { showDocuments } from "./documents.js";
import { showHealth } from "./health.js";
import { showIntents } from "./intents.js";
import { showPrograms } from "./programs.js";
import { noteHealth } from "./say.js";
import { setClock, showSettings } from "./settings.js";
import { showNotices, showToday } from "./today.js";
import { showUpkeep } from "./upkeep.js";

const POLL_MS = 2000;
// The box answers this from memory, so a longer silence means that it hangs or is gone.
const HEALTH_PATIENCE_MS = 5000;
// Marks a log-out that has not reached the box. Until it has, this browser shows nothing.
const LEAVING = "leaving";
// What draws each view. It gets the number of the round, or none when it is to look at once.
const VIEWS = {
  say: showToday, devices: showDevices, intents: showIntents, documents: showDocuments,
  programs: showPrograms, health() {}, settings: showSettings, upkeep: showUpkeep,
};
let loggedOut = Boolean(localStorage.getItem(LEAVING)), view;
// The run of the box that has been offered this browser's time.
let offeredTo;

async function askForHealth() {
  const reply = await call("GET", "health", {}, undefined, AbortSignal.timeout(HEALTH_PATIENCE_MS));
  if (loggedOut) return false;
  noteHealth(reply);
  showHealth(reply);
  if (!reply.health) return false;
  showNotices(reply);
  if (reply.health.instance !== offeredTo) {
    offeredTo = reply.health.instance;
    setClock(true);
  }
  return true;
}

function show() {
  const wanted = location.hash.slice(1);
  view = loggedOut ? "login" : Object.hasOwn(VIEWS, wanted) ? wanted : "say";
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `${view}-view`;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${view}` ? "page" : null;
  $("tabs").hidden = $("news").hidden = loggedOut;
  forgetNews();
  if (loggedOut) {
    $("logout").hidden = $("learning").hidden = true;
    tell($("state"), "");
    closeDialogs();
    return $("password").focus();
  }
  // On a phone, the keyboard would cover the day.
  if (view === "say" && !matchMedia("(pointer: coarse)").matches) $("words").focus();
  VIEWS[view]();
  askForHealth();
}

async function finishLeaving() {
  if (localStorage.getItem(LEAVING) && !(await call("DELETE", "session")).is_silence) localStorage.removeItem(LEAVING);
}

$("login").onsubmit = once(async () => {
  await finishLeaving();
  const reply = await call("POST", "session", {}, $("password").value);
  loggedOut = Boolean(reply.error);
  tell($("login-note"), reply.error?.message ?? "", true);
  $("password").ariaInvalid = reply.error && !reply.is_silence ? "true" : null;
  if (!reply.is_silence) $("password").value = "";
  show();
});
$("logout").onclick = async () => {
  sessionStorage.clear();
  localStorage.setItem(LEAVING, "yes");
  loggedOut = true;
  $("replies").replaceChildren();
  show();
  await finishLeaving();
  if (!localStorage.getItem(LEAVING)) location.reload();
};
addEventListener("hashchange", show);
addEventListener("refresh", () => VIEWS[view]?.());
addEventListener("loggedout", () => {
  if (loggedOut) return;
  loggedOut = true;
  if (view) tell($("login-note"), "The log-in has ended. Log in again.");
  show();
});

const redraw = once((round) => VIEWS[view]?.(round));

if (!loggedOut) await askForHealth();
show();
for (let round = 1; ; round++) {
  await finishLeaving();
  await pause(POLL_MS);
  if (document.hidden || loggedOut || !(await askForHealth())) continue;
  // A view that is slow to come must not hold up the question on health.
  redraw(round);
}
