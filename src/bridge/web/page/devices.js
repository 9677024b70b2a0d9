// The devices by room, and the form for one.

import { changes, editor, saveEntry } from "./catalogue.js";
import { $, button, call, count, draw, entry, joined, make, post, report } from "./common.js";
import { closeSheet, control, input, isTicked, openSheet, select, sheetNote, showInSheet, text, tick } from "./sheet.js";

const KINDS = {
  light: "Light", switch: "Plug or switch", fan: "Fan", cover: "Blind, gate or garage door", lock: "Lock", valve: "Valve",
  climate: "Thermostat", sensor: "Sensor with a reading", binary_sensor: "Sensor that is on or off",
};
const PRESETS = {
  tasmota: "Tasmota", "shelly-gen1": "Shelly, first generation", "shelly-gen1-dimmer": "Shelly dimmer, first generation",
  "shelly-gen2": "Shelly Plus, Pro or later", "shelly-gen2-dimmer": "Shelly dimmer, Plus or later", "": "Any other MQTT device",
};
const VERBS = { cover: ["open", "close"], valve: ["open", "close"], lock: ["lock", "unlock"] };
const verbs = (domain) => VERBS[domain] ?? ["on", "off"];
let home = { devices: [], rooms: [], left_out: [] };

const loadText = editor("devices", showDevices);

export async function showDevices() {
  const reply = await call("GET", "devices", { filter: $("device-filter").value });
  loadText();
  if (reply.error) return;
  home = reply;
  $("add-device").hidden = Boolean(reply.no_forms);
  const rooms = Map.groupBy(reply.devices, (device) => device.area ?? "No room");
  const row = (device) => entry(
    device.name,
    joined(device.state, device.source, device.is_guarded && "asks first"),
    !reply.no_forms && !device.is_reading && button("Edit", () => edit(device), { ariaLabel: `Edit ${device.name}` }),
  );
  const more = reply.total - reply.devices.length;
  const none = $("device-filter").value ? "No device fits that." : "No devices yet. Add one here, or connect Zigbee2MQTT or Home Assistant under Settings.";
  draw($("rooms"), [reply.devices, reply.no_forms, none], () => [
    reply.no_forms && make("p", { className: "note" }, reply.no_forms),
    ...[...rooms].flatMap(([room, devices]) => [make("h2", {}, room), make("ul", { className: "list" }, ...devices.map(row))]),
    !reply.total && make("p", {}, none),
    more > 0 && make("p", { className: "note" }, `${more} more. Find one by its name or its room.`),
  ]);
  $("left-out").hidden = !reply.left_out.length;
  $("left-out").firstChild.textContent = `${count(reply.left_out.length, "device")} left out`;
  draw($("left-out").lastChild, reply.left_out, () => reply.left_out.map(([name, reason]) => entry(name, reason)));
}

// Shows the fields that the chosen kind and preset need.
function fitWiring() {
  const [hasPreset, isSensor] = [Boolean(text("preset")), text("domain").endsWith("sensor")];
  const shown = { preset: !isSensor, topic: !isSensor, channel: hasPreset && !isSensor, state_topic: !hasPreset || isSensor };
  shown.on = shown.off = !hasPreset && !isSensor;
  for (const [name, isShown] of Object.entries(shown)) {
    if (control(name)) control(name).closest("label").hidden = !isShown;
  }
  for (const [at, id] of ["try-on", "try-off"].entries()) {
    Object.assign($(id), { hidden: isSensor, textContent: `Try: ${verbs(text("domain"))[at]}` });
  }
}

