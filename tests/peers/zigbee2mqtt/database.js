// Writes Zigbee2MQTT's files as they would be once the home's devices have been paired.
const fs = require("node:fs");
const home = require("./home.js");
const { definition } = require("./models.js");

// Basic, identify, groups, scenes, on/off, level, lock, cover, thermostat, fan, colour, zone, siren and Tuya's.
const CLUSTERS = [0, 3, 4, 5, 6, 8, 257, 258, 513, 514, 768, 1280, 1282, 61184];

function node(id, ieeeAddr, endpointIds) {
  const endpoint = (epId) => [
    epId,
    { profId: 260, epId, inClusterList: CLUSTERS, outClusterList: [], clusters: {}, binds: [], meta: {} },
  ];
  const endpoints = Object.fromEntries(endpointIds.map(endpoint));
  return { id, ieeeAddr, nwkAddr: id - 1, epList: endpointIds, endpoints, interviewState: "SUCCESSFUL", meta: {} };
}

function paired([name, model], index) {
  const { fingerprint, zigbeeModel, vendor, endpoint } = definition(model);
  const known = fingerprint?.find((print) => print.modelID && !print.endpoints) ?? {};
  const print = zigbeeModel?.length && !known.manufacturerName ? { modelID: zigbeeModel[0] } : known;
  const named = Object.values(endpoint?.({ getEndpoint: () => ({}), endpoints: [] }) ?? {});
  return {
    ...node(index + 2, `0x00158d00${(index + 1).toString(16).padStart(8, "0")}`, [...new Set([1, ...named])]),
    name,
    type: print.type ?? "Router",
    manufId: print.manufacturerID ?? 1,
    manufName: print.manufacturerName ?? vendor,
    modelId: print.modelID,
    appVersion: print.applicationVersion ?? 99,
    powerSource: "Mains (single phase)",
    lastSeen: Date.now(),
  };
}

const coordinator = { ...node(1, "0x00124b0000000001", [1]), type: "Coordinator", manufId: 0 };
const devices = Object.entries(home.devices).map(paired);
const named = (name) => devices.find((device) => device.name === name);

function group({ id, members, scene }) {
  for (const name of scene ? members : []) {
    named(name).endpoints[1].meta.scenes = { [`1_${id}`]: { name: scene, state: { state: "ON" } } };
  }
  const member = (name) => ({ deviceIeeeAddr: named(name).ieeeAddr, endpointID: 1 });
  return { id: 1000 + id, type: "Group", groupID: id, members: members.map(member), meta: {} };
}

function write(folder, port) {
  const groups = home.groups.map(group);
  const lines = [coordinator, ...devices, ...groups].map((entry) => JSON.stringify(entry));
  fs.writeFileSync(`${folder}/database.db`, lines.join("\n"));
  const settings = {
    version: 5,
    mqtt: { server: `mqtt://127.0.0.1:${port}` },
    serial: { port: "/dev/null", adapter: "zstack" },
    frontend: { enabled: false },
    homeassistant: { enabled: true },
    ota: { disable_automatic_update_check: true },
    advanced: { log_output: ["console"], log_level: "warning" },
    devices: Object.fromEntries(devices.map((device) => [device.ieeeAddr, { friendly_name: device.name }])),
    groups: Object.fromEntries(home.groups.map(({ id, name }) => [id, { friendly_name: name }])),
  };
  fs.writeFileSync(`${folder}/configuration.yaml`, JSON.stringify(settings));
}

module.exports = { coordinator, devices, named, write };
