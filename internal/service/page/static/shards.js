// The deployment's shards, and the member that holds each.

import { ago, byId, count, counted, element, keepChildren, setText } from "./dom.js";

/** @param {import("./api.js").Status} status */
export function showShards({ holders, now }) {
  const members = new Set(holders.map((holder) => holder.member).filter(Boolean));
  setText("shards-note", holders.length ? `${counted(holders.length, "shard")} on ${counted(members.size, "member")}` : "nothing is published yet");
  const rows = keepChildren(byId("shards"), holders.length, () => element("tr", ""));
  holders.forEach(({ member, own, silent, vectors, heartbeat_at: beat }, i) => {
    const cells = [
      i === 0 ? "0 (leader)" : String(i),
      `${member || "none yet"}${own && !silent ? " (this\u00a0one)" : ""}`,
      count(vectors),
      beat ? ago(beat, now) : "never",
    ];
    rows[i].classList.toggle("warning", silent);
    [...keepChildren(rows[i], cells.length, () => element("td", ""))].forEach((cell, k) => setText(cell, cells[k]));
  });
}
