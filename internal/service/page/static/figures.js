// The rows of figures. One warns where its alert would, though without the alert's wait, and nowhere else.

import { waitsForRedis } from "./api.js";
import { ago, byId, count, counted, lasting, secondsSince, setNote, setText } from "./dom.js";

/**
 * @typedef {import("./api.js").Status} Status
 * A warning takes the place of the note.
 * @typedef {{value?: string, note: string, warning?: string | false}} Figure
 */

const limits = {
  lag: 50000, // TreelineLagging
  checkpointAge: 900, // TreelineCheckpointStale
  dueShare: 0.5, // TreelineSweepBehind
  due: 10000, // TreelineSweepBehind
  fit: 0.6, // TreelineSpaceFitLow
  listsMissing: 1000, // TreelineListsMissing
  rejectedAge: 15 * 60,
};

const listsOff = { note: "lists are turned off" };

/** Each gives all of its figure every time, so that nothing stays from before a restart. @type {Record<string, (s: Status) => Figure>} */
const figures = {
  rate(s) {
    const recent = s.rejected_at !== undefined && secondsSince(s.rejected_at, s.now) < limits.rejectedAge;
    return {
      value: count(s.events_per_second),
      note: `${count(s.events)} read${s.rejected ? `, ${count(s.rejected)} rejected` : ""}`,
      warning: recent && `${counted(s.rejected, "bad record")} left out of the graph`,
    };
  },
  lag: (s) => ({
    value: count(s.lag),
    note: s.event_time ? `newest event ${ago(s.event_time, s.now)}` : "no event yet",
    warning: s.lag > limits.lag && s.role !== "catching up" && "far behind: results are late",
  }),
  edges(s) {
    const age = s.checkpoint_at ? secondsSince(s.checkpoint_at, s.now) : 0;
    return {
      value: count(s.edges),
      note: `among ${counted(s.nodes, "node")}; ${s.checkpoint_at ? `saved ${ago(s.checkpoint_at, s.now)}` : "not saved yet"}`,
      warning: age > limits.checkpointAge && `no checkpoint for ${lasting(age)}: a restart would be slow`,
    };
  },
  tracked: (s) => ({
    value: count(s.tracked),
    note: s.unseen ? `and ${count(s.unseen)} with no edge yet` : "these get a vector",
    warning: s.over_limit > 0 && `${count(s.over_limit)} more ${s.over_limit === 1 ? "is" : "are"} past the limit, with no vector`,
  }),
  landmarks: (s) => (s.method === "nrp" ? { note: "NRP has no landmarks" } : { value: count(s.landmarks), note: "the basis is fitted to these" }),
  vectors(s) {
    const lacking = s.tracked - published(s);
    return { value: count(published(s)), note: lacking > 0 ? `${count(lacking)} tracked ${lacking === 1 ? "node has" : "nodes have"} none yet` : "published in Redis" };
  },
  sweep(s) {
    // Any steady stream leaves every vector a little stale, so the sweep's backlog says little. What is due of it says more.
    const [due, note] = s.method === "nrp" ? [s.sweep_backlog, "all wait for NRP’s next run"] : [s.sweep_due, "due now; the sweep takes the rest in turn"];
    const behind = s.sweep_due > limits.due && s.sweep_due > limits.dueShare * s.sweep_backlog;
    return {
      value: count(due),
      note: s.sweep_backlog ? note : whenNoneWaits(s),
      warning: behind && "they go stale faster than they are renewed",
    };
  },
  fit: (s) => (!s.space_fit ? { note: "no vectors yet" } : {
    value: (Math.floor(100 * s.space_fit + 1e-3) / 100).toFixed(2), // one that warns must not be rounded up to the limit
    note: "1 is where the space began",
    warning: s.space_fit < limits.fit && "the vectors have moved far: retrain what uses them",
  }),
  backlog: (s) => (!s.lists ? listsOff : {
    value: count(s.lists.backlog),
    note: s.lists.missing ? `${count(s.lists.missing)} with no list yet` : s.lists.backlog ? "to be renewed" : whenNoneWaits(s),
    warning: s.lists.missing > limits.listsMissing && `${count(s.lists.missing)} nodes have no list at all`,
  }),
  hits({ lists }) {
    if (!lists) return listsOff;
    if (!lists.tested) return { note: lists.missing ? "waits for the first lists" : "no new edge yet" };
    const share = (/** @type {number} */ hits) => `${((100 * hits) / lists.tested).toFixed(1)}%`;
    return { value: share(lists.hits), note: `of ${counted(lists.tested, "new edge")}; popular\u00a0list\u00a0${share(lists.popular_hits)}` };
  },
};

/** @param {Status} s */
export function showFigures(s) {
  for (const [id, figure] of Object.entries(figures)) {
    const { value = "–", note, warning } = figure(s);
    setText(id, value);
    byId(id).classList.toggle("warning", Boolean(warning));
    setNote(`${id}-note`, warning || note, Boolean(warning));
  }
}

/** @param {Status} s */
const published = (s) => s.holders.reduce((sum, holder) => sum + holder.vectors, 0);

/** An empty queue says little while a shard is silent, or has yet to write. @param {Status} s */
function whenNoneWaits(s) {
  if (waitsForRedis(s) || s.holders.some((holder) => holder.silent)) return "as last reported";
  return published(s) < s.tracked ? "among those published" : "all are up to date";
}

const ratesKept = 60;
/** @type {number[]} */
const rates = [];
let catchingUp = false;
let read = 0;

/** The line starts with the stream: beside the speed of catching up, any stream would look like a collapse. @param {Status} s */
export function addRate({ role, events, events_per_second: rate }) {
  const restarted = events < read;
  if (restarted || (role === "catching up") !== catchingUp) rates.length = 0;
  [catchingUp, read] = [role === "catching up", events];
  if (rates.length > 0 || rate > 0) rates.push(rate);
  if (rates.length > ratesKept) rates.shift();
  const most = Math.max(1, ...rates);
  const line = rates.map((r, i) => `${(100 * i) / Math.max(1, rates.length - 1)},${22 - (18 * r) / most}`).join("L");
  byId("rate-line").setAttribute("d", line && `M${line}`);
  byId("rate-area").setAttribute("d", line && `M0,22L${line}V22Z`);
}
