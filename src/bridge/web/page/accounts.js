// The accounts of the box's own broker, and what to type into each device or program.

import { $, button, call, drawList, entry, joined, make, post, report } from "./common.js";
import { closeSheet, control, input, isTicked, openSheet, select, sheetNote, text, tick } from "./sheet.js";

const ROLES = { device: "A device, or a bridge such as Zigbee2MQTT", program: "A program, such as Node-RED or Home Assistant" };

const rights = (it) => (it.role === "device"
  ? `A device, under ${it.topic}`
  : joined("May ask", it.may_command && "command", it.may_change_documents && "change documents"));

export async function showAccounts() {
  const reply = await call("GET", "accounts");
  $("accounts-part").hidden = !reply.accounts;
  if (!reply.accounts) return;
  const revoke = ({ name }) => button("Revoke", async () => {
    if (!confirm(`Revoke ${name}? What uses it is cut off at once.`)) return;
    report($("accounts-note"), await call("DELETE", "accounts", { name }), `Revoked ${name}.`);
    await showAccounts();
  }, { ariaLabel: `Revoke ${name}` });
  drawList("accounts", reply.accounts, (it) => entry(it.name, rights(it), revoke(it)), "None yet. Give each device its own, so that none holds the box's password.");
  $("require-tls").hidden = !reply.plain_owner_clients;
}

function showLogIn({ name, role, topic }, password) {
  const isDevice = role === "device";
  const facts = {
    Host: location.hostname,
    Port: isDevice ? "1883, or 8883 with TLS" : "8883, with TLS",
    User: name,
    Password: password,
    ...(isDevice ? { Topic: topic } : { "Reply topic": `${name}/reply` }),
  };
  openSheet(`Type this into ${name}`, [
    make("dl", { id: "log-in", className: "facts" }, ...Object.entries(facts).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])),
    make("p", {}, "The password is shown only now. For TLS, give it ", make("a", { href: "piwit-ca.crt", download: "" }, "the box's certificate"), "."),
  ], ["Done", closeSheet]);
}

$("add-account").onclick = () => {
  const filledIn = () => ({
    name: text("name"), role: text("role"), topic: text("topic") || text("name"),
    may_command: isTicked("may_command"), may_change_documents: isTicked("may_change_documents"),
  });
  async function save() {
    const [wanted, reply] = [filledIn(), await post("accounts", filledIn())];
    if (!report(sheetNote, reply, "")) return;
    showLogIn(wanted, reply.password);
    await showAccounts();
  }
  openSheet("Add an account", [
    select("role", "What is it for?", "device", ROLES),
    input("name", "Name", "", { required: true, maxLength: 32, placeholder: "hall-plug" }),
    input("topic", "Its topic", "", { hint: "As it is set in the device; zigbee2mqtt for Zigbee2MQTT. Blank means its name." }),
    tick("may_command", "It may give commands, and use every device's topics"),
    tick("may_change_documents", "It may add and remove documents"),
  ], ["Make it", save]);
  control("role").onchange = () => {
    for (const name of ["topic", "may_command", "may_change_documents"]) control(name).closest("label").hidden = (name === "topic") !== (text("role") === "device");
  };
  control("role").onchange();
};

$("require-tls").onclick = async () => {
  if (!confirm("From now on, the box's password works only over TLS. Clients that still use it on port 1883 are cut off.")) return;
  report($("accounts-note"), await post("require-tls"), "The box's password now works only over TLS.");
  await showAccounts();
};
