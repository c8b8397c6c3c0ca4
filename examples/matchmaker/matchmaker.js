// A matchmaker that pairs players as they come, and sends each pair to a server.
//
//   fleetyard up examples/fleet.yaml
//   node examples/matchmaker/matchmaker.js
//   curl -X POST 'localhost:8000/join?player=ann' & curl -X POST 'localhost:8000/join?player=bo'

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { homedir } from "node:os";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const PLAYERS_IN_A_MATCH = 2;
const {
  ALLOCATOR = "https://127.0.0.1:9443",
  TLS_DIR = `${homedir()}/.local/share/fleetyard/tls`,
  FLEET = "example",
  PORT = "8000",
} = process.env;

const [ca, cert, key] = ["ca.crt", "allocator.crt", "allocator.key"].map((name) => readFileSync(`${TLS_DIR}/${name}`));
const agent = new https.Agent({ ca, cert, key, keepAlive: true });

/**
 * @param {string[]} players
 * @returns {Promise<string>} The server's address and port.
 */
async function allocate(players) {
  const annotations = {
    // With one id, every attempt gets the same server, so it is safe to try again.
    "fleetyard.dev/request-id": randomUUID(),
    "fleetyard.dev/wait": "30s",
    // The game reads this through the SDK.
    players: JSON.stringify(players),
  };
  const gameServerSelectors = [{ matchLabels: { "agones.dev/fleet": FLEET } }];
  const body = JSON.stringify({ namespace: "default", gameServerSelectors, metadata: { annotations } });

  for (let attempt = 1; ; attempt++) {
    try {
      const request = https.request(`${ALLOCATOR}/gameserverallocation`, { method: "POST", agent }).end(body);
      const [response] = await once(request, "response");
      const answer = /** @type {{address: string, ports: {port: number}[], message: string}} */ (await json(response));
      if (response.statusCode !== 200) throw new Error(answer.message);
      return `${answer.address}:${answer.ports[0].port}`;
    } catch (error) {
      if (attempt === 3) throw error;
      await sleep(1000);
    }
  }
}

/** @type {Map<http.ServerResponse, string>} */
const lobby = new Map();

const server = http.createServer(async (request, response) => {
  const [path, query] = (request.url ?? "").split("?");
  const player = new URLSearchParams(query).get("player");
  if (request.method !== "POST" || path !== "/join" || !player) {
    return void response.writeHead(400).end("POST /join?player=NAME\n");
  }
  lobby.set(response, player);
  response.on("close", () => lobby.delete(response));
  if (lobby.size < PLAYERS_IN_A_MATCH) return;

  const match = new Map(lobby);
  lobby.clear();
  const [status, text] = await allocate([...match.values()]).then(
    (address) => /** @type {const} */ ([200, address]),
    (error) => /** @type {const} */ ([503, error.message]),
  );
  match.forEach((_, waiting) => waiting.writeHead(status, { "Content-Type": "text/plain" }).end(`${text}\n`));
});

await once(server.listen(Number(PORT), "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
console.log(`Players can POST to http://127.0.0.1:${port}/join?player=NAME`);
