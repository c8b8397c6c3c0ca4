// A line chart of the last minutes. The pointer or the arrow keys choose the moment that it reads out.

import { clock, element, number, shape, update } from "./dom.js";

/** @typedef {{time: number} & Record<string, number | null>} Point */
/** @typedef {{key: string, label: string, tone: string}} Series */

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [420, 130, 44, 8, 110];

export class Chart {
  /** @type {Point[]} */
  #points = [];
  /** How many points before the last the chosen one is. */
  #back = 0;
  #series;
  #picture = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, tabindex: 0, role: "slider", "aria-valuemin": 0 });
  #readout = element("div", "readout");

  /**
   * @param {HTMLElement} section
   * @param {Series[]} series
   */
  constructor(section, series) {
    this.#series = series;
    this.#picture.ariaLabel = section.textContent;
    section.append(this.#picture, this.#readout);
    this.#picture.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: 1, ArrowRight: -1, Home: Infinity, End: -Infinity }[event.key];
      if (!step) return;
      event.preventDefault();
      this.#choose(this.#back + step);
    });
    this.#picture.addEventListener("pointermove", (event) => {
      const { right, width } = this.#picture.getBoundingClientRect();
      const share = (right - event.clientX) / (width * (1 - LEFT / WIDTH));
      this.#choose(Math.round(share * (this.#points.length - 1)));
    });
    this.#picture.addEventListener("pointerleave", () => this.#choose(0));
  }

  /** @param {Point[]} points */
  show(points) {
    this.#points = points;
    this.#choose(this.#back);
  }

  /** @param {number} back */
  #choose(back) {
    const last = this.#points.length - 1;
    if (last < 0) return;
    this.#back = Math.max(0, Math.min(back, last));
    const chosen = this.#points[last - this.#back];
    const top = ceiling(this.#points.flatMap((point) => this.#series.map(({ key }) => point[key] ?? 0)));
    const x = (/** @type {number} */ index) => LEFT + ((WIDTH - LEFT - 2) * index) / last;
    const y = (/** @type {number} */ value) => BOTTOM - ((BOTTOM - TOP) * value) / top;

    const grid = [0, top / 2, top].flatMap((value) => [
      shape("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
      shape("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, number(value)),
    ]);
    const ends = [0, last].map((index) => {
      const place = { x: x(index), y: HEIGHT - 4, "text-anchor": index ? "end" : "start" };
      return shape("text", place, clock(this.#points[index].time * 1000));
    });
    const lines = this.#series.map(({ key, tone }) => {
      // A moment with no value breaks the line. A lone value is a dot.
      const steps = this.#points.map(({ [key]: value }, index) => {
        if (value === null) return "";
        return `${this.#points[index - 1]?.[key] == null ? "M" : "L"}${x(index)} ${y(value)}h0`;
      });
      return shape("path", { class: tone, d: steps.join("") });
    });
    const at = x(last - this.#back);
    const cursor = shape("line", { class: "cursor", x1: at, x2: at, y1: TOP, y2: BOTTOM });
    update(this.#picture, [...grid, ...ends, cursor, ...lines]);

    const values = this.#series.map(({ key, label, tone }) => {
      const value = chosen[key];
      return element("span", tone, `${label} ${value === null ? "none" : number(value)}`);
    });
    const parts = [element("small", "", clock(chosen.time * 1000)), ...values];
    update(this.#readout, parts);
    this.#picture.ariaValueMax = String(last);
    this.#picture.ariaValueNow = String(last - this.#back);
    this.#picture.ariaValueText = parts.map((part) => part.textContent).join(", ");
  }
}

/**
 * A round number that no value exceeds.
 * @param {number[]} values
 * @returns {number}
 */
function ceiling(values) {
  const most = Math.max(1, ...values);
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([1, 2, 4, 6, 8].find((factor) => factor * unit >= most) ?? 10);
}
