// The chosen node's list with its reasons, and the form that tries a session and a filter on the query API.

import { Newest, getNode, isUnknown, recommend, recommendURL } from "./api.js";
import { amount, byId, messageOf, setNote } from "./dom.js";
import { IdList } from "./idlist.js";
import { isolated, setUserText, visible } from "./ids.js";

/** @typedef {import("./api.js").Request} Request @typedef {import("./api.js").Recommended} Recommended */

/** Of a session's items, this many are looked up, so that a misspelt one is not passed over in silence. */
const mostChecked = 10;

const field = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

export class Recommendations {
  #list;
  #id = "";
  /** The list is an answer to the form, and holds still. Otherwise it is the node's own, and follows the graph. */
  #asked = false;
  /** @type {import("./api.js").InGraph | undefined} */
  #own;
  #requests = new Newest();

  /** @param {(id: string) => void} onPick @param {number} rowsAtFirst */
  constructor(onPick, rowsAtFirst) {
    this.#list = new IdList(byId("recommended"), onPick, rowsAtFirst);
    const form = byId("try");
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#ask();
    });
    form.addEventListener("reset", () => setTimeout(() => this.#reset())); // the fields are emptied after the event
    byId("curl").addEventListener("focus", () => getSelection()?.selectAllChildren(byId("curl")));
  }

  /** The form stays as it is, so that one filter can be tried on several nodes. @param {string | null} id */
  begin(id) {
    this.#id = id ?? "";
    this.#own = undefined;
    this.#reset();
    const filled = [...new FormData(/** @type {HTMLFormElement} */ (byId("try"))).values()].some(Boolean);
    if (id !== null && filled) this.#ask();
  }

  /** @param {import("./api.js").InGraph} node */
  showOwn(node) {
    const { state, recommended, out, attributes } = (this.#own = node);
    if (this.#asked || !state) return; // with no state, the member has no graph yet
    const none = out || attributes ? "Lists are turned off. Ask makes one all the same." : "It has no edge. Ask gives a session’s list, or the popular one.";
    this.#show(recommended ?? [], recommended ? "" : none);
  }

  /** Goes back to the node's own list. */
  #reset() {
    this.#restart(false);
    this.#list.clear();
    setNote("recommended-note", "");
    showCurl({ node: this.#id, explain: true });
    if (this.#own) this.showOwn(this.#own);
  }

  /** @param {boolean} asked */
  #restart(asked) {
    this.#asked = asked;
    return this.#requests.restart();
  }

  async #ask() {
    const signal = this.#restart(true);
    setNote("recommended-note", "Asking…");
    try {
      const request = readForm(this.#id);
      showCurl(request);
      const [{ items, source }, unknown] = await Promise.all([recommend(request, signal), unknownAmong(request.items ?? [], signal)]);
      if (signal.aborted) return;
      const kind = source === "popular" ? "The popular list, for want of a known edge." : "The answer to the request below.";
      this.#show(items, items.length ? kind : "No node fits.");
      if (unknown.length) setNote("recommended-note", `${kind} The graph has no ${unknown.map((id) => `“${isolated(id)}”`).join(", ")}.`, true);
    } catch (error) {
      if (signal.aborted) return;
      this.#list.clear();
      setNote("recommended-note", `No list (${isolated(messageOf(error))}).`, true);
    }
  }

  /** @param {Recommended[]} items @param {string} note */
  #show(items, note) {
    this.#list.show(items.map(({ id, score, because }) => ({ id, because, value: amount(score, 3) })));
    setNote("recommended-note", note || (items.length ? "" : "None for now."));
  }
}

/** @param {string} id @returns {Request} */
function readForm(id) {
  const [items, match] = ["session", "match"].map((name) => entries(field(name).value));
  return { node: field("alone").checked ? undefined : id, items, match, where: conditions(field("where").value), explain: true };
}

/** @param {string} text */
function conditions(text) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new Error('where: must be JSON, such as {"brand": "acme"}');
  }
}

/** As in the settings, commas part the entries, and \, is a comma inside one. @param {string} text */
function entries(text) {
  const found = text.split(/(?<!\\),/).map((entry) => entry.replaceAll("\\,", ",").trim()).filter(Boolean);
  return found.length ? found : undefined;
}

/** @param {string[]} ids @param {AbortSignal} signal */
async function unknownAmong(ids, signal) {
  const checked = [...new Set(ids)].slice(-mostChecked);
  const unknown = await Promise.all(checked.map((id) => getNode(id, signal).then(isUnknown, () => false)));
  return checked.filter((_, i) => unknown[i]);
}

/** A shell takes all between single quotes as it is. @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** @param {Request} request */
function showCurl(request) {
  setUserText(byId("curl"), `curl ${quoted(recommendURL)} -d ${quoted(visible(JSON.stringify(request)))}`);
}
