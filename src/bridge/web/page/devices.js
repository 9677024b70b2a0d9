// The devices by room, each with its state and its controls.

import { editor } from "./catalogue.js";
import { $, button, call, count, drawEach, drawList, entry, joined, make, tell } from "./common.js";
import { level, setpoint, switches } from "./controls.js";
import { editDevice } from "./device-form.js";

const PROGRESS = { awaited: "waiting for it…", unchanged: "did not report a change" };
const loadText = editor("devices");

function row({ device, hasForm }) {
  const about = joined(device.state, PROGRESS[device.progress], device.is_guarded && "asks first", device.source);
  const edit = hasForm && button("Edit", () => editDevice(device), { ariaLabel: `Edit ${device.name}`, className: "link edit" });
  const item = entry(device.name, about, switches(device), edit);
  item.querySelector("small").classList.toggle("bad", device.progress === "unchanged");
  item.append(...[level(device), setpoint(device)].filter(Boolean));
  return item;
}

export async function showDevices() {
  const filter = $("device-filter").value;
  const reply = await call("GET", "devices", { filter });
  loadText();
  // A row is not drawn anew under a finger, or while its set point is being typed.
  const isInUse = $("rooms").querySelector("input:active, input[type=number]:focus.edited");
  if (reply.error || isInUse || filter !== $("device-filter").value) return;
  $("add-device").hidden = Boolean(reply.no_forms);
  const rooms = [...Map.groupBy(reply.devices, (device) => device.area ?? "No room")];
  drawEach($("rooms"), rooms.map(([room]) => room), (room) => make("div", {}, make("h2", {}, room), make("ul", { className: "list" })));
  for (const [at, [, devices]] of rooms.entries()) {
    drawEach($("rooms").children[at].lastChild, devices.map((device) => ({ device, hasForm: !reply.no_forms && !device.is_reading })), row);
  }
  const more = reply.total - reply.devices.length;
  const none = filter ? "No device fits that." : "No devices yet. Add one here, or connect Zigbee2MQTT or Home Assistant under Settings.";
  tell($("devices-note"), [reply.no_forms, !reply.total && none, more > 0 && `${more} more. Find one by its name or its room.`].filter(Boolean).join(" "));
  $("left-out").hidden = !reply.left_out.length;
  $("left-out").firstChild.textContent = `${count(reply.left_out.length, "device")} left out`;
  drawList("left-out-list", reply.left_out, ([name, reason]) => entry(name, reason));
}

$("rooms").oninput = (event) => event.target.classList.add("edited");
$("rooms").addEventListener("submit", (event) => event.target.querySelector("input").classList.remove("edited"));
$("add-device").onclick = () => editDevice();
$("device-filter").oninput = showDevices;
