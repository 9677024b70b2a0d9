// The form for a device. It shows the fields that the chosen kind needs to work.

import { announce } from "./actions.js";
import { changes, remover, saveEntry } from "./catalogue.js";
import { $, call, commas, post } from "./common.js";
import { verbs } from "./controls.js";
import { control, input, isTicked, number, openSheet, select, showFields, text, tick, trial } from "./sheet.js";

// `level` is the slot that a topic of its own can set. A gate and a garage door ask before they open.
const KINDS = {
  light: { label: "Light", level: "brightness" },
  switch: { label: "Plug or switch" },
  fan: { label: "Fan", level: "percentage" },
  cover: { label: "Blind, curtain or awning", level: "position" },
  gate: { label: "Gate", domain: "cover", class: "gate" },
  garage: { label: "Garage door", domain: "cover", class: "garage" },
  lock: { label: "Lock" },
  valve: { label: "Valve" },
  climate: { label: "Thermostat" },
  sensor: { label: "Sensor with a reading" },
  binary_sensor: { label: "Sensor that is on or off" },
};
const PRESETS = {
  tasmota: "Tasmota", "shelly-gen1": "Shelly, first generation", "shelly-gen1-dimmer": "Shelly dimmer, first generation",
  "shelly-gen2": "Shelly Plus, Pro or later", "shelly-gen2-dimmer": "Shelly dimmer, Plus or later", "": "Any other MQTT device",
};
const MEASURES = { "": "Something else", temperature: "Temperature", humidity: "Humidity", power: "Power", battery: "A battery's charge" };
const SENSES = { "": "Something else", door: "A door", window: "A window", motion: "Motion", moisture: "Water", smoke: "Smoke" };

const kind = () => ({ domain: text("kind"), ...KINDS[text("kind")] });
const keysOf = (domain) => verbs(domain).map((verb) => verb.toLowerCase());

function wiringFields(device) {
  const own = device?.entry ?? {};
  const chosen = device ? (device.domain === "cover" && KINDS[own.class]?.class ? own.class : device.domain) : "light";
  const [on, off] = keysOf(device?.domain).map((verb) => own.payload?.[verb]);
  // One template for every command can only be edited as text.
  const hasPayloads = typeof own.payload !== "string";
  const keyOf = (reading) => [own.readings?.[reading]?.key].flat()[0];
  const inJson = "If it reports JSON. A dot goes a level down, as in ENERGY.Power.";
  return [
    select("kind", "What is it?", chosen, Object.fromEntries(Object.entries(KINDS).map(([name, it]) => [name, it.label]))),
    select("preset", "Made by", device ? (own.preset ?? "") : "tasmota", PRESETS),
    input("topic", "Topic", own.topic, { hint: "Its topic as it is set in the device, or the one that switches it." }),
    input("channel", "Channel", own.channel, { type: "number", min: 0, max: 255, hint: "Only if it has several outputs." }),
    hasPayloads && input("on", "Message to switch on, open or lock", on, { hint: "By default ON, OPEN or LOCK." }),
    hasPayloads && input("off", "Message to switch off, close or unlock", off, { hint: "By default OFF, CLOSE or UNLOCK." }),
    input("level_topic", "Topic for its level", own.topics?.[KINDS[chosen]?.level], { hint: "If it takes one. It is sent a number from 0 to 100." }),
    input("setpoint_topic", "Topic for its set point", own.topics?.temperature, { required: !device, hint: "It is sent the degrees, as a number." }),
    input("state_topic", "State topic", own.state_topic, { hint: "Where it reports how it is." }),
    input("state_key", "Key of its state or reading", own.state_key, { hint: inJson }),
    input("temperature_key", "Key of the temperature", keyOf("temperature"), { hint: inJson }),
    input("setpoint_key", "Key of the set point", keyOf("setpoint")),
    select("measures", "What it measures", own.class ?? "", MEASURES),
    select("senses", "What it senses", own.class ?? "", SENSES),
    input("unit", "Unit", own.unit, { suggestions: ["°C", "°F", "%", "W"] }),
  ];
}

