// The tree: the root, its branches, and for each leaf a bar of its drift over a mark that fades as it ages.

import { ago, byId, counted, element, percent, secondsSince, setText, shape } from "./dom.js";

/** @typedef {import("./api.js").Status} Status @typedef {import("./api.js").Leaf} Leaf */

const rows = { root: 5, branches: 30, top: 54, bottom: 112, mark: 116 };
const fadesOver = 30; // seconds

/** @type {Status | undefined} */
let shown;
/** Where the pointer is, from the left. @type {number | undefined} */
let pointer;

for (const type of ["pointermove", "pointerdown", "mouseleave"]) {
  byId("tree").addEventListener(type, (event) => {
    pointer = type === "mouseleave" ? undefined : /** @type {MouseEvent} */ (event).clientX - byId("tree").getBoundingClientRect().left;
    if (shown) showTree(shown);
  });
}

/** @param {Status} status */
export function showTree(status) {
  const { tree, now, drift, method } = (shown = status);
  const branches = (tree?.branches ?? []).map((branch) => branch.filter((leaf) => leaf.columns > 0)).filter((branch) => branch.length > 0);
  const leaves = branches.flat();
  setText("tree-note", tree ? `${leaves.length} of ${tree.branches.flat().length} leaves in use, ${percent(drift)} drift in all` : "");
  if (!tree || !leaves.length) {
    const why = method === "nrp" ? "NRP has no tree. It recomputes all vectors in the background as the graph drifts." : "No leaf is in use yet.";
    byId("tree").replaceChildren(element("p", "empty", why));
    return setText("leaf-note", "");
  }
  const width = byId("tree").clientWidth;
  const pitch = width / (leaves.length + branches.length - 1);
  const thickness = Math.min(0.72 * pitch, 26);
  const full = Math.min(1, Math.max(1.5 * (tree.due_at ?? 0.3), ...leaves.map((leaf) => leaf.drift)));
  const level = (/** @type {number} */ share) => rows.bottom - ((rows.bottom - rows.top) * Math.min(share, full)) / full;

  const parts = [];
  let caption = summary(leaves, now, tree.due_at);
  let [left, limbs] = [0, ""];
  for (const branch of branches) {
    const middle = left + (pitch * branch.length) / 2;
    limbs += limb(width / 2, rows.root, middle, rows.branches);
    parts.push(shape("circle", { cx: middle, cy: rows.branches, r: 2.5 }));
    for (const leaf of branch) {
      const pointed = pointer !== undefined && pointer >= left && pointer < left + pitch;
      if (pointed) caption = `Leaf ${leaves.indexOf(leaf) + 1}: ${describe(leaf, now)}`;
      const across = { x: left + (pitch - thickness) / 2, width: thickness, rx: Math.min(2, pitch / 5) };
      const age = leaf.refactored_at ? secondsSince(leaf.refactored_at, now) : Infinity;
      const classes = ["leaf", leaf.drift > (tree.due_at ?? 1) && "due", pointed && "pointed"];
      limbs += limb(middle, rows.branches, left + pitch / 2, rows.top - 2);
      parts.push(shape("g", { class: classes.filter(Boolean).join(" ") },
        shape("rect", { ...across, class: "track", y: rows.top, height: rows.bottom - rows.top }),
        shape("rect", { ...across, class: "drift", y: level(leaf.drift), height: rows.bottom - level(leaf.drift) }),
        shape("rect", { ...across, class: "fresh", y: rows.mark, height: 4, opacity: Math.max(0.15, 1 - age / fadesOver) })));
      left += pitch;
    }
    left += pitch;
  }
  if (tree.due_at) parts.push(shape("path", { class: "threshold", d: `M0,${level(tree.due_at)}H${width}` }));
  byId("tree").replaceChildren(shape("svg", { role: "img", "aria-label": caption },
    shape("path", { class: "limb", d: limbs }), shape("circle", { cx: width / 2, cy: rows.root, r: 3.5 }), ...parts));
  setText("leaf-note", caption);
}

/** @param {number} x @param {number} y @param {number} toX @param {number} toY */
function limb(x, y, toX, toY) {
  const bend = (y + toY) / 2;
  return `M${x},${y}C${x},${bend + 4} ${toX},${bend - 4} ${toX},${toY}`;
}

/** @param {Leaf} leaf @param {string} now */
function describe(leaf, now) {
  const refactored = leaf.refactored_at ? ago(leaf.refactored_at, now) : "never";
  return `${counted(leaf.columns, "column")}, ${percent(leaf.drift)} drift, refactored ${refactored}.`;
}

/** @param {Leaf[]} leaves @param {string} now @param {number} [dueAt] */
function summary(leaves, now, dueAt) {
  const newest = Math.max(0, ...leaves.map((leaf) => Date.parse(leaf.refactored_at ?? "") || 0));
  const last = newest ? ` The last was refactored ${ago(new Date(newest).toISOString(), now)}.` : "";
  return `A bar is a leaf’s drift${dueAt ? `, due at ${percent(dueAt)}` : ""}; the mark below fades with its age.${last}`;
}
