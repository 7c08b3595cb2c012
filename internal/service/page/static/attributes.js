// The chosen node's attributes. Their names and values are users' text.

import { byId, counted, element } from "./dom.js";
import { setUserText } from "./ids.js";

/** Of a longer list of numbers, such as an embedding, only the length is shown. */
const mostNumbers = 4;

/** @param {import("./api.js").Attributes} attributes */
export function showAttributes(attributes = {}) {
  const [list, entries] = [byId("attributes"), Object.entries(attributes)];
  list.hidden = entries.length === 0;
  // Entries are kept, so that a value can be selected.
  while (list.children.length > entries.length) list.lastChild?.remove();
  entries.forEach(([name, value], i) => {
    const entry = list.children[i] ?? list.appendChild(element("div", "", element("dt", ""), element("dd", "")));
    setUserText(entry.children[0], name);
    const isEmbedding = Array.isArray(value) && typeof value[0] === "number" && value.length > mostNumbers;
    setUserText(entry.children[1], isEmbedding ? counted(value.length, "number") : [value].flat().join(", "));
  });
}
