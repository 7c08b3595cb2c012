// The chosen node. The choice is kept in the address, so it can be shared and gone back from.

import { Newest, getNode } from "./api.js";
import { showAttributes } from "./attributes.js";
import { amount, byId, count, messageOf, setNote, setText } from "./dom.js";
import { IdList } from "./idlist.js";
import { setUserText } from "./ids.js";
import { Recommendations } from "./recommended.js";

/** @typedef {import("./api.js").Found} Found @typedef {import("./api.js").Missing} Missing */

export const chosen = () => new URLSearchParams(location.hash.slice(1)).get("node");

const rowsAtFirst = 6;

export class Panel {
  #onChange;
  #onChoice;
  #lists = Object.fromEntries(["similar", "out", "in"].map((name) => [name, new IdList(byId(name), (id) => this.open(id), rowsAtFirst)]));
  #recommendations = new Recommendations((id) => this.open(id), rowsAtFirst);
  /** @type {string | null} */
  #id = null;
  /** It ends the requests for one node when another is chosen. */
  #requests = new Newest();

  /**
   * @param {(node: Found | null) => void} onChange
   * @param {() => void} onChoice hears of each, even of the node that is open
   * @param {() => void} onClose for when the panel had the focus
   */
  constructor(onChange, onChoice, onClose) {
    this.#onChange = onChange;
    this.#onChoice = onChoice;
    const close = () => {
      this.choose(null);
      onClose();
    };
    byId("close").addEventListener("click", close);
    byId("node").addEventListener("keydown", (event) => event.key === "Escape" && !(event.target instanceof HTMLInputElement) && close());
    addEventListener("hashchange", () => this.choose(chosen()));
  }

  /** Chooses a node and takes the focus, since the button that had it may be gone. @param {string} id */
  open(id) {
    this.choose(id);
    byId("node-id").focus();
  }

  /** @param {string | null} id */
  choose(id) {
    this.#onChoice();
    if (id !== chosen()) history.pushState(null, "", id === null ? location.pathname : `#${new URLSearchParams({ node: id })}`);
    this.refresh();
  }

  async refresh() {
    const id = chosen();
    if (id !== this.#id) this.#begin(id);
    if (id === null) return;
    const { signal } = this.#requests;
    try {
      const answer = await getNode(id, signal);
      if (!signal.aborted) this.#show(answer);
    } catch (error) {
      if (!signal.aborted) setNote("node-message", `This node could not be read (${messageOf(error)}). Trying again.`, true);
    }
  }

  /** Nothing of the last node stays while the next one loads. @param {string | null} id */
  #begin(id) {
    this.#id = id;
    this.#requests.restart();
    const hadFocus = byId("node").contains(document.activeElement);
    for (const list of Object.values(this.#lists)) list.clear();
    this.#recommendations.begin(id);
    byId("node-parts").hidden = true;
    byId("no-node").hidden = id !== null;
    byId("node").hidden = id === null;
    setUserText(byId("node-id"), id ?? "");
    setNote("node-message", "Loading…");
    if (hadFocus) byId("node-id").focus();
    this.#onChange(null);
  }

  /** @param {Found | Missing} answer */
  #show(answer) {
    const node = "vector" in answer ? answer : null;
    setNote("node-message", "error" in answer ? answer.error : "");
    byId("node-parts").hidden = false;
    byId("node-vector").hidden = byId("similar-side").hidden = node === null;
    if (node) this.#showVector(node);
    showAttributes(answer.attributes);
    this.#showEdges(answer);
    this.#recommendations.showOwn(answer);
    this.#onChange(node);
  }

  /** @param {Found} node */
  #showVector({ vector, similar }) {
    const [most, pitch] = [Math.max(...vector.map(Math.abs)) || 1, 1 / vector.length];
    const bars = vector.map((value, i) => `M${i * pitch},0V${-value / most}h${0.7 * pitch}V0Z`);
    byId("vector").setAttribute("d", bars.join(""));

    this.#lists.similar.show(similar.map(({ id, score }) => ({ id, value: score.toFixed(3) })));
    setText("similar-note", similar.length ? "" : "No other node.");
  }

  /** @param {import("./api.js").InGraph} node */
  #showEdges(node) {
    byId("out-side").hidden = !node.out;
    byId("in-side").hidden = !node.in;
    setText("out-title", node.in ? "Edges out" : "Edges");
    for (const side of /** @type {const} */ (["out", "in"])) {
      const { total, edges } = node[side] ?? { total: 0, edges: [] };
      setText(`${side}-count`, edges.length < total ? `${edges.length} of ${count(total)}` : count(total));
      this.#lists[side].show(edges.map(({ id, weight }) => ({ id, value: weight === 1 ? "" : `×${amount(weight)}` })));
    }
  }
}
