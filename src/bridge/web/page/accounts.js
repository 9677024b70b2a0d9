// The accounts of the box's own broker, and what to type into each device or program.

import { act, perform } from "./actions.js";
import { $, button, call, drawList, entry, joined, make, post, refresh } from "./common.js";
import { forgetDraft, input, isTicked, openSheet, report, select, showFields, text, tick } from "./sheet.js";

const ROLES = { device: "A device, or a bridge such as Zigbee2MQTT", program: "A program, such as Node-RED or Home Assistant" };

const rights = (it) => (it.role === "device"
  ? `A device, under ${it.topic}`
  : joined("May ask", it.may_command && "command", it.may_change_documents && "change documents"));

export async function showAccounts() {
  const reply = await call("GET", "accounts");
  $("accounts-part").hidden = !reply.accounts;
  if (!reply.accounts) return;
  const revoke = ({ name }) => button("Revoke", () => act(() => call("DELETE", "accounts", { name }), `Revoked ${name}.`), { ariaLabel: `Revoke ${name}` });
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
  openSheet({
    title: `Type this into ${name}`,
    fields: [
      make("dl", { id: "log-in", className: "facts" }, ...Object.entries(facts).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])),
      make("p", {}, "The password is shown only now. For TLS, give it ", make("a", { href: "piwit-ca.crt", download: "" }, "the box's certificate"), "."),
    ],
    submit: ["Done", () => $("sheet").close()],
  });
}

async function add() {
  const wanted = {
    name: text("name"), role: text("role"), topic: text("topic") || text("name"),
    may_command: isTicked("may_command"), may_change_documents: isTicked("may_change_documents"),
  };
  const reply = await perform(() => post("accounts", wanted));
  if (!report(reply)) return;
  forgetDraft();
  showLogIn(wanted, reply.password);
  refresh();
}

$("add-account").onclick = () => openSheet({
  title: "Add an account",
  fields: [
    select("role", "What is it for?", "device", ROLES),
    input("name", "Name", "", { required: true, maxLength: 32, placeholder: "hall-plug" }),
    input("topic", "Its topic", "", { hint: "As it is set in the device; zigbee2mqtt for Zigbee2MQTT. Blank means its name." }),
    tick("may_command", "It may give commands, and use every device's topics"),
    tick("may_change_documents", "It may add and remove documents"),
  ],
  fit: () => showFields({ topic: text("role") === "device", may_command: text("role") === "program", may_change_documents: text("role") === "program" }),
  submit: ["Make it", add],
});

$("require-tls").onclick = () => act((query) => call("POST", "require-tls", query), "The box's password now works only over TLS.");
