// The deployment's shards, and the member that holds each.

import { ago, byId, count, counted, element, setText } from "./dom.js";

/** @param {import("./api.js").Status} status */
export function showShards({ holders, now }) {
  const members = new Set(holders.map((holder) => holder.member).filter(Boolean));
  setText("shards-note", holders.length ? `${counted(holders.length, "shard")} on ${counted(members.size, "member")}` : "nothing is published yet");
  // Cells are kept, so that a member's name can be selected.
  const body = /** @type {HTMLTableSectionElement} */ (byId("shards"));
  while (body.rows.length > holders.length) body.deleteRow(-1);
  holders.forEach(({ member, own, silent, vectors, heartbeat_at: beat }, i) => {
    const cells = [
      i === 0 ? "0 (leader)" : String(i),
      `${member || "none yet"}${own && !silent ? " (this\u00a0one)" : ""}`,
      count(vectors),
      beat ? ago(beat, now) : "never",
    ];
    const row = body.rows[i] ?? body.appendChild(element("tr", "", ...cells.map(() => element("td", ""))));
    row.classList.toggle("warning", silent);
    cells.forEach((text, k) => setText(row.children[k], text));
  });
}
