// A list of nodes to open.

import { element, setText } from "./dom.js";
import { idText, isolated } from "./ids.js";

/** @typedef {{id: string, value?: string, because?: string[]}} Item */

/** A node keeps its row, so a refresh takes neither the focus nor a click that is under way. */
export class IdList {
  #list;
  #onPick;
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  /** @type {Item[]} */
  #items = [];
  #sought = "";
  /** What the rows show, as JSON. */
  #drawn = "";
  #limit;
  #more = Object.assign(element("button", "more"), { type: "button", hidden: true, ariaExpanded: "false" });

  /** @param {HTMLElement} list @param {(id: string) => void} onPick @param {number} limit rows beyond it wait behind a button */
  constructor(list, onPick, limit = Infinity) {
    this.#list = list;
    this.#onPick = onPick;
    this.#limit = limit;
    if (limit < Infinity) list.after(this.#more);
    this.#more.addEventListener("click", () => {
      this.#more.ariaExpanded = String(this.#more.ariaExpanded === "false");
      this.#draw();
    });
  }

  /** @param {Item[]} items @param {string} sought a text to keep in sight */
  show(items, sought = "") {
    this.#items = items;
    this.#sought = sought;
    if (!this.#list.querySelector("button:active")) this.#draw();
  }

  clear() {
    this.#rows.clear();
    this.#items = [];
    this.#more.ariaExpanded = "false";
    this.#drawn = "";
    this.#draw();
  }

  #draw() {
    const expanded = this.#more.ariaExpanded === "true";
    const items = expanded ? this.#items : this.#items.slice(0, this.#limit);
    this.#more.hidden = this.#items.length <= this.#limit;
    setText(this.#more, expanded ? "Show fewer" : `Show ${this.#items.length - items.length} more`);
    const focused = [...this.#rows].find(([, row]) => row.contains(document.activeElement));
    const drawn = JSON.stringify([items, this.#sought, focused?.[0]]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    const [ids, reasons] = [items.map((item) => item.id), [...new Set(items.flatMap((item) => item.because ?? []))]];
    this.#rows = new Map(items.map(({ id, value = "", because = [] }, i) => {
      const row = this.#rows.get(id) ?? this.#newRow(id);
      const why = because.length ? [element("span", "because", "because of", ...because.map((reason) => idText(reason, reasons)))] : [];
      const spoken = [id, value, ...(because.length ? ["because of", because.join(", ")] : [])];
      return [id, fill(row, spoken, element("span", "rank", String(i + 1)), idText(id, ids, this.#sought), ...why, element("span", "value", value))];
    }));
    // A node that has left the list stays at its end for as long as it has the focus.
    if (focused && !this.#rows.has(focused[0])) {
      this.#rows.set(focused[0], fill(focused[1], [focused[0]], element("span", "rank", "–"), idText(focused[0], ids)));
    }
    this.#place([...this.#rows.values()], focused?.[1]);
  }

  /** @param {HTMLElement[]} rows @param {HTMLElement} [focused] */
  #place(rows, focused) {
    const list = this.#list;
    for (const old of [...list.children]) {
      if (!rows.includes(/** @type {HTMLElement} */ (old))) old.remove();
    }
    if (rows.every((row, i) => row === list.children[i])) return;
    if (!focused) return list.append(...rows);
    const at = rows.indexOf(focused); // moving that row would take the focus from it
    focused.before(...rows.slice(0, at));
    focused.after(...rows.slice(at + 1));
  }

  /** @param {string} id */
  #newRow(id) {
    const button = Object.assign(element("button", ""), { type: "button" });
    button.addEventListener("click", () => this.#onPick(id));
    return element("li", "", button);
  }
}

/** The parts of an id would be read out as several words, so the row has a label. @param {HTMLElement} row @param {string[]} spoken @param {Node[]} parts */
function fill(row, spoken, ...parts) {
  const button = /** @type {HTMLElement} */ (row.firstElementChild);
  button.replaceChildren(...parts);
  button.ariaLabel = spoken.join(" ").trim();
  button.title = isolated(button.ariaLabel);
  return row;
}
