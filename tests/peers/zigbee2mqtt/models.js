// Zigbee2MQTT's definitions of devices. Run by itself, it prints each as an entry of `bridge/devices`.
const fs = require("node:fs");
const path = require("node:path");
const converters = require("zigbee-herdsman-converters");

const folder = path.join(path.dirname(require.resolve("zigbee-herdsman-converters")), "devices");
const definitions = fs
  .readdirSync(folder)
  .filter((file) => file.endsWith(".js") && file !== "index.js")
  .flatMap((file) => require(path.join(folder, file)).definitions ?? []);

function listed(raw, index) {
  const { model, vendor, description, exposes } = converters.prepareDefinition(raw);
  return {
    ieee_address: `0x${(index + 1).toString(16).padStart(16, "0")}`,
    friendly_name: `${vendor} ${model}`.replace(/[+#]/g, " "),
    type: "Router",
    definition: { model, description, exposes: exposes.call ? exposes({ isDummyDevice: true }, {}) : exposes },
  };
}

exports.definition = (model) => converters.prepareDefinition(definitions.find((raw) => raw.model === model));

if (require.main === module) console.log(JSON.stringify(definitions.map(listed)));
