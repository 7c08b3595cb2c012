// The header, the row of figures and the times of the stages.

import { ago, byId, count, counted, duration, element, percent, setText } from "./dom.js";

/** @typedef {import("./api.js").Status} Status */

const ratesKept = 60;
/** @type {number[]} */
const rates = [];

/** Stages in the order that they run. One that a window skips keeps its row, so the rows hold still. */
const stageOrder = ["graph", "push", "factor", "align", "project"];
const stagesSeen = new Set(["graph", "factor"]);

/** @param {Status} s */
export function showStatus(s) {
  document.title = s.name === "treeline" ? "Treeline" : `${s.name} · Treeline`;
  document.body.classList.remove("offline");
  showRole(s.role, s.ready, s.ready ? "" : `Not ready: ${s.cause}`);
  setText("name", s.name);
  setText("method", `${s.method}, ${counted(s.dim, "dimension")}`);
  setText("shards", s.shards.join(", "));
  byId("shards-fact").hidden = s.shards.every((shard) => shard.endsWith("/1"));
  setText("space", s.space || "–");
  setText("version", s.version ? String(s.version) : "–");

  showFigure("rate", s.events_per_second, `${count(s.events)} read`, { rejected: s.rejected });
  showFigure("lag", s.lag, s.event_time ? `newest event ${ago(s.event_time, s.now)}` : "no event yet");
  showFigure("edges", s.edges, `among ${counted(s.nodes, "node")}`);
  showFigure("tracked", s.tracked, s.checkpoint_at ? `checkpoint ${ago(s.checkpoint_at, s.now)}` : "no checkpoint yet",
    { "more with no edge": s.unseen, "more past the limit": s.over_limit });
  showFigure("landmarks", s.landmarks, s.space_fit ? `cosine ${s.space_fit.toFixed(2)} with the space's references` : "no basis yet");
  const stale = `${percent(Math.min(1, s.sweep_backlog / Math.max(1, s.tracked)))} of the tracked nodes`;
  showFigure("sweep", s.sweep_backlog, s.sweep_backlog ? stale : "all are up to date", { due: s.sweep_due });
  showLists(s.lists);
  showRates(s.events_per_second);
  showStages(s.stages);
}

export function showOffline() {
  document.body.classList.add("offline");
  showRole("unreachable", false, "The service does not answer. These are the last figures that it gave.");
}

/** @param {string} role @param {boolean} ready @param {string} notice */
function showRole(role, ready, notice) {
  setText("role", role);
  byId("role").classList.toggle("ready", ready);
  setText("notice", notice);
  byId("notice").hidden = !notice;
}

/**
 * Any troubles above zero take the place of the note.
 * @param {string} id @param {number} value @param {string} note @param {Record<string, number>} troubles
 */
function showFigure(id, value, note, troubles = {}) {
  const warning = Object.entries(troubles).filter(([, n]) => n > 0).map(([what, n]) => `${count(n)} ${what}`).join(", ");
  setText(id, count(value));
  setText(`${id}-note`, warning || note);
  byId(`${id}-note`).classList.toggle("warning", warning !== "");
}

/** @param {Status["lists"]} lists */
function showLists(lists) {
  if (!lists) {
    for (const id of ["backlog-note", "hits-note"]) setText(id, "lists are turned off");
    return;
  }
  showFigure("backlog", lists.backlog, lists.backlog ? "to be renewed" : "all are up to date", { "with none yet": lists.missing });
  const share = (/** @type {number} */ hits) => `${((100 * hits) / lists.tested).toFixed(1)}%`;
  setText("hits", lists.tested ? share(lists.hits) : "–");
  setText("hits-note", lists.tested ? `of ${count(lists.tested)}; the popular list ${share(lists.popular_hits)}` : "no new edge yet");
}

/** @param {number} rate */
function showRates(rate) {
  if (rates.push(rate) > ratesKept) rates.shift();
  const most = Math.max(1, ...rates);
  const points = rates.map((r, i) => `${(100 * i) / Math.max(1, rates.length - 1)},${22 - (18 * r) / most}`);
  byId("rate-line").setAttribute("d", `M${points.join("L")}`);
  byId("rate-area").setAttribute("d", `M0,22L${points.join("L")}V22Z`);
}

/** @param {Status["stages"]} stages */
function showStages(stages) {
  /** @type {Map<string, number>} */
  const took = new Map();
  for (const { name, seconds } of stages) {
    took.set(name, (took.get(name) ?? 0) + seconds);
    stagesSeen.add(name);
    if (!stageOrder.includes(name)) stageOrder.push(name);
  }
  const longest = Math.max(...took.values());
  setText("window-note", stages.length ? "time by stage" : "none yet");
  byId("stages").replaceChildren(...stageOrder.filter((name) => stagesSeen.has(name)).map((name) => {
    const seconds = took.get(name);
    const bar = element("dd", "bar");
    bar.style.setProperty("--share", `${(100 * (seconds ?? 0)) / (longest || 1)}%`);
    return element("div", seconds === undefined ? "skipped" : "",
      element("dt", "", name), bar, element("dd", "time", seconds === undefined ? (stages.length ? "skipped" : "–") : duration(seconds)));
  }));
}
