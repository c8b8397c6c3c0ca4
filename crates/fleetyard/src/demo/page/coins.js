/** @typedef {[number, number]} Point */
/** @typedef {{coin: Point, players: Record<string, {at: Point, score: number}>, winner: string | null}} Field */
/** @typedef {{player: string, match: string, url: string, ticket: string}} Seat */

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const scores = /** @type {HTMLElement} */ (document.querySelector("#scores"));
const status = /** @type {HTMLElement} */ (document.querySelector("#status"));
const again = /** @type {HTMLButtonElement} */ (document.querySelector("button"));

const COLOURS = ["#5cc8ff", "#ff7eb6", "#7ee787", "#c9a7ff"];
/** @type {Record<string, Point>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Returns the milliseconds to each region that answers. The first request opens the connection, so the best counts.
 * @returns {Promise<Record<string, number>>}
 */
async function measure() {
  const urls = /** @type {Record<string, string>} */ (await (await fetch("regions")).json());
  /** @type {Record<string, number>} */
  const latencies = {};
  const time = async (/** @type {[string, string]} */ [region, url]) => {
    const signal = AbortSignal.timeout(2000);
    for (let round = 0; round < 3; round++) {
      const began = performance.now();
      await fetch(url, { signal });
      latencies[region] = Math.min(latencies[region] ?? Infinity, performance.now() - began);
    }
  };
  await Promise.allSettled(Object.entries(urls).map(time));
  return latencies;
}

/** Asks the backend for a seat, and shows its ticket at the game's door. */
async function play() {
  again.hidden = true;
  const answer = await fetch("play", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(await measure()),
  });
  if (!answer.ok) throw new Error(await answer.text());
  const seat = /** @type {Seat} */ (await answer.json());
  const socket = new WebSocket(`${seat.url}?ticket=${seat.ticket}`);

  /** @type {Point} */
  let own = [0.5, 0.5];
  /** @param {Point} goal */
  const steer = (goal) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(goal));
  socket.onopen = () => (status.textContent = `You are ${seat.player}, in match ${seat.match} at ${seat.url}.`);
  socket.onclose = () => stop("The connection has closed.");
  socket.onmessage = ({ data }) => {
    const field = /** @type {Field} */ (JSON.parse(data));
    own = field.players[seat.player]?.at ?? own;
    draw(field, seat.player);
    if (field.winner === null) return;
    socket.onclose = () => stop(`${field.winner} wins. You were ${seat.player}, in match ${seat.match}.`);
    socket.close();
  };
  canvas.onpointermove = ({ offsetX, offsetY }) => steer([offsetX / canvas.clientWidth, offsetY / canvas.clientHeight]);
  document.onkeydown = (event) => {
    const direction = DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    steer([own[0] + direction[0], own[1] + direction[1]]);
  };
  document.onkeyup = () => steer(own);
}

/** @param {string} reason */
function stop(reason) {
  status.textContent = reason;
  again.hidden = false;
}

/** @param {Field} field @param {string} me */
function draw(field, me) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  disc(field.coin, 16, "#ffd24a");
  const rows = Object.entries(field.players).map(([name, { at, score }], index) => {
    const colour = COLOURS[index % COLOURS.length];
    if (name === me) disc(at, 36, "#ffffff");
    disc(at, 30, colour);
    const row = document.createElement("li");
    row.textContent = `${score} · ${name}${name === me ? " (you)" : ""}`;
    row.style.color = colour;
    return row;
  });
  scores.replaceChildren(...rows);
}

/** @param {Point} at @param {number} radius @param {string} colour */
function disc([x, y], radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x * canvas.width, y * canvas.height, radius, 0, 2 * Math.PI);
  pen.fill();
}

const start = () => play().catch((error) => stop(`There is no match to be had: ${error.message}`));
again.onclick = start;
start();
