// Polls the overview, and shows it.

import { Chart } from "./chart.js";
import { clock, element, find, number, update } from "./dom.js";

/** @typedef {Record<string, number>} Census */
/** @typedef {{status: string, reason: string, message: string}} Progress */
/**
 * @template Row
 * @typedef {{count: number, rows: Row[]}} List
 */
/**
 * @typedef {object} Fleet
 * @property {string} namespace
 * @property {string} name
 * @property {number} desired
 * @property {number} upToDate
 * @property {Census} census
 * @property {string | null} scaler
 * @property {Progress | null} progress
 */
/**
 * @typedef {object} Server
 * @property {string} namespace
 * @property {string} name
 * @property {string} state
 * @property {string} node
 * @property {string} address
 * @property {number | null} port
 * @property {Record<string, string>} labels
 */
/**
 * @typedef {object} Overview
 * @property {string} version
 * @property {boolean} isLeading
 * @property {number} waiting
 * @property {Census} census
 * @property {List<Fleet>} fleets
 * @property {List<{name: string, census: Census}>} nodes
 * @property {List<Server>} servers
 * @property {List<{time: string, fleet: string, from: number, to: number, demand: string}>} decisions
 * @property {List<{time: string, name: string, lastState: string, reason: string}>} failures
 * @property {import("./chart.js").Point[]} timeline
 */

const POLL_MS = 2000;
const TIME_LIMIT_MS = 15000;

/** The states that each colour stands for. */
const TONES = {
  busy: ["Allocated", "Reserved"],
  ready: ["Ready"],
  starting: ["PortAllocation", "Creating", "Starting", "Scheduled", "RequestReady"],
  failed: ["Unhealthy", "Error"],
  stopping: ["Shutdown"],
};

const search = /** @type {HTMLInputElement} */ (find("#search"));
const pause = find("#pause");
const charts = [
  new Chart(find("#rate"), [{ key: "allocated", label: "Allocated", tone: "busy" }]),
  new Chart(find("#latency"), [
    { key: "p50", label: "p50", tone: "ready" },
    { key: "p99", label: "p99", tone: "starting" },
  ]),
  new Chart(find("#refusals"), [
    { key: "refused", label: "No server", tone: "starting" },
    { key: "failed", label: "Error", tone: "failed" },
  ]),
];

/** @type {(census: Census, states?: string[]) => number} */
const total = (census, states = Object.keys(census)) => states.reduce((sum, state) => sum + (census[state] ?? 0), 0);
/** @type {(state: string) => string} */
const toneOf = (state) => Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "";
/** @type {(...content: (Node | string)[]) => HTMLElement} */
const cell = (...content) => element("td", "", ...content);
/** @type {(count: number, tone?: string) => HTMLElement} */
const figure = (count, tone = "") => element("td", `number ${count ? tone : "stopping"}`, number(count));
/** @type {(namespace: string) => HTMLElement} */
const within = (namespace) => element("small", "", namespace === "default" ? "" : ` ${namespace}`);

/**
 * @param {Census} census
 * @param {number} whole What the full width stands for.
 * @returns {HTMLElement}
 */
function bar(census, whole) {
  const parts = Object.entries(TONES).flatMap(([tone, states]) => {
    const part = element("span", tone);
    part.style.width = `${(100 * total(census, states)) / whole}%`;
    return total(census, states) ? [part] : [];
  });
  const title = Object.entries(census).map(([state, count]) => `${count} ${state}`).join(", ") || "No servers";
  return cell(Object.assign(element("div", "bar", ...parts), { title, role: "img", ariaLabel: title }));
}

/**
 * @template Row
 * @param {string} section
 * @param {List<Row>} list
 * @param {string} ifEmpty
 * @param {(row: Row) => HTMLElement[]} cells
 */
function table(section, { count, rows }, ifEmpty, cells) {
  update(find(`${section} tbody`), rows.map((row) => element("tr", "", ...cells(row))));
  const cut = count > rows.length ? `The first ${rows.length} of ${number(count)}.` : "";
  find(`${section} .note`).textContent = count ? cut : ifEmpty;
}

/**
 * @param {Fleet} fleet
 * @returns {HTMLElement}
 */
