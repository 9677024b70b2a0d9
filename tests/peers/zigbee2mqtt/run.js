// The real Zigbee2MQTT with only its radio mocked: node run.js BROKER-PORT EMPTY-FOLDER
//
// Each frame for the radio is published on radio/sent. A message {"device", "cluster", "data"} on
// radio/receive makes a device report attributes or, with a "command", send that.
const { EventEmitter } = require("node:events");
const [port, folder] = process.argv.slice(2);
process.env.ZIGBEE2MQTT_DATA = folder;
const { Zcl } = require("zigbee-herdsman");
const { Adapter } = require("zigbee-herdsman/dist/adapter/adapter.js");
const database = require("./database.js");

database.write(folder, port);
const client = require("mqtt").connect(`mqtt://127.0.0.1:${port}`);

function note(to, { cluster, command, payload }) {
  client.publish("radio/sent", JSON.stringify({ to, cluster: cluster.name, command: command.name, payload }));
}

function fromDevice(address, endpoint, { type, sequence, command, cluster, payload }) {
  const frame = Zcl.Frame.create(type, Zcl.Direction.SERVER_TO_CLIENT, true, undefined, sequence, command, cluster, payload, {});
  const route = { address, endpoint, linkquality: 100, groupID: 0, wasBroadcast: false, destinationEndpoint: 1 };
  return { clusterID: frame.cluster.ID, header: frame.header, data: frame.toBuffer(), ...route };
}

const nothing = async () => {};
const radio = Object.assign(new EventEmitter(), {
  manufacturerID: 0,
  start: async () => "resumed",
  stop: nothing,
  permitJoin: nothing,
  sendZclFrameToAll: nothing,
  sendZdo: async () => [0, {}],
  supportsBackup: async () => false,
  getCoordinatorIEEE: async () => database.coordinator.ieeeAddr,
  getCoordinatorVersion: async () => ({ type: "mock", meta: {} }),
  getNetworkParameters: async () => ({ panID: 0x1a62, extendedPanID: "0xdddddddddddddddd", channel: 11, nwkUpdateID: 0 }),
  sendZclFrameToGroup: async (id, frame) => note(`group ${id}`, frame),
  async sendZclFrameToEndpoint(ieee, address, endpoint, frame) {
    note(`${database.devices.find((device) => device.ieeeAddr === ieee).name}/${endpoint}`, frame);
    const done = { command: "defaultRsp", payload: { cmdId: frame.command.ID, statusCode: 0 } };
    const answer = frame.command.name === "read" ? { command: "readRsp", payload: [] } : done;
    const sequence = frame.header.transactionSequenceNumber;
    return fromDevice(address, endpoint, { type: Zcl.FrameType.GLOBAL, sequence, cluster: frame.cluster.ID, ...answer });
  },
});
Adapter.create = async () => radio;

let sequence = 0;
client.subscribe("radio/receive");
client.on("message", (_, message) => {
  const asBytes = (key, value) => (key === "data" && Array.isArray(value) ? Buffer.from(value) : value);
  const { device, cluster, command, data } = JSON.parse(message, asBytes);
  const { attributes } = Zcl.Utils.getCluster(cluster, undefined, {});
  const record = ([name, attrData]) => ({ attrId: attributes[name].ID, dataType: attributes[name].type, attrData });
  const content = command
    ? { type: Zcl.FrameType.SPECIFIC, command, payload: data }
    : { type: Zcl.FrameType.GLOBAL, command: "report", payload: Object.entries(data).map(record) };
  sequence = (sequence + 1) % 256;
  radio.emit("zclPayload", fromDevice(database.named(device).nwkAddr, 1, { sequence, cluster, ...content }));
});

const { Controller } = require("zigbee2mqtt/dist/controller.js");
const controller = new Controller(nothing, process.exit);
// The devices are paired already, and need no configuring.
controller.extensions.delete(controller.getExtension("Configure"));
process.on("SIGTERM", () => controller.stop());
controller.start().then(() => client.publish("radio/started", "", { qos: 1 }));
