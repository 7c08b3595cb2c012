// The search box. Typing lists the ids that hold the text, and Enter opens the id that was typed.

import { Newest, getNode, isUnknown, search } from "./api.js";
import { byId, count, messageOf, setText } from "./dom.js";
import { IdList } from "./idlist.js";

/** These act on a match that has the focus. Any other key goes to the box. */
const keysOfAMatch = ["Enter", "Tab", "Shift", "Escape", "ArrowUp", "ArrowDown"];

export class Search {
  #query = /** @type {HTMLInputElement} */ (byId("query"));
  #form = byId("search");
  #dropdown = byId("dropdown");
  #matches;
  #typing = 0;
  #requests = new Newest();
  #onEnter;

  /** @param {(id: string) => void} onEnter @param {(id: string) => void} onPick */
  constructor(onEnter, onPick) {
    this.#onEnter = onEnter;
    this.#matches = new IdList(byId("matches"), (id) => {
      this.#query.value = "";
      onPick(id);
    });
    this.#query.addEventListener("input", () => {
      const signal = this.#restart();
      this.#typing = setTimeout(() => this.#list(signal), 120);
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#enter(this.#restart());
    });
    this.#form.addEventListener("keydown", (event) => this.#steer(event));
    for (const type of ["click", "focusin"]) {
      document.addEventListener(type, (event) => {
        if (!this.#form.contains(/** @type {Node} */ (event.target))) this.#dropdown.hidden = true;
      });
    }
  }

  /** Drops the matches, and any answer that is still to come. */
  cancel() {
    this.#restart();
    this.#dropdown.hidden = true;
  }

  /** On a touch screen the box would bring up the keyboard, so the form takes the focus instead. */
  focus() {
    (matchMedia("(pointer: coarse)").matches ? this.#form : this.#query).focus();
  }

  #restart() {
    clearTimeout(this.#typing);
    return this.#requests.restart();
  }

  /** The text stays unless it is a node's id. @param {AbortSignal} signal */
  async #enter(signal) {
    const text = this.#query.value;
    if (!text.trim()) return;
    const { id, ids, total } = await resolve(text, signal).catch(() => ({ id: undefined, ids: [], total: 0 }));
    if (signal.aborted) return;
    if (id === undefined && total > 0) return this.#show(ids, `No id is exactly that. ${describe(ids.length, total)}`);
    if (id !== undefined) this.#query.value = "";
    this.#onEnter(id ?? text.trim()); // the panel then says what is wrong
  }

  /** @param {AbortSignal} signal */
  async #list(signal) {
    const text = this.#query.value;
    if (!text.trim()) return this.cancel();
    const { ids, note } = await search(text, signal).then(
      ({ ids, total }) => ({ ids, note: describe(ids.length, total) }),
      (error) => ({ ids: [], note: `The search failed (${messageOf(error)}).` }));
    if (!signal.aborted) this.#show(ids, note);
  }

  /** @param {string[]} ids @param {string} note */
  #show(ids, note) {
    this.#matches.show(ids.map((id) => ({ id })), this.#query.value.trim());
    setText("matches-note", note);
    this.#dropdown.hidden = !this.#form.contains(document.activeElement);
  }

  /** @param {KeyboardEvent} event */
  #steer(event) {
    if (!keysOfAMatch.includes(event.key)) this.#query.focus();
    if (event.key === "Escape" && !this.#dropdown.hidden) {
      event.preventDefault(); // the text stays until a second Escape
      this.#query.focus();
      this.cancel();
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
  return total > shown ? `${count(total - shown)} more have it in their id.` : "";
}

/**
 * The id that a text means, if any, and its matches. Only if the graph lacks the text itself may the spaces around it, and then its case, differ.
 * @param {string} text @param {AbortSignal} signal
 */
async function resolve(text, signal) {
  const trimmed = text.trim();
  const { ids, total } = await search(text, signal);
  for (const id of new Set([text, trimmed])) {
    if (ids.includes(id) || !isUnknown(await getNode(id, signal))) return { id, ids, total };
  }
  return { id: ids.find((id) => id.toLowerCase() === trimmed.toLowerCase()), ids, total };
}
