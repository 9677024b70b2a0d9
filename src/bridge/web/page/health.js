// Whether all is well and otherwise what to do, and what a new box still lacks.

import { act } from "./actions.js";
import { $, age, button, capitalised, count, drawEach, drawList, entry, joined, make, plain, tell } from "./common.js";
import { editDevice } from "./device-form.js";
import { openSetting, setClock } from "./settings.js";
import { teach } from "./teach.js";

const go = (label, view) => () => button(label, () => location.assign(`#${view}`));
const setting = (label, name) => () => button(label, () => openSetting(name));
const clockButton = () => button("Set the clock", () => act(() => setClock()));
const STORES = ["timers", "notebook", "taught", "guesses", "bindings", "clock_settings", "names", "zigbee_list", "announcements", "accounts", "log_ins", "corrections", "broker_accounts"];
const UNSAVED = ["If it can't be written, make room on the card. If it can't be read, restore a backup.", go("Upkeep", "upkeep")];
// What to do about each part's problem, and the button that leads there.
const ADVICE = {
  broker: ["Check that the broker runs, and its address and log-in.", setting("Broker", "broker")],
  home_assistant: ["Check its address and the token.", setting("Home Assistant", "home_assistant")],
  zigbee2mqtt: ["Check that Zigbee2MQTT runs, and uses the same broker and base topic.", setting("Zigbee2MQTT", "zigbee2mqtt")],
  catalogue: ["Mend that line. Until then, the last good file is in use.", go("Devices", "devices")],
  marks: ["Mend or remove those entries in the devices file.", go("Devices", "devices")],
  routines: ["Reword that step, or save its routine again if a new device has that name.", go("Routines", "intents")],
  broken: ["Cancel or forget each, and set or teach it anew.", go("Routines", "intents")],
  owed: ["Check that device, or switch it by hand.", go("Devices", "devices")],
  clock: ["Give it this browser's time.", clockButton],
  documents: ["Look at the documents, and at the room on the card.", go("Documents", "documents")],
  model: ["Choose another model.", go("Upkeep", "upkeep")],
  exam: ["Choose another model.", go("Upkeep", "upkeep")],
  time_server: ["Check its name, or leave it blank.", setting("Time", "time")],
  plain_password: ["Move each client to an account, or to port 8883. Then allow the password only over TLS.", go("Accounts", "settings")],
  upstream: ["Check that the upstream server runs, and its address and key."],
  ...Object.fromEntries(STORES.map((store) => [store, UNSAVED])),
};

const TIME_SOURCES = {
  router: "the router", browser: "a browser", broker_host: "the broker's host", home_assistant: "Home Assistant",
  owner: "a browser", system: "the system's clock", time_server: "the time server",
};

// Each with its text, what to do, and perhaps a button.
function problemsOf({ health, knows_time, box_problems }) {
  const told = Object.values(health.problems);
  const missing = health.commands?.not_found;
  return [
    ...Object.entries(health.problems).map(([part, text]) => [capitalised(plain(text)), ...(ADVICE[part] ?? ["If this stays, restart the box."])]),
    ...box_problems.filter((line) => !told.some((text) => line.includes(text))).map((line) => [capitalised(plain(line)), "The box found this at its start.", go("Upkeep", "upkeep")]),
    !knows_time && !health.problems.clock && ["The box doesn't know the time.", ...ADVICE.clock],
    missing && [`The devices file adds to devices that were not found: ${missing.join(", ")}`, ...ADVICE.marks],
    health.throttled && ["The processor is too hot, and slows down.", "Give it a heat sink, a fan or more air."],
    health.under_voltage && ["The power supply is too weak.", "Use Raspberry Pi's own, with a short cable."],
  ].filter(Boolean);
}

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

function showFirstRun({ devices, health, knows_time }) {
  const hasDocuments = !health.documents || health.documents.files > 0;
  const isNew = !devices || !health.counts.ok;
  $("first-run").hidden = knows_time && (devices ? hasDocuments || !isNew : false);
  const steps = () => [
    !knows_time && entry("The box doesn't know the time.", "Schedules need it.", clockButton()),
    ...(devices ? [entry(`It has ${count(devices, "device")}.`, "Give each a room, and try it.", go("Devices", "devices")())] : [
      entry("It has found no devices yet.", "Add one by its MQTT topic: Tasmota, Shelly or any other.", button("Add a device", () => editDevice())),
      entry("Do you use Zigbee2MQTT?", "Its devices come by themselves.", setting("Connect", "zigbee2mqtt")()),
      entry("Do you use Home Assistant?", "What you expose to Assist comes by itself.", setting("Connect", "home_assistant")()),
    ]),
    !hasDocuments && entry("Add a manual, and ask it questions.", "You can drop it anywhere on this page.", go("Documents", "documents")()),
  ];
  drawEach($("next-steps"), [[devices, hasDocuments, knows_time]], () => make("ul", { className: "list" }, ...steps()));
}

// `reply` has no `health` if the box is silent.
export function showHealth(reply) {
  const { health } = reply;
  if (!health) {
    tell($("state"), "not answering", true);
    return tell($("verdict"), "The box doesn't answer. Check its power and its network.", true);
  }
  const problems = problemsOf(reply);
  const isStarting = health.status !== "online";
  tell($("state"), joined(health.status, problems.length && count(problems.length, "problem")), problems.length);
  const verdict = isStarting ? "The box is starting." : "All is well.";
  tell($("verdict"), problems.length ? `${count(problems.length, "thing")} to see to.` : verdict, problems.length);
  $("learning").hidden = !reply.is_learning;
  $("logout").hidden = !reply.has_password;
  showFirstRun(reply);
  if ($("health-view").hidden || getSelection().toString()) return;
  drawEach($("problems"), problems, ([text, advice, lead]) => entry(text, advice, lead?.()));
  const figures = {
    Model: health.model,
    "Up for": age(health.uptime_s),
    Memory: `${health.memory.rss_mb} MiB`,
    Replies: `${health.counts.ok} ok, ${reply.missed} missed`,
    Devices: reply.devices,
    Documents: joined(String(health.documents?.files ?? 0), health.documents?.unread && `${health.documents.unread} unread`),
    Time: reply.knows_time ? `${reply.time}, from ${TIME_SOURCES[health.time_source]}` : "not known",
    Version: health.version,
  };
  $("figures").replaceChildren(...Object.entries(figures).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
  tell($("exam"), health.exam ? `Exam: ${health.exam.summary}` : "");
  $("plots").replaceChildren(
    plot("Latest replies", reply.latencies, "ms", "none yet"),
    plot("Temperature, up to 2 hours", reply.temperatures, "°C", "no sensor"),
  );
  const misses = reply.misses.reverse().map((miss) => ({ ...miss, age_s: miss.age_s < 60 ? "just now" : `${age(miss.age_s)} ago` }));
  const lesson = (text) => button("Teach", () => teach(text), { ariaLabel: `Teach: ${text}` });
  drawList("misses", misses, (miss) => entry(miss.text, joined(miss.why, miss.age_s), miss.was_said && lesson(miss.text)), "None.");
}
