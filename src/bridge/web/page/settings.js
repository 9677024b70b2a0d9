// The bridges, the time zone and privacy. A secret goes to the box, and never comes back.

import { showAccounts } from "./accounts.js";
import { announce } from "./actions.js";
import { $, button, call, drawEach, entry, make, post } from "./common.js";
import { control, finish, input, isTicked, openSheet, text, tick, trial } from "./sheet.js";

const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
const about = (words) => make("p", {}, words);
const secret = (name, label, isSet, hint) =>
  input(name, label, "", { type: "password", autocomplete: "new-password", placeholder: isSet ? "Stays as it is" : "", hint });
// A secret that is left blank stays as it is.
const typed = (key, name) => (text(name) ? { [key]: text(name) } : {});
const PRIVACY = {
  "service.log_requests": "Write what is said into the log",
  "service.publish_escalated": "Publish what is not understood on MQTT, for other programs",
  "commands.remember": "Store the words of a guess that someone has agreed to",
};

// An `offer` is taken only by a box that has no better time.
export const setClock = (offer = false) => post("clock", { unix: Date.now() / 1000, zone: browserZone() }, { offer });

// Each has a title, how it now is, its fields, the settings that those give, and perhaps a test or a button.
const SETTINGS = {
  zigbee2mqtt: {
    title: "Zigbee2MQTT",
    state: (now) => now["zigbee2mqtt.base_topic"] && `On, under ${now["zigbee2mqtt.base_topic"]}`,
    fields: (now) => [
      about(now["mqtt.broker"]
        ? `Zigbee2MQTT has to use the same broker as piwit: ${now["mqtt.broker"]}.`
        : `Zigbee2MQTT has to use the same broker as piwit. Point it to mqtt://${location.hostname}, with an account from this page whose topic is its base topic; or give its broker under MQTT broker.`),
      input("base", "Base topic", now["zigbee2mqtt.base_topic"] ?? "zigbee2mqtt", { hint: "Leave it blank to disconnect." }),
    ],
    values: () => ({ "zigbee2mqtt.base_topic": text("base") || null }),
  },
  home_assistant: {
    title: "Home Assistant",
    state: (now) => now["home_assistant.url"],
    fields: (now) => [
      input("url", "Address", now["home_assistant.url"], { placeholder: "http://homeassistant.local:8123", hint: "Leave it blank to disconnect." }),
      secret("token", "Token", now["home_assistant.token"], "In Home Assistant, as an administrator: your profile, Security, Long-lived access tokens."),
    ],
    values: () => ({ "home_assistant.url": text("url") || null, ...typed("home_assistant.token", "token") }),
    isTested: true,
  },
  discovery: {
    title: "Devices that announce themselves",
    state: (now) => now["mqtt_discovery.prefix"] && "On",
    fields: (now) => [
      about("ESPHome, Tasmota and many more do, once they use the same broker as piwit."),
      input("prefix", "Discovery prefix", now["mqtt_discovery.prefix"] ?? "homeassistant", { hint: "Leave it blank to turn this off." }),
    ],
    values: () => ({ "mqtt_discovery.prefix": text("prefix") || null }),
  },
  broker: {
    title: "MQTT broker",
    state: (now) => now["mqtt.broker"] ?? "The one on this box",
    fields: (now) => [
      input("broker", "Address", now["mqtt.broker"], { placeholder: "mqtt://homeassistant.local:1883", hint: "Leave it blank for the one on this box." }),
      input("user", "User", now["mqtt.username"]),
      secret("password", "Password", now["mqtt.password"]),
    ],
    values: () => ({ "mqtt.broker": text("broker") || null, "mqtt.username": text("user") || null, ...typed("mqtt.password", "password") }),
    isTested: true,
    fit: () => {
      control("user").required = Boolean(text("password"));
    },
  },
  wyoming: {
    title: "Voice through Home Assistant",
    state: (now) => now["wyoming.allow"]?.join(", "),
    fields: (now) => [
      about("Home Assistant then finds piwit as a conversation agent, under Wyoming."),
      input("allow", "Home Assistant's IP address", now["wyoming.allow"]?.join(", "), { placeholder: "192.168.1.5", hint: "Leave it blank to turn this off." }),
    ],
    values: () => ({ "wyoming.allow": text("allow") ? text("allow").split(/[\s,]+/).filter(Boolean) : null }),
  },
  time: {
    title: "Time zone and clock",
    state: (now) => now.time_zone ?? "No time zone is fixed",
    fields: (now) => [input("zone", "Time zone", now.time_zone ?? browserZone(), { suggestions: Intl.supportedValuesOf("timeZone") }),
      input("server", "Time server", now.time_server, { placeholder: "pool.ntp.org", hint: "Blank: the box asks only your router, Home Assistant, the broker's host and this browser." })],
    values: () => ({ time_zone: text("zone") || null, time_server: text("server") || null }),
    button: () => trial("Set the clock from this browser", () => setClock()),
  },
  privacy: {
    title: "Privacy",
    state: (now) => (Object.keys(PRIVACY).some((key) => now[key]) ? "Some of what is said is kept or passed on" : "What is said is not logged or passed on"),
    fields: (now) => Object.entries(PRIVACY).map(([key, label]) => tick(key, label, now[key])),
    values: () => Object.fromEntries(Object.keys(PRIVACY).map((key) => [key, isTicked(key) || null])),
  },
};

export async function openSetting(name) {
  const [setting, reply] = [SETTINGS[name], await call("GET", "settings")];
  if (reply.error) return announce(reply.error.message, { isBad: true });
  openSheet({
    title: setting.title,
    fields: setting.fields(reply.values),
    fit: setting.fit,
    submit: ["Save and restart", () => finish((query) => post("settings", setting.values(), query), `Saved: ${setting.title}.`)],
    buttons: [setting.isTested && trial("Test", () => post("test-settings", setting.values())), setting.button?.()],
  });
}

export async function showSettings() {
  const reply = await call("GET", "settings");
  if (reply.error) return reply.is_silence || drawEach($("settings"), [reply.error.message], (text) => entry(text));
  const row = ([name, title, state]) => entry(title, state, button("Change", () => openSetting(name), { id: `set-${name}`, ariaLabel: `Change: ${title}` }));
  drawEach($("settings"), Object.entries(SETTINGS).map(([name, it]) => [name, it.title, it.state(reply.values) || "Off"]), row);
  await showAccounts();
}
