// Answers Valve's A2S_INFO and Minecraft's status with three players, until a datagram says "mute".
import { createSocket } from "node:dgram";
import { createServer } from "node:net";

const port = Number(process.env.FLEETYARD_PORT);
const bytes = (text) => Buffer.from(text, "latin1");
let isMute = false;

const udp = createSocket("udp4", (request, from) => {
  isMute ||= request.toString() === "mute";
  const info = "I\x11Arena\0dust\0mod\0Game\0\x0a\0\x03\x10\0dl\0\x001.0\0";
  const reply = request.subarray(-4).equals(bytes("salt")) ? info : "Asalt";
  if (!isMute) udp.send(bytes(`\xff\xff\xff\xff${reply}`), from.port, from.address);
}).bind(port);

const prefixed = (data) => Buffer.concat([Buffer.from([(data.length & 0x7f) | 0x80, data.length >> 7]), data]);
const status = { version: { name: "1.21", protocol: 767 }, players: { max: 20, online: 3 }, description: "A".repeat(200) };
createServer((socket) => {
  socket.on("error", () => socket.destroy());
  socket.once("data", () => isMute || socket.write(prefixed(Buffer.concat([Buffer.from([0]), prefixed(bytes(JSON.stringify(status)))]))));
}).listen(port);
