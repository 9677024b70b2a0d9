// Tools, labels and extraction: a place to try each, with the MQTT request to copy.

import { $, button, call, drawEach, entry, lines, make, post } from "./common.js";
import { area, openSheet, report, text } from "./sheet.js";

const pretty = (value) => JSON.stringify(value, null, 2);
const object = (properties) => ({ type: "object", properties });

// Each has the field of its request beside `text`, a sample of both, and what to say of a good reply.
const REQUESTS = {
  intent: {
    title: "Tools",
    about: "Which of your functions does a sentence ask for, and with which arguments?",
    field: ["tools", "The tools, in OpenAI's or MCP's form"],
    sample: ["water the beans for 20 minutes", pretty([{ name: "water_bed", description: "Water a garden bed", parameters: object({ bed: { type: "string" }, minutes: { type: "integer" } }) }])],
    read: JSON.parse,
    told: (reply) => reply.intents.map((it) => `${it.name} ${JSON.stringify(it.slots)}`).join("; "),
  },
  classify: {
    title: "Labels",
    about: "Which of your labels fits a text?",
    field: ["labels", "The labels, one a line, each perhaps with a colon and a description"],
    sample: ["Water is dripping from the ceiling of the flat", "plumbing: leaks, taps and drains\nelectrical: lights, sockets and fuses\nrent: payments and invoices"],
    read: (typed) => Object.fromEntries(lines(typed).map((line) => [line.split(":")[0].trim(), line.split(":").slice(1).join(":").trim()])),
    told: (reply) => reply.label,
  },
  extract: {
    title: "Extraction",
    about: "What does a text say for each field of your schema?",
    field: ["schema", "The JSON Schema"],
    sample: ["Order 4471 from Northfield Seeds comes to 38 pounds.", pretty(object({ supplier: { type: "string" }, total: { type: "number" } }))],
    read: JSON.parse,
    told: (reply) => JSON.stringify(reply.json),
  },
};

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

// The account's name and password are left to fill in.
function command({ prefix, is_box, broker: [host, port] }, topic, request) {
  const isHere = ["localhost", "127.0.0.1", "::1"].includes(host);
  const way = is_box && isHere
    ? `-h ${location.hostname} -p 8883 --cafile piwit-ca.crt -u ACCOUNT -P PASSWORD -e ACCOUNT/reply`
    : `-h ${quoted(isHere ? location.hostname : host)} -p ${port} -e me/reply`;
  return `mosquitto_rr ${way} -t ${quoted(`${prefix}/${topic}`)} -m ${quoted(JSON.stringify(request))}`;
}

// A page without TLS has no clipboard, so the text is at least selected.
function copyable(label, id, content) {
  const code = make("pre", { id, className: "code" }, content);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    const isCopied = await navigator.clipboard?.writeText(content).then(() => true, () => false);
    report({ status: "ok" }, isCopied ? "Copied." : "It is selected, so copy it now.");
  }, { ariaLabel: `Copy: ${label}` });
  return [make("div", { className: "row heading" }, make("h2", {}, label), copy), code];
}

function open(topic) {
  const { title, field: [field, label], sample, read, told } = REQUESTS[topic];
  const outcome = make("div", {});
  async function run() {
    const request = { text: text("text") };
    try {
      request[field] = read(text(field));
    } catch (error) {
      return report({ error: { field, message: `That is not JSON: ${error.message}` } });
    }
    report({ status: "ok" }, "One moment…");
    const [reply, box] = await Promise.all([post("program", request, { topic }), call("GET", "health")]);
    outcome.replaceChildren();
    if (reply.error || box.error) return report({ ...box, ...reply, error: { field, ...(reply.error ?? box.error) } });
    report({ status: "ok" }, reply.status === "ok" ? told(reply) : (reply.reason ?? reply.question));
    outcome.append(
      ...copyable(`The message for ${box.prefix}/${topic}`, "request", JSON.stringify(request)),
      ...copyable("From a shell", "command", command(box, topic, request)),
      make("h2", {}, "The reply"), make("pre", { id: "reply", className: "code" }, pretty(reply)),
    );
    outcome.scrollIntoView();
  }
  openSheet({
    title,
    fields: [area("text", "The text", [sample[0]], { required: true, rows: 2 }), area(field, label, [sample[1]], { required: true, rows: 8, className: "code", spellcheck: false }), outcome],
    submit: ["Try", run],
  });
}

export function showPrograms() {
  const row = ([topic, { title, about }]) => entry(title, about, button("Try", () => open(topic), { id: `try-${topic}`, ariaLabel: `Try: ${title}` }));
  drawEach($("programs"), Object.entries(REQUESTS), row);
}
