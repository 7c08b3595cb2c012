// The chosen node's attributes. Their names and values are users' text.

import { byId, counted, element, keepChildren } from "./dom.js";
import { setUserText } from "./ids.js";

/** Of a longer list of numbers, such as an embedding, only the length is shown. */
const mostNumbers = 4;

/** @param {import("./api.js").Attributes} attributes */
export function showAttributes(attributes = {}) {
  const [list, entries] = [byId("attributes"), Object.entries(attributes)];
  list.hidden = entries.length === 0;
  const rows = keepChildren(list, entries.length, () => element("div", "", element("dt", ""), element("dd", "")));
  entries.forEach(([name, value], i) => {
    setUserText(rows[i].children[0], name);
    const isEmbedding = Array.isArray(value) && typeof value[0] === "number" && value.length > mostNumbers;
    setUserText(rows[i].children[1], isEmbedding ? counted(value.length, "number") : [value].flat().join(", "));
  });
}
