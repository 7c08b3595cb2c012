// Where this member's time has lately gone.

import { waitsForRedis } from "./api.js";
import { ago, byId, duration, element, lasting, percent, setText } from "./dom.js";

/** @typedef {import("./api.js").Status} Status */

/** In the order that they run. A stage that has not run yet keeps its row, so the rows hold still. */
const order = ["graph", "push", "factor", "align", "project", "lists", "sweep", "redis", "topic", "checkpoint"];

/** @param {Status} status */
export function showStages(status) {
  const { stages, now, redis_wait_seconds: wait } = status;
  const total = stages.reduce((sum, stage) => sum + stage.recent_seconds, 0);
  setText("stages-note", total ? `They overlap, and took ${duration(total)} in the last 20\u00a0s.` : "None has run in the last 20 s.");
  byId("stages").replaceChildren(...[...new Set([...order, ...stages.map((stage) => stage.name)])].map((name) => {
    const stage = stages.find((one) => one.name === name);
    const share = stage?.recent_seconds ? stage.recent_seconds / total : 0;
    if (name === "redis" && waitsForRedis(status)) return row("warning", name, share, `waiting for ${lasting(wait)}`);
    return row(share ? "" : "idle", name, share, stage ? `${duration(stage.seconds)}, ${ago(stage.at, now)}` : whyNotRun(name, status));
  }));
}

/** @param {string} name @param {Status} status */
function whyNotRun(name, { method, lists, role }) {
  if (name === "push" && method === "nrp") return "not part of NRP";
  if (name === "lists" && !lists) return "turned off";
  if (role === "standby" && ["project", "lists", "sweep", "redis", "topic"].includes(name)) return "not on a standby";
  return "not needed yet";
}

/** @param {string} className @param {string} name @param {number} share @param {string} last */
function row(className, name, share, last) {
  const bar = element("dd", "bar");
  bar.style.setProperty("--share", `${100 * share}%`);
  return element("div", className, element("dt", "", name), bar, element("dd", "share", share ? percent(share) : "–"), element("dd", "last", last));
}
