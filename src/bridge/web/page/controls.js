// A device's switch, level and set point. Each sends what it shows, so a second press changes nothing.

import { announce, perform, trouble } from "./actions.js";
import { button, make, once, pause, post, refresh } from "./common.js";

const VERBS = { cover: ["Open", "Close"], valve: ["Open", "Close"], lock: ["Lock", "Unlock"], scene: ["Start"], script: ["Run"], button: ["Press"] };
// Most devices have reported by then.
const REPORTING_MS = 500;

export const verbs = (domain) => VERBS[domain] ?? ["On", "Off"];

async function work({ id }, control, value) {
  const reply = await perform(() => post("work", { id, control, value }));
  if (reply.status !== "declined") announce(trouble(reply) ?? reply.speech, { isBad: Boolean(trouble(reply)) });
  pause(REPORTING_MS).then(refresh);
  return reply.status === "ok";
}

export function switches(device) {
  const [on, off] = verbs(device.domain);
  const press = ([control, label, isSo]) => button(label, () => work(device, control), { ariaLabel: `${label}: ${device.name}`, ariaPressed: isSo ? "true" : null });
  const all = [["on", on, device.is_on === true && off], ["stop", "Stop"], ["off", off, device.is_on === false]];
  const own = all.filter(([control]) => device.controls.includes(control));
  return own.length > 0 && make("div", { className: "row pair" }, ...own.map(press));
}

export function level(device) {
  if (!device.controls.includes("level")) return null;
  const present = device.is_on === false ? 0 : device.level;
  const [slider, shown] = [make("input", { type: "range", ariaLabel: `Level: ${device.name}` }), make("output", {})];
  const reset = () => {
    slider.value = present ?? 0;
    shown.value = present === null ? "" : `${present}%`;
  };
  slider.oninput = () => {
    shown.value = `${slider.value}%`;
  };
  slider.onchange = async () => (await work(device, "level", Number(slider.value))) || reset();
  reset();
  return make("div", { className: "row setting" }, slider, shown);
}

export function setpoint(device) {
  if (!device.controls.includes("setpoint")) return null;
  const field = make("input", { type: "number", step: "any", value: device.setpoint ?? "", required: true, placeholder: "Degrees", ariaLabel: `Set point: ${device.name}` });
  const onsubmit = once(() => work(device, "setpoint", Number(field.value)));
  return make("form", { className: "row setting", onsubmit }, field, make("button", { type: "submit", className: "quiet" }, "Set"));
}
