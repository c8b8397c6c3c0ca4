// A matchmaker that pairs players as they come, gives each a ticket to their match, and prints how it ended.
//
//   fleetyard up examples/fleet.yaml
//   export FLEETYARD_KEY=$(fleetyard key create matchmaker --role matchmaker)
//   NODE_EXTRA_CA_CERTS=~/.local/share/fleetyard/tls/ca.crt node examples/matchmaker/matchmaker.js
//   curl -X POST 'localhost:8000/join?player=ann' & curl -X POST 'localhost:8000/join?player=bo'
//
// Then send the game `JOIN TICKET` and `WIN ann`, as with `nc -u ADDRESS PORT`.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {{id: string, state: string, address: string, ports: {port: number}[], players: {id: string, ticket: string}[]}} Match
 * @typedef {{detail: string, retryable: boolean}} Problem
 */

const PLAYERS_IN_A_MATCH = 2;
const ATTEMPTS = 3;
const { FLEETYARD_URL = "https://127.0.0.1:9443", FLEETYARD_KEY, FLEET = "example", PORT = "8000" } = process.env;
if (!FLEETYARD_KEY) throw new Error("set FLEETYARD_KEY to what `fleetyard key create` prints");

const api = `${FLEETYARD_URL}/v1/namespaces/default`;
const headers = { Authorization: `Bearer ${FLEETYARD_KEY}` };

/**
 * @param {string[]} players
 * @returns {Promise<Match>}
 */
async function startMatch(players) {
  // With one id, every attempt gets the same match and the same tickets, so it is safe to try again.
  const url = `${api}/matches/${randomUUID()}`;
  const body = JSON.stringify({ fleet: FLEET, players, capacity: players.length, payload: { map: "dust" }, wait: "30s" });
  for (let attempt = 1; ; attempt++) {
    const answer = await fetch(url, { method: "PUT", headers, body })
      .then((response) => /** @type {Promise<Match | Problem>} */ (response.json()))
      .catch((error) => ({ detail: String(error.cause ?? error), retryable: true }));
    if ("id" in answer) {
      // A repeat can find that the match has ended meanwhile.
      if (answer.state !== "playing") throw new Error(`the match is ${answer.state}`);
      return answer;
    }
    if (!answer.retryable || attempt === ATTEMPTS) throw new Error(answer.detail);
    await sleep(1000);
  }
}

/** Follows the events for ever. After a break it goes on from the last one, so none is missed. */
async function printEndings() {
  let lastId = "";
  for (; ; await sleep(1000)) {
    try {
      const response = await fetch(`${api}/events`, { headers: { ...headers, "Last-Event-ID": lastId } });
      if (!response.ok || !response.body) throw new Error(await response.text());
      for await (const line of createInterface({ input: Readable.from(response.body) })) {
        if (line.startsWith("id: ")) lastId = line.slice("id: ".length);
        if (!line.startsWith("data: ")) continue;
        const { type, data: match } = JSON.parse(line.slice("data: ".length));
        if (type === "match.ended") console.log(`${match.id} ${match.outcome}: ${JSON.stringify(match.result)}`);
      }
    } catch (error) {
      console.error(`cannot follow the events: ${error}`);
    }
  }
}

/** @type {Map<string, http.ServerResponse>} */
const lobby = new Map();

const server = http.createServer(async (request, response) => {
  const [path, query] = (request.url ?? "").split("?");
  const player = new URLSearchParams(query).get("player");
  if (request.method !== "POST" || path !== "/join" || !player || lobby.has(player)) {
    return void response.writeHead(400).end("POST /join?player=NAME, with a name that is not waiting already\n");
  }
  lobby.set(player, response);
  response.on("close", () => lobby.get(player) === response && lobby.delete(player));
  if (lobby.size < PLAYERS_IN_A_MATCH) return;

  const party = new Map(lobby);
  lobby.clear();
  try {
    const match = await startMatch([...party.keys()]);
    const address = `${match.address}:${match.ports[0].port}`;
    // Each player is told only their own ticket.
    for (const { id, ticket } of match.players) party.get(id)?.end(`${JSON.stringify({ address, ticket })}\n`);
  } catch (error) {
    party.forEach((waiting) => waiting.writeHead(503, { "Content-Type": "text/plain" }).end(`${error}\n`));
  }
});

void printEndings();
await once(server.listen(Number(PORT), "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
console.log(`Players can POST to http://127.0.0.1:${port}/join?player=NAME`);
