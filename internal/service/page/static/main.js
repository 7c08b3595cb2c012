import { getMap, getStatus } from "./api.js";
import { showOffline, showStatus } from "./figures.js";
import { Lookup } from "./lookup.js";
import { NodeMap } from "./map.js";
import { showTree } from "./tree.js";

const map = new NodeMap((id) => lookup.choose(id));
const lookup = new Lookup((node) => map.highlight(node));

/** @type {import("./api.js").Status | undefined} */
let status;
let mapped = "";

/**
 * Repeats a step while the page is in sight. Each waits for the last, so a busy service is asked less often.
 * @param {number} pause @param {() => Promise<void>} step @param {(error: unknown) => void} failed
 */
async function repeat(pause, step, failed = console.warn) {
  for (;;) {
    if (!document.hidden) await step().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

repeat(500, async () => {
  status = await getStatus();
  showStatus(status);
  showTree(status);
}, showOffline);

repeat(400, async () => {
  if (!status || mapped === `${status.role} ${status.version}`) return;
  const role = status.role;
  const chart = await getMap();
  mapped = `${role} ${chart.version}`;
  map.show(chart, role);
  lookup.suggest(chart.points);
});

// Lists change after the version does, so this does not wait for a new one.
repeat(1000, () => lookup.refresh());
