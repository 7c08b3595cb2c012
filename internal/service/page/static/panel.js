// The chosen node. The choice is kept in the address, so it can be shared and gone back from.

import { getNode } from "./api.js";
import { byId, count, setText } from "./dom.js";
import { IdList } from "./ids.js";

/** @typedef {import("./api.js").Found} Found @typedef {import("./api.js").Missing} Missing */

export const chosen = () => new URLSearchParams(location.hash.slice(1)).get("node");

export class Panel {
  #onChange;
  #lists = Object.fromEntries(["similar", "recommended", "out", "in"].map((name) => [name, new IdList(byId(name), (id) => this.open(id))]));
  /** @type {string | null} */
  #id = null;
  /** It ends the requests for one node when another is chosen. */
  #requests = new AbortController();

  /** @param {(node: Found | null) => void} onChange @param {() => void} onClose for when the panel had the focus */
  constructor(onChange, onClose) {
    this.#onChange = onChange;
    const close = () => {
      this.choose(null);
      onClose();
    };
    byId("close").addEventListener("click", close);
    byId("node").addEventListener("keydown", (event) => event.key === "Escape" && close());
    addEventListener("hashchange", () => this.refresh());
  }

  /** Chooses a node and takes the focus, since the button that had it may be gone. @param {string} id */
  open(id) {
    this.choose(id);
    byId("node-id").focus();
  }

  /** @param {string | null} id */
  choose(id) {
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
      if (!signal.aborted) showMessage(`This node could not be read (${/** @type {Error} */ (error).message}). Trying again.`, true);
    }
  }

  /** Nothing of the last node stays while the next one loads. @param {string | null} id */
  #begin(id) {
    this.#id = id;
    this.#requests.abort();
    this.#requests = new AbortController();
    const hadFocus = byId("node").contains(document.activeElement);
    for (const list of Object.values(this.#lists)) list.clear();
    for (const part of ["node-vector", "node-lists", "node-edges"]) byId(part).hidden = true;
    byId("no-node").hidden = id !== null;
    byId("node").hidden = id === null;
    setText("node-id", id ?? "");
    showMessage("Loading…");
    if (hadFocus) byId("node-id").focus();
    this.#onChange(null);
  }

  /** @param {Found | Missing} answer */
  #show(answer) {
    const node = "vector" in answer ? answer : null;
    showMessage("error" in answer ? answer.error : "");
    byId("node-vector").hidden = byId("node-lists").hidden = node === null;
    if (node) this.#showVector(node);
    if (answer.state) this.#showEdges(answer); // without it the engine was busy, and the last edges stay
    this.#onChange(node);
  }

  /** @param {Found} node */
  #showVector({ vector, similar, recommended }) {
    const [most, pitch] = [Math.max(...vector.map(Math.abs)) || 1, 1 / vector.length];
    const bars = vector.map((value, i) => `M${i * pitch},0V${-value / most}h${0.7 * pitch}V0Z`);
    byId("vector").setAttribute("d", bars.join(""));

    this.#lists.similar.show(similar.map(({ id, score }) => ({ id, value: score.toFixed(3) })));
    setText("similar-note", similar.length ? "" : "No other node.");

    this.#lists.recommended.show((recommended ?? []).map(({ id, score }) => ({ id, value: score.toPrecision(3) })));
    const none = recommended ? "None for now." : "Lists are turned off.";
    const reasons = recommended?.[0]?.because.join(", ");
    setText("recommended-note", recommended?.length ? (reasons ? `The first because of ${reasons}.` : "") : none);
  }

  /** @param {import("./api.js").InGraph} node */
  #showEdges(node) {
    byId("node-edges").hidden = !node.out;
    byId("in-side").hidden = !node.in;
    setText("out-title", node.in ? "Edges out" : "Edges");
    for (const side of /** @type {const} */ (["out", "in"])) {
      const { total, edges } = node[side] ?? { total: 0, edges: [] };
      setText(`${side}-count`, edges.length < total ? `${edges.length} of ${count(total)}` : count(total));
      this.#lists[side].show(edges.map(({ id, weight }) => ({ id, value: weight === 1 ? "" : `×${Number(weight.toPrecision(3))}` })));
    }
  }
}

/** @param {string} text */
function showMessage(text, failed = false) {
  setText("node-message", text);
  byId("node-message").classList.toggle("warning", failed);
}
