// The rows of figures.

import { ago, byId, count, counted, percent, setText } from "./dom.js";

/** @typedef {import("./api.js").Status} Status */

const ratesKept = 60;
/** @type {number[]} */
const rates = [];
let catchingUp = false;

/** @param {Status} s */
export function showFigures(s) {
  showFigure("rate", s.events_per_second, `${count(s.events)} read`, { rejected: s.rejected });
  showFigure("lag", s.lag, s.event_time ? `newest event ${ago(s.event_time, s.now)}` : "no event yet");
  showFigure("edges", s.edges, `among ${counted(s.nodes, "node")}`);
  showFigure("tracked", s.tracked, s.checkpoint_at ? `checkpoint ${ago(s.checkpoint_at, s.now)}` : "no checkpoint yet",
    { "more with no edge": s.unseen, "more past the limit": s.over_limit });
  showFigure("landmarks", s.landmarks, s.space_fit ? `fit to the space ${s.space_fit.toFixed(2)}` : "no basis yet");
  const stale = `${percent(Math.min(1, s.sweep_backlog / Math.max(1, s.tracked)))} of the tracked nodes`;
  showFigure("sweep", s.sweep_backlog, s.sweep_backlog ? stale : "all are up to date", { due: s.sweep_due });
  showLists(s.lists);
  const refused = s.queries_refused ? `, ${count(s.queries_refused)} refused` : "";
  setText("queries", `${count(s.queries_per_second)} a second, ${count(s.queries)} in all${refused}`);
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
  setText("hits-note", lists.tested ? `of ${counted(lists.tested, "new edge")}; popular list ${share(lists.popular_hits)}` : "no new edge yet");
}

/** The line starts with the stream: beside the speed of catching up, any stream would look like a collapse. @param {Status} s */
export function addRate({ role, events_per_second: rate }) {
  if ((role === "catching up") !== catchingUp) rates.length = 0;
  catchingUp = role === "catching up";
  if (rates.length === 0 && rate === 0) return;
  rates.push(rate);
  if (rates.length > ratesKept) rates.shift();
  const most = Math.max(1, ...rates);
  const points = rates.map((r, i) => `${(100 * i) / Math.max(1, rates.length - 1)},${22 - (18 * r) / most}`);
  byId("rate-line").setAttribute("d", `M${points.join("L")}`);
  byId("rate-area").setAttribute("d", `M0,22L${points.join("L")}V22Z`);
}
