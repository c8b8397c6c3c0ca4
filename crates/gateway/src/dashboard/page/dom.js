// Building the page. A string always becomes a text node, so no name or label can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string[]} text
 * @returns {SVGElement}
 */
export function shape(tag, attributes, ...text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...text);
  return made;
}

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Leaves alone what has not changed, so that a selection or the focus in it stays.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  const before = [...parent.children];
  children.forEach((child, index) => {
    if (!before[index]) parent.append(child);
    else if (before[index].isEqualNode(child)) return;
    else if (before[index] instanceof HTMLTableRowElement) update(before[index], [...child.children]);
    else before[index].replaceWith(child);
  });
  before.slice(children.length).forEach((child) => child.remove());
}

/** @type {(value: number) => string} */
export const number = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 }).format;

/**
 * @param {string | number} time
 * @returns {string}
 */
export function clock(time) {
  return new Date(time).toLocaleTimeString(undefined, { hour12: false });
}
