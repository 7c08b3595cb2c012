import { getMap, getStatus } from "./api.js";
import { byId } from "./dom.js";
import { addRate, showFigures } from "./figures.js";
import { showHeader, showOffline, showTitle } from "./header.js";
import { IdList } from "./idlist.js";
import { NodeMap, showWhyEmpty } from "./map.js";
import { Panel, chosen } from "./panel.js";
import { Search } from "./search.js";
import { showShards } from "./shards.js";
import { showStages } from "./stages.js";
import { showTree } from "./tree.js";

/** @typedef {import("./api.js").Status} Status */

/** @type {Status | undefined} */
let status;
let answeredAt = performance.now();
let offline = false;
let mapped = "";

const open = (/** @type {string} */ id) => panel.open(id);
const examples = new IdList(byId("examples"), open);
const moving = new IdList(byId("moving"), open);
const map = new NodeMap((id) => (id === null ? panel.choose(null) : open(id)), (ids) => moving.show(ids.map((id) => ({ id }))));
const search = new Search((id) => panel.choose(id), open);
const panel = new Panel((node) => {
  map.highlight(node);
  showTitle(chosen(), status?.name);
}, () => search.cancel(), () => search.focus());

// The first click of a double one changes what lies under the pointer, so the second must do nothing.
let acted = false;
for (const type of /** @type {const} */ (["mousedown", "click"])) {
  addEventListener(type, (event) => {
    if (event.detail <= 1) acted = /** @type {Element} */ (event.target).closest("button, canvas") !== null;
    if (event.detail <= 1 || !acted) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

/**
 * Repeats a step while the page is in sight. Each waits for the last, so a busy service is asked less often.
 * @param {number} pause @param {() => unknown} step @param {(error: unknown) => void} failed
 */
async function repeat(pause, step, failed = console.warn) {
  for (;;) {
    try {
      if (!document.hidden) await step();
    } catch (error) {
      failed(error);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Shows the last status at the service's present time, so that its ages grow while no new one comes. */
function show() {
  const silence = performance.now() - answeredAt;
  if (offline) showOffline(silence / 1000);
  if (!status) return;
  const aged = { ...status, now: new Date(Date.parse(status.now) + silence).toISOString() };
  if (!offline) showHeader(aged);
  showTitle(chosen(), status.name);
  for (const part of [showFigures, showShards, showStages, showTree, showWhyEmpty]) part(aged);
}

repeat(500, async () => {
  status = await getStatus();
  answeredAt = performance.now();
  offline = false;
  addRate(status);
  show();
}, () => {
  offline = true;
  show();
});

// A frozen service leaves a request open for seconds.
repeat(1000, () => performance.now() - answeredAt > 1000 && show());

repeat(400, async () => {
  if (!status || mapped === `${status.version} ${status.tracked}`) return;
  const chart = await getMap();
  mapped = chart.points.length || !chart.total ? `${chart.version} ${chart.total}` : "";
  map.show(chart);
  examples.show(chart.points.slice(0, 3));
});

// Lists change after the version does, so this does not wait for a new one.
repeat(1000, () => panel.refresh());
