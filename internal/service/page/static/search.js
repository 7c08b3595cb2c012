// The search box. Typing lists the ids that hold the text, and Enter opens the id that was typed.

import { getNode, search } from "./api.js";
import { byId, count, setText } from "./dom.js";
import { IdList } from "./ids.js";

export class Search {
  #query = /** @type {HTMLInputElement} */ (byId("query"));
  #dropdown = byId("dropdown");
  #matches;
  #typing = 0;
  /** Only the answer to the newest text counts. */
  #requests = new AbortController();

  /** @param {(id: string) => void} onEnter @param {(id: string) => void} onPick */
  constructor(onEnter, onPick) {
    this.#matches = new IdList(byId("matches"), (id) => {
      this.#finish();
      onPick(id);
    });
    this.#query.addEventListener("input", () => {
      const signal = this.#restart();
      this.#typing = setTimeout(() => this.#list(signal), 120);
    });
    const form = byId("search");
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const [text, signal] = [this.#query.value, this.#restart()];
      if (!text.trim()) return;
      const id = await resolve(text, signal).catch(() => text.trim()); // the panel then shows the fault
      if (signal.aborted) return;
      this.#finish();
      onEnter(id);
    });
    form.addEventListener("keydown", (event) => this.#steer(event));
    for (const type of ["click", "focusin"]) {
      document.addEventListener(type, (event) => {
        if (!form.contains(/** @type {Node} */ (event.target))) this.#dropdown.hidden = true;
      });
    }
  }

  /** On a touch screen the box would bring up the keyboard, so the form takes the focus instead. */
  focus() {
    (matchMedia("(pointer: coarse)").matches ? byId("search") : this.#query).focus();
  }

  #restart() {
    clearTimeout(this.#typing);
    this.#requests.abort();
    this.#requests = new AbortController();
    return this.#requests.signal;
  }

  #finish() {
    this.#restart();
    this.#dropdown.hidden = true;
    this.#query.value = "";
  }

  /** @param {AbortSignal} signal */
  async #list(signal) {
    const text = this.#query.value;
    if (!text.trim()) return void (this.#dropdown.hidden = true);
    const { ids, note } = await search(text, signal).then(
      ({ ids, total }) => ({ ids, note: describe(ids.length, total) }),
      (error) => ({ ids: [], note: `The search failed (${error.message}).` }));
    if (signal.aborted) return;
    this.#matches.show(ids.map((id) => ({ id })));
    setText("matches-note", note);
    this.#dropdown.hidden = false;
  }

  /** @param {KeyboardEvent} event */
  #steer(event) {
    if (event.key === "Escape" && !this.#dropdown.hidden) {
      event.preventDefault(); // the text stays until a second Escape
      this.#restart();
      this.#query.focus();
      this.#dropdown.hidden = true;
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || this.#dropdown.hidden) return;
    event.preventDefault();
    const stops = [this.#query, ...this.#dropdown.querySelectorAll("button")];
    stops.at((stops.findIndex((stop) => stop === document.activeElement) + step) % stops.length)?.focus();
  }
}

/** @param {number} shown @param {number} total */
function describe(shown, total) {
  if (total === 0) return "No tracked node has that in its id. Enter looks it up in the whole graph.";
  return total > shown ? `and ${count(total - shown)} more` : "";
}

/**
 * The id that a text means. Only if the graph lacks the text itself may the spaces around it, and then its case, differ.
 * @param {string} text @param {AbortSignal} signal
 */
async function resolve(text, signal) {
  const trimmed = text.trim();
  const { ids } = await search(text, signal);
  for (const id of new Set([text, trimmed])) {
    if (ids.includes(id) || (await getNode(id, signal)).state !== "unknown") return id;
  }
  return ids.find((id) => id.toLowerCase() === trimmed.toLowerCase()) ?? trimmed;
}
