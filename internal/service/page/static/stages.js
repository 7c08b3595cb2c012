// The last run of each stage of this member's work.

import { ago, byId, duration, element, lasting, setText } from "./dom.js";

/** In the order that they run. A stage that has not run yet keeps its row, so the rows hold still. */
const order = ["graph", "push", "factor", "align", "project", "lists", "sweep", "redis", "topic", "checkpoint"];

/** An answer that takes longer than this many seconds is late. */
export const redisIsLate = 1;

/** @param {import("./api.js").Status} status */
export function showStages({ stages, now, redis_wait_seconds: wait }) {
  const longest = Math.max(1e-9, ...stages.map((stage) => stage.seconds));
  setText("stages-note", stages.length ? "last run, on this member" : "none has run yet");
  byId("stages").replaceChildren(...[...new Set([...order, ...stages.map((stage) => stage.name)])].map((name) => {
    const stage = stages.find((one) => one.name === name);
    if (name === "redis" && wait > redisIsLate) return row("warning", name, 1, "waiting", `for ${lasting(wait)}`);
    return stage ? row("", name, stage.seconds / longest, duration(stage.seconds), ago(stage.at, now)) : row("idle", name, 0, "–", "not run");
  }));
}

/** @param {string} className @param {string} name @param {number} share @param {string} time @param {string} age */
function row(className, name, share, time, age) {
  const bar = element("dd", "bar");
  bar.style.setProperty("--share", `${100 * share}%`);
  return element("div", className, element("dt", "", name), bar, element("dd", "time", time), element("dd", "age", age));
}