function rollout({ progress, upToDate, census }) {
  if (!progress || progress.reason === "Complete") return element("td", "stopping", progress?.reason ?? "");
  const live = total(census, [...TONES.busy, ...TONES.ready, ...TONES.starting]);
  const share = upToDate < live ? ` ${upToDate} of ${live} up to date;` : "";
  const reason = element("strong", progress.status === "False" ? "failed" : "starting", progress.reason);
  return element("td", "prose", reason, element("small", "", `${share} ${progress.message}`));
}

/** @param {Overview} overview */
function show({ version, census, waiting, fleets, nodes, servers, decisions, failures, timeline }) {
  find("#version").textContent = version;
  const stuck = fleets.rows.filter((fleet) => fleet.progress?.status === "False").length;
  /** @type {[string, number, string][]} */
  const totals = [
    ["In use", total(census, TONES.busy), "busy"],
    ["Ready", total(census, TONES.ready), "ready"],
    ["Starting", total(census, TONES.starting), "starting"],
    ["Failed", total(census, TONES.failed), "failed"],
    ["Requests waiting", waiting, "starting"],
    ["Fleets stuck", stuck, "failed"],
  ];
  const tiles = totals.map(([name, count, tone]) =>
    element("div", "", element("dt", "", name), element("dd", count ? tone : "stopping", number(count))),
  );
  update(find("#totals"), tiles);
  charts.forEach((chart) => chart.show(timeline));

  table("#fleets", fleets, "There are no Fleets. Add one with: fleetyard apply FILE", (fleet) => {
    const value = `${fleet.namespace}/ agones.dev/fleet=${fleet.name}`;
    const name = Object.assign(element("button", "", fleet.name), { value, title: "Show its servers" });
    const counts = Object.entries(TONES).slice(0, -1).map(([tone, states]) => figure(total(fleet.census, states), tone));
    return [
      cell(name, within(fleet.namespace)),
      bar(fleet.census, Math.max(fleet.desired, total(fleet.census))),
      figure(fleet.desired),
      ...counts,
      cell(fleet.scaler ?? ""),
      rollout(fleet),
    ];
  });
  table("#failures", failures, "No server has failed lately.", ({ time, name, lastState, reason }) => [
    cell(clock(time)),
    cell(name),
    cell(lastState),
    element("td", "prose", reason),
  ]);
  table("#decisions", decisions, "No Fleet has been autoscaled lately.", ({ time, fleet, from, to, demand }) => [
    cell(clock(time)),
    cell(fleet),
    cell(`${from} → ${to}`),
    cell(demand),
  ]);
  table("#nodes", nodes, "No node has a server.", (node) => [
    cell(node.name || "Not placed"),
    bar(node.census, total(nodes.rows[0].census)),
    figure(total(node.census, TONES.busy), "busy"),
    figure(total(node.census, TONES.ready), "ready"),
  ]);
  table("#servers", servers, "No server matches.", ({ namespace, name, state, address, port, node, labels }) => [
    cell(name, within(namespace)),
    element("td", toneOf(state), state),
    cell(address.includes(":") ? `[${address}]` : address, port ? `:${port}` : ""),
    cell(node),
    element("td", "prose", element("small", "", Object.entries(labels).map((pair) => pair.join("=")).join(" "))),
  ]);
}

/**
 * @param {string} text
 * @param {string} tone
 */
function report(text, tone = "") {
  const status = find("#status");
  // A screen reader says it again whenever it is set.
  if (status.textContent !== text) Object.assign(status, { textContent: text, className: tone });
}

let latest = new AbortController();

async function refresh() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  try {
    const url = `overview.json?${new URLSearchParams({ search: search.value })}`;
    const reply = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT_MS)]) });
    /** @type {Overview} */
    const overview = await reply.json();
    show(overview);
    if (!overview.isLeading) report("No replica is reconciling. Try: fleetyard doctor", "failed");
    else report(isPaused() ? "Paused" : "Live");
  } catch {
    if (!signal.aborted) report("Fleetyard does not answer. This is what it last showed.", "failed");
  }
}

/** @returns {boolean} */
function isPaused() {
  return pause.ariaPressed === "true";
}

pause.addEventListener("click", () => {
  pause.ariaPressed = String(!isPaused());
  refresh();
});
search.addEventListener("input", refresh);
find("#fleets").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  search.value = target.value;
  search.focus();
  refresh();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});

for (;;) {
  if (!isPaused() && !document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
