// A game on Agones' own Node.js SDK. It hosts one match, which ends with the first packet.
const dgram = require("node:dgram");
const { once } = require("node:events");
const AgonesSDK = require("@google-cloud/agones-sdk");

async function main() {
  const sdk = new AgonesSDK();
  await sdk.connect();
  setInterval(() => sdk.health(), 500);

  const server = await sdk.getGameServer();
  const socket = dgram.createSocket("udp4").bind(server.status.portsList[0].port);
  await once(socket, "listening");
  const packet = once(socket, "message");

  const allocated = new Promise((resolve) => {
    sdk.watchGameServer((update) => update.status.state === "Allocated" && resolve(update));
  });
  await sdk.ready();
  const annotations = new Map((await allocated).objectMeta.annotationsMap);
  await sdk.beta.incrementCounter("rooms", 2);
  await sdk.beta.appendListValue("players", "ann");
  await sdk.beta.setListCapacity("players", 8);
  await sdk.setLabel("playing", annotations.get("map"));

  const [text, player] = await packet;
  socket.send(`${text} from ${server.objectMeta.name}`, player.port, player.address, () => sdk.shutdown());
}

main();