// `presets` has each preset with the domains that it is for.
function fitWiring(presets) {
  const { domain, level } = kind();
  const fitting = presets.filter(([, domains]) => domains.includes(domain)).map(([name]) => name);
  for (const option of control("preset").options) option.disabled = option.hidden = option.value !== "" && !fitting.includes(option.value);
  if (control("preset").selectedOptions[0].disabled) control("preset").value = "";
  showFields({ preset: fitting.length > 0 });
  const [hasPreset, isSensor, isThermostat] = [Boolean(text("preset")), domain.endsWith("sensor"), domain === "climate"];
  showFields({
    topic: !isSensor, channel: hasPreset, on: !hasPreset && !isSensor, off: !hasPreset && !isSensor, level_topic: !hasPreset && level,
    state_topic: !hasPreset, state_key: !hasPreset && !isThermostat, unit: domain === "sensor" || isThermostat,
    setpoint_topic: isThermostat, temperature_key: isThermostat, setpoint_key: isThermostat,
    measures: domain === "sensor", senses: domain === "binary_sensor",
  });
  control("state_topic").required = Boolean(text("temperature_key") || text("setpoint_key") || text("state_key"));
  for (const [at, way] of ["on", "off"].entries()) {
    const verb = verbs(domain)[at] ?? way;
    Object.assign($(`try-${way}`), { hidden: isSensor || (isThermostat && !text("topic")), textContent: `Try: ${verb.toLowerCase()}` });
    if (control(way)) control(way).placeholder = verb.toUpperCase();
  }
}

function wiring(device) {
  const { domain, level, class: ownClass } = kind();
  const [on, off = "off"] = keysOf(domain);
  const payload = text("on") || text("off") ? { [on]: text("on") || on.toUpperCase(), [off]: text("off") || off.toUpperCase() } : null;
  const hasOtherPayloads = Object.keys(device?.entry?.payload ?? {}).some((verb) => verb !== on && verb !== off);
  const reading = (name) => (text(`${name}_key`) ? { topic: text("state_topic"), key: text(`${name}_key`) } : null);
  return {
    ...(device && domain !== device.domain && { domain }),
    ...Object.fromEntries(["preset", "topic", "state_topic", "state_key", "unit"].map((key) => [key, text(key)])),
    class: ownClass ?? (text("measures") || text("senses")),
    channel: number("channel"),
    payload: payload ?? (hasOtherPayloads ? { [on]: "", [off]: "" } : null),
    topics: { brightness: "", percentage: "", position: "", ...(level && { [level]: text("level_topic") }), temperature: text("setpoint_topic") },
    readings: { temperature: reading("temperature"), setpoint: reading("setpoint") },
  };
}

// The entry as the form has it.
function filledIn(device, isWired) {
  // What a bridge says of a device is not copied, so that it still follows the bridge.
  const own = (key) => (!isWired && !device.entry?.[key] && text(key) === (device[key] ?? "") ? "" : text(key));
  return { name: own("name"), area: own("area"), aliases: commas(text("aliases")), confirm: isTicked("confirm"), ...(isWired && wiring(device)) };
}

// The box adds a number if this one is taken.
const wishedId = () => `${kind().domain}.${text("name").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "")}`;

export async function editDevice(device) {
  const { rooms, presets, error } = await call("GET", "devices", { filter: device?.name ?? "" });
  if (error) return announce(error.message, { isBad: true });
  const isWired = !device || device.is_own;
  // The form as it was opened. Only what is changed in it is written.
  let opened;
  const subject = () => ({ section: "devices", key: device?.entry?.id ?? device?.id ?? wishedId(), device_id: device?.id, is_new: !device, had_entry: Boolean(device?.entry) });
  const edit = () => ({ ...subject(), changes: changes(opened, filledIn(device, isWired)) });
  const tryOut = (way) => trial("", () => post("try-device", edit(), { on: way === "on" }), { id: `try-${way}` });
  openSheet({
    title: device ? device.name : "Add a device",
    key: `device ${device?.id ?? ""}`,
    fields: [
      input("name", "Name", device?.name, { required: true, maxLength: 100, autocapitalize: "words", placeholder: "Reading Lamp" }),
      input("area", "Room", device?.area, { maxLength: 100, autocapitalize: "words", suggestions: rooms }),
      ...(isWired ? wiringFields(device) : []),
      input("aliases", "Other names", device?.entry?.aliases?.join(", "), { hint: "With commas between them." }),
      tick("confirm", "Ask first, before anything is done with it", device?.entry?.confirm),
    ],
    fit: () => isWired && fitWiring(presets),
    read: () => {
      opened = device && filledIn(device, isWired);
    },
    submit: ["Save", () => saveEntry(edit(), text("name"))],
    buttons: [isWired && tryOut("on"), isWired && tryOut("off"), device?.is_own && remover(subject(), device.name)],
  });
}