function wiringFields(device) {
  const own = device?.entry ?? {};
  const [on, off] = verbs(device?.domain).map((verb) => own.payload?.[verb]);
  // One template for every command can only be edited as text.
  const hasPayloads = typeof own.payload !== "string";
  return [
    select("domain", "What is it?", device?.domain ?? "light", KINDS),
    select("preset", "Made by", device ? (own.preset ?? "") : "tasmota", PRESETS),
    input("topic", "Topic", own.topic, { hint: "As it is set in the device, under MQTT." }),
    input("channel", "Channel", own.channel, { type: "number", min: 0, max: 255, hint: "Only if it has several outputs." }),
    input("state_topic", "State topic", own.state_topic, { hint: "Where it reports how it is." }),
    hasPayloads && input("on", "Message to switch on, open or lock", on, { placeholder: "ON, OPEN or LOCK" }),
    hasPayloads && input("off", "Message to switch off, close or unlock", off, { placeholder: "OFF, CLOSE or UNLOCK" }),
  ];
}

// The entry as the form has it.
function filledIn(device, isWired) {
  const aliases = text("aliases").split(",").map((alias) => alias.trim()).filter(Boolean);
  // What a bridge says of a device is not copied, so that it still follows the bridge.
  const own = (key, value) => (!isWired && !device.entry?.[key] && value === (device[key] ?? "") ? "" : value);
  const about = { name: own("name", text("name")), area: own("area", text("area")), aliases, confirm: isTicked("confirm") };
  if (!isWired) return about;
  const given = (name) => (control(name) && !control(name).closest("label").hidden ? text(name) : "");
  const [on, off] = verbs(text("domain"));
  const payload = given("on") || given("off") ? { [on]: given("on") || on.toUpperCase(), [off]: given("off") || off.toUpperCase() } : null;
  const hasOtherPayloads = Object.keys(device?.entry?.payload ?? {}).some((verb) => verb !== on && verb !== off);
  return {
    ...about,
    ...(device && text("domain") !== device.domain && { domain: text("domain") }),
    preset: given("preset"),
    topic: given("topic"),
    channel: given("channel") === "" ? "" : Number(given("channel")),
    state_topic: given("state_topic"),
    payload: payload ?? (hasOtherPayloads ? { [on]: "", [off]: "" } : null),
  };
}

function newId() {
  const stem = `${text("domain")}.${text("name").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "")}`;
  let id = stem;
  for (let number = 2; home.devices.some((device) => device.id === id); number++) id = `${stem}_${number}`;
  return id;
}

function edit(device) {
  const isWired = !device || device.is_own;
  // The form as it was opened. Only what is changed in it is written.
  let opened;
  const now = () => ({ key: device?.entry?.id ?? device?.id ?? newId(), is_new: !device, changes: changes(opened, filledIn(device, isWired)) });
  async function finish(edit, done) {
    const reply = await saveEntry("devices", edit.key, edit);
    if (!report(sheetNote, reply, "")) return;
    closeSheet();
    report($("devices-note"), reply, done);
    showDevices();
  }
  const answer = async (request) => showInSheet(await post("say", request), answer);
  const trial = (id, on) => button("", async () => {
    if ($("sheet-form").reportValidity()) showInSheet(await post("try-device", { section: "devices", ...now() }, { on }), answer);
  }, { id });
  openSheet(
    device ? device.name : "Add a device",
    [
      input("name", "Name", device?.name, { required: true, maxLength: 100, autocapitalize: "words", placeholder: "Reading Lamp" }),
      input("area", "Room", device?.area, { maxLength: 100, autocapitalize: "words", suggestions: home.rooms }),
      ...(isWired ? wiringFields(device) : []),
      input("aliases", "Other names", device?.entry?.aliases?.join(", "), { hint: "With commas between them." }),
      tick("confirm", "Ask first, before anything is done with it", device?.entry?.confirm),
    ],
    ["Save", () => finish(now(), `Saved ${text("name")}.`)],
    isWired && trial("try-on", true),
    isWired && trial("try-off", false),
    device?.is_own && button("Remove", () => confirm(`Remove ${device.name}?`) && finish({ key: device.entry.id, removes: true }, `Removed ${device.name}.`)),
  );
  if (isWired) {
    control("domain").onchange = control("preset").onchange = fitWiring;
    fitWiring();
  }
  opened = device && filledIn(device, isWired);
}

export const addDevice = () => edit();
$("add-device").onclick = addDevice;
$("device-filter").oninput = showDevices;
