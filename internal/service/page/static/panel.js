// The search, and the chosen node. The choice is kept in the address, so it can be shared and gone back from.

import { getNode, search } from "./api.js";
import { byId, count, element, setText } from "./dom.js";

/** @typedef {import("./api.js").Found} Found */

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("node");

export class Lookup {
  #query = /** @type {HTMLInputElement} */ (byId("query"));
  #matches = byId("matches");
  #onFound;
  #typing = 0;
  /** Only the answer to the newest search counts. */
  #searches = 0;

  /** @param {(node: Found | null) => void} onFound */
  constructor(onFound) {
    this.#onFound = onFound;
    this.#query.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#search(), 120);
    });
    const form = byId("search");
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      clearTimeout(this.#typing);
      const text = this.#query.value;
      if (text) this.choose((await this.#search())[0] ?? text);
    });
    form.addEventListener("keydown", (event) => this.#steer(event));
    document.addEventListener("click", (event) => {
      if (!form.contains(/** @type {Node} */ (event.target))) this.#matches.hidden = true;
    });
    byId("close").addEventListener("click", () => this.choose(null));
    addEventListener("hashchange", () => this.refresh());
  }

  /** @param {string | null} id */
  choose(id) {
    this.#searches++;
    this.#matches.hidden = true;
    this.#query.value = "";
    if (id !== chosen()) history.pushState(null, "", id === null ? location.pathname : `#${new URLSearchParams({ node: id })}`);
    this.refresh();
  }

  /** Offers a few nodes to begin with. @param {{id: string}[]} nodes */
  suggest(nodes) {
    const ids = nodes.slice(0, 3).map((node) => node.id);
    if (ids.join("") !== byId("examples").textContent) byId("examples").replaceChildren(...ids.map((id) => this.#link(id)));
  }

  async refresh() {
    const id = chosen();
    const answer = id === null ? null : await getNode(id);
    if (id !== chosen()) return;
    const node = answer && "vector" in answer ? answer : null;
    byId("no-node").hidden = answer !== null;
    byId("node").hidden = answer === null;
    byId("node-found").hidden = node === null;
    byId("node-missing").hidden = node !== null;
    setText("node-id", id ?? "");
    if (answer && "error" in answer) setText("node-missing", answer.error);
    if (node) {
      showVector(node.vector);
      this.#list("similar", node.similar, "No other node.");
      this.#list("recommended", node.recommended ?? [], node.recommended ? "None for now." : "Lists are turned off.");
    }
    this.#onFound(node);
  }

  async #search() {
    const [text, number] = [this.#query.value, ++this.#searches];
    const { ids, total } = text ? await search(text) : { ids: [], total: 0 };
    if (number === this.#searches) {
      const note = total > ids.length ? `and ${count(total - ids.length)} more` : total ? "" : "No node with a vector has that in its id.";
      this.#matches.replaceChildren(...ids.map((id) => this.#link(id)), ...(note ? [element("p", "", note)] : []));
      this.#matches.hidden = !text;
    }
    return ids;
  }

  /** @param {KeyboardEvent} event */
  #steer(event) {
    if (event.key === "Escape") this.#matches.hidden = true;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [this.#query, ...this.#matches.querySelectorAll("button")];
    stops.at((stops.findIndex((stop) => stop === document.activeElement) + step) % stops.length)?.focus();
  }

  /** @param {string} id */
  #link(id) {
    const button = Object.assign(element("button", "id", id), { type: "button", title: id });
    button.addEventListener("click", () => this.choose(button.title));
    return button;
  }

  /**
   * Rows are kept and rewritten, so that a refresh takes neither the focus nor a click that is under way.
   * @param {string} name @param {import("./api.js").Scored[]} items @param {string} none
   */
  #list(name, items, none) {
    const list = byId(name);
    if (!items.length) return list.replaceChildren(element("li", "none", none));
    if (list.querySelectorAll("button").length !== items.length) {
      list.replaceChildren(...items.map(() => {
        const button = this.#link("");
        button.replaceChildren(element("span", "id"), element("span", "score"));
        return element("li", "", button);
      }));
    }
    list.querySelectorAll("button").forEach((button, i) => {
      const { id, score } = items[i];
      button.title = button.children[0].textContent = id;
      button.children[1].textContent = name === "similar" ? score.toFixed(3) : score.toPrecision(3);
    });
  }
}

/** @param {number[]} values */
function showVector(values) {
  const [most, pitch] = [Math.max(...values.map(Math.abs)) || 1, 1 / values.length];
  const bars = values.map((value, i) => `M${i * pitch},0V${-value / most}h${0.7 * pitch}V0Z`);
  byId("vector").setAttribute("d", bars.join(""));
}
