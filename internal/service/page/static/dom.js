// Making elements and writing figures. Text enters the page only as text nodes, so an id is never markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** It leaves equal text alone, which keeps a selection. @param {string | Element} target or its id @param {string} text */
export function setText(target, text) {
  const found = typeof target === "string" ? byId(target) : target;
  if (found.textContent !== text) found.textContent = text;
}

/** @param {string} id @param {string} text */
export function setNote(id, text, isWarning = false) {
  setText(id, text);
  byId(id).classList.toggle("warning", isWarning);
}

/** @param {unknown} error */
export const messageOf = (error) => /** @type {Error} */ (error).message;

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Gives an element this many children. It keeps those that it has, so that their text can be selected. @param {Element} parent @param {number} n @param {() => Element} make */
export function keepChildren(parent, n, make) {
  while (parent.children.length > n) parent.lastChild?.remove();
  while (parent.children.length < n) parent.append(make());
  return parent.children;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {number} n */
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** Three significant digits, or more so that none before the hundredths is lost. @param {number} n @param {number} least digits */
export const amount = (n, least = 1) =>
  n.toLocaleString("en", { minimumSignificantDigits: least, maximumSignificantDigits: 3, maximumFractionDigits: 2, roundingPriority: "morePrecision" });

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(1)} s`;
  return seconds < 1e-4 ? "<0.1 ms" : `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}

/** Both times are the service's, so the viewer's clock plays no part. @param {string} time @param {string} now */
export const secondsSince = (time, now) => Math.max(0, (Date.parse(now) - Date.parse(time)) / 1000);

/** @param {number} seconds */
export function lasting(seconds) {
  /** @type {[number, string][]} */
  const units = [[31_557_600, "years"], [86_400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** @param {string} time @param {string} now */
export function ago(time, now) {
  const seconds = secondsSince(time, now);
  return seconds < 2 ? "just now" : `${lasting(seconds)} ago`;
}
