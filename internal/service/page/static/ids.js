// Showing ids, and lists of them. Long ids tend to differ at their ends, so it is the middle that is cut.

import { element, setText } from "./dom.js";

const tailLength = 10;

/** For a canvas. @param {string} id @param {number} most letters */
export function shorten(id, most) {
  const letters = [...id];
  const half = Math.floor(most / 2);
  return letters.length > most ? `${letters.slice(0, most - half - 1).join("")}…${letters.slice(-half).join("")}` : id;
}

/** The style sheet cuts its head to the room that there is. @param {string} id */
export function idText(id) {
  const letters = [...id];
  const [head, tail] = [letters.slice(0, -tailLength), letters.slice(-tailLength)].map((part) => part.join(""));
  return Object.assign(element("span", "id", element("span", "head", head), element("span", "tail", tail)), { dir: "auto" });
}

/** A list of nodes to open. A node keeps its row, so a refresh takes neither the focus nor a click that is under way. */
export class IdList {
  #list;
  #onPick;
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();

  /** @param {HTMLElement} list @param {(id: string) => void} onPick */
  constructor(list, onPick) {
    this.#list = list;
    this.#onPick = onPick;
  }

  /** @param {{id: string, value?: string}[]} items */
  show(items) {
    const list = this.#list;
    if (list.querySelector("button:active")) return;
    const focused = [...this.#rows].find(([, row]) => row.contains(document.activeElement));
    this.#rows = new Map(items.map(({ id, value }, i) => [id, fill(this.#rows.get(id) ?? this.#newRow(id), String(i + 1), value ?? "")]));
    // A node that has left the list stays at its end for as long as it has the focus.
    if (focused && !this.#rows.has(focused[0])) this.#rows.set(focused[0], fill(focused[1], "–", ""));

    const rows = [...this.#rows.values()];
    for (const old of [...list.children]) {
      if (!rows.includes(/** @type {HTMLElement} */ (old))) old.remove();
    }
    if (rows.every((row, i) => row === list.children[i])) return;
    if (!focused) return list.append(...rows);
    const at = rows.indexOf(focused[1]); // moving that row would take the focus from it
    focused[1].before(...rows.slice(0, at));
    focused[1].after(...rows.slice(at + 1));
  }

  clear() {
    this.#rows.clear();
    this.#list.replaceChildren();
    this.#list.scrollTop = 0;
  }

  /** @param {string} id */
  #newRow(id) {
    const button = element("button", "", element("span", "rank"), idText(id), element("span", "value"));
    Object.assign(button, { type: "button", title: id });
    button.addEventListener("click", () => this.#onPick(id));
    return element("li", "", button);
  }
}

/** @param {HTMLElement} row @param {string} rank @param {string} value */
function fill(row, rank, value) {
  const button = /** @type {HTMLElement} */ (row.firstElementChild);
  setText(button.children[0], rank);
  setText(button.children[2], value);
  button.ariaLabel = `${button.title} ${value}`.trim(); // the two parts of an id would be read as two words
  return row;
}
