// The tree: the root, its branches, and for each leaf a bar of its drift over a mark that fades as it ages.

import { ago, byId, counted, percent, secondsSince, setText, shape } from "./dom.js";

/**
 * @typedef {import("./api.js").Status} Status
 * A leaf's number is its place among all leaves, in use or not, so it never changes.
 * @typedef {import("./api.js").Leaf & {number: number}} Leaf
 */

const rows = { root: 5, branches: 26, top: 46, bottom: 96, mark: 100, number: 117 };
const leastNumbered = 24; // pixels for each leaf, from which its number fits below it
const fadesOver = 30; // seconds

const plot = byId("tree");
/** @type {Status | undefined} */
let shown;
/** The leaves in use, each with the middle of its bar. @type {{number: number, x: number}[]} */
let bars = [];
/** The number of the leaf that the pointer or the keyboard is on. @type {number | undefined} */
let picked;

/** @param {number | undefined} number */
function pick(number) {
  picked = number;
  if (shown) showTree(shown);
}

// A finger that only scrolls makes neither event.
for (const type of /** @type {const} */ (["mousemove", "click"])) {
  plot.addEventListener(type, (event) => {
    const x = event.clientX - plot.getBoundingClientRect().left;
    pick(bars.toSorted((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x))[0]?.number);
  });
}
plot.addEventListener("mouseleave", () => plot.matches(":focus") || pick(undefined));
plot.addEventListener("focus", () => pick(picked ?? bars[0]?.number));
plot.addEventListener("blur", () => pick(undefined));
plot.addEventListener("keydown", (event) => {
  const at = bars.findIndex((bar) => bar.number === picked);
  const next = { ArrowLeft: at - 1, ArrowDown: at - 1, ArrowRight: at + 1, ArrowUp: at + 1, Home: 0, End: bars.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  pick(bars[next]?.number ?? picked);
});

/** @param {Status} status */
export function showTree(status) {
  const { tree, now, drift, method } = (shown = status);
  let all = 0;
  const branches = (tree?.branches ?? [])
    .map((branch) => branch.map((leaf) => ({ ...leaf, number: ++all })).filter((leaf) => leaf.columns > 0))
    .filter((branch) => branch.length > 0);
  const leaves = branches.flat();
  setText("tree-note", tree ? `${leaves.length} of ${all} leaves in use, ${percent(drift)} drift in all` : "");
  byId("tree-parts").hidden = leaves.length === 0;
  byId("tree-empty").hidden = leaves.length > 0;
  setText("tree-empty", method === "nrp" ? "NRP has no tree. It recomputes all vectors in the background as the graph drifts." : "No leaf is in use yet.");
  if (!tree || !leaves.length) return;

  draw(branches, now, tree.due_at);
  const worst = leaves.reduce((a, b) => (b.drift > a.drift ? b : a));
  const leaf = leaves.find((one) => one.number === picked);
  const caption = leaf && `Leaf ${leaf.number}: ${describe(leaf, now)}`;
  setText("worst-leaf", `Leaf ${worst.number} has drifted most: ${describe(worst, now)}`);
  setText("leaf-note", caption ?? "Point at a leaf, or use the arrow keys.");
  Object.assign(plot, { ariaValueMax: all, ariaValueNow: (leaf ?? worst).number, ariaValueText: caption ?? null });
  const due = tree.due_at ? `. Past the line at ${percent(tree.due_at)} it waits for the next refactoring` : "";
  setText("tree-legend", `A bar is a leaf’s drift${due}. The mark below fades with its age.`);
}

/** @param {Leaf[][]} branches @param {string} now @param {number} [dueAt] */
function draw(branches, now, dueAt) {
  const leaves = branches.flat();
  const width = plot.clientWidth;
  const pitch = width / (leaves.length + branches.length - 1);
  const thickness = Math.min(0.72 * pitch, 26);
  const full = Math.min(1, Math.max(1.5 * (dueAt ?? 0.4), ...leaves.map((leaf) => leaf.drift)));
  const level = (/** @type {number} */ share) => rows.bottom - ((rows.bottom - rows.top) * Math.min(share, full)) / full;

  const parts = [];
  let [left, limbs] = [0, ""];
  bars = [];
  for (const branch of branches) {
    const middle = left + (pitch * branch.length) / 2;
    limbs += limb(width / 2, rows.root, middle, rows.branches);
    parts.push(shape("circle", { cx: middle, cy: rows.branches, r: 2.5 }));
    for (const leaf of branch) {
      const across = { x: left + (pitch - thickness) / 2, width: thickness, rx: Math.min(2, pitch / 5) };
      const age = leaf.refactored_at ? secondsSince(leaf.refactored_at, now) : Infinity;
      const classes = ["leaf", leaf.drift > (dueAt ?? 1) && "due", leaf.number === picked && "picked"];
      limbs += limb(middle, rows.branches, left + pitch / 2, rows.top - 2);
      bars.push({ number: leaf.number, x: left + pitch / 2 });
      parts.push(shape("g", { class: classes.filter(Boolean).join(" ") },
        shape("rect", { ...across, class: "track", y: rows.top, height: rows.bottom - rows.top }),
        shape("rect", { ...across, class: "drift", y: level(leaf.drift), height: rows.bottom - level(leaf.drift) }),
        shape("rect", { ...across, class: "fresh", y: rows.mark, height: 4, opacity: Math.max(0.15, 1 - age / fadesOver) })));
      if (pitch >= leastNumbered) parts.push(shape("text", { x: left + pitch / 2, y: rows.number }, String(leaf.number)));
      left += pitch;
    }
    left += pitch;
  }
  if (dueAt) parts.push(shape("path", { class: "threshold", d: `M0,${level(dueAt)}H${width}` }));
  plot.replaceChildren(shape("svg", {},
    shape("path", { class: "limb", d: limbs }), shape("circle", { cx: width / 2, cy: rows.root, r: 3.5 }), ...parts));
}

/** @param {number} x @param {number} y @param {number} toX @param {number} toY */
function limb(x, y, toX, toY) {
  const bend = (y + toY) / 2;
  return `M${x},${y}C${x},${bend + 4} ${toX},${bend - 4} ${toX},${toY}`;
}

/** @param {Leaf} leaf @param {string} now */
function describe(leaf, now) {
  const refactored = leaf.refactored_at ? `refactored ${ago(leaf.refactored_at, now)}` : "never refactored";
  return `${percent(leaf.drift)} drift, ${counted(leaf.columns, "column")}, ${refactored}.`;
}
