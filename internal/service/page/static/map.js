// The map: a dot for each node, gliding to its newest place. One that has come far leaves a trail and shows its id.

import { waitsForRedis } from "./api.js";
import { byId, count, counted, setText } from "./dom.js";
import { Labels } from "./labels.js";

/**
 * @typedef {import("./api.js").Point} Point
 * @typedef {{x: number, y: number}} Place
 * @typedef {Point & {to: Place, trail: (Place & {at: number})[]}} Dot
 */

const margin = 26;
const glide = 500; // ms for most of the way
const trailLasts = 7000; // ms
const travelsFrom = 0.22; // of the map's half width
const mostTrails = 4;
const mostLinked = 8; // of the chosen node's similar ones
const reach = 14; // pixels from which the pointer picks a dot

/** @param {Place} a @param {Place} b */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class NodeMap {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("map"));
  #pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  #labels = new Labels(this.#pen);
  #onTravellers;
  #still = matchMedia("(prefers-reduced-motion: reduce)");
  /** @type {Map<string, Dot>} */
  #dots = new Map();
  #layout = 0;
  /** @type {import("./api.js").Found | null} */
  #chosen = null;
  /** @type {Place | null} */
  #pointer = null;
  #size = { x: 0, y: 0 };
  #drawnAt = 0;
  #due = false;

  /** @param {(id: string | null) => void} onPick @param {(ids: string[]) => void} onTravellers hears which dots have a trail */
  constructor(onPick, onTravellers) {
    this.#onTravellers = onTravellers;
    const redraw = () => this.#redraw();
    new ResizeObserver(redraw).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      this.#canvas.addEventListener(type, (event) => this.#point({ x: event.offsetX, y: event.offsetY }));
    }
    this.#canvas.addEventListener("pointerleave", () => this.#point(null));
    // A dot moves on, and a finger leaves, between the press and the click.
    let pressed = /** @type {string | null} */ (null);
    this.#canvas.addEventListener("pointerdown", () => (pressed = this.#pointed()?.id ?? null));
    this.#canvas.addEventListener("click", () => onPick(pressed));
  }

  /** @param {import("./api.js").Chart} chart */
  show({ points, total, layout }) {
    const [before, at] = [this.#dots, performance.now()];
    this.#dots = new Map(points.map(({ id, x, y }) => {
      const dot = before.get(id) ?? { id, x, y, to: { x, y }, trail: [] };
      // A new layout moves dots whose vectors have not.
      dot.trail = layout === this.#layout ? dot.trail.filter((step) => at - step.at < trailLasts) : [];
      if (layout === this.#layout && distance(dot.to, { x, y }) > 0.004) dot.trail.push({ ...dot.to, at });
      return [id, Object.assign(dot, { to: { x, y } })];
    }));
    this.#layout = layout;
    const how = points.length < total ? `a sample of ${count(points.length)} from ${count(total)} nodes` : counted(total, "node");
    setText("map-note", points.length ? `${how}, similar ones close together` : "");
    byId("map-empty").hidden = points.length > 0;
    this.#redraw();
  }

  /** @param {import("./api.js").Found | null} node */
  highlight(node) {
    if (node || this.#chosen) this.#redraw();
    this.#chosen = node;
  }

  /** @param {Place | null} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    this.#labels.point(pointer);
    this.#redraw();
  }

  /** A label lies above the dots. @returns {Point | undefined} */
  #pointed() {
    const id = this.#labels.pointed;
    if (id === undefined) return this.#pointer ? this.#dotAt(this.#pointer) : undefined;
    return this.#dots.get(id) ?? (id === this.#chosen?.id ? this.#chosen : undefined);
  }

  /** @param {Place} pixel */
  #dotAt(pixel) {
    let [best, least] = [/** @type {Dot | undefined} */ (undefined), reach];
    for (const dot of this.#dots.values()) {
      const gap = distance(this.#pixel(dot), pixel);
      if (gap < least) [best, least] = [dot, gap];
    }
    return best;
  }

  /** @param {Place} place */
  #pixel({ x, y }) {
    const size = this.#size;
    return { x: size.x / 2 + x * (size.x / 2 - margin), y: size.y / 2 + y * (size.y / 2 - margin) };
  }

  #redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame((now) => {
      this.#due = false;
      const moving = this.#advance(Math.min(now - this.#drawnAt, 100));
      const trailing = this.#draw((this.#drawnAt = now));
      if (moving) this.#redraw();
      else if (trailing) setTimeout(() => this.#redraw(), 200);
    });
  }

  /** @param {number} elapsed */
  #advance(elapsed) {
    const share = this.#still.matches ? 1 : 1 - Math.exp(-elapsed / glide);
    let moving = false;
    for (const dot of this.#dots.values()) {
      dot.x += share * (dot.to.x - dot.x);
      dot.y += share * (dot.to.y - dot.y);
      moving ||= distance(dot, dot.to) > 0.001;
    }
    return moving;
  }

  /** It reports whether there are trails, which fade. @param {number} now */
  #draw(now) {
    const [canvas, pen] = [this.#canvas, this.#pen];
    const style = getComputedStyle(canvas);
    const [ink, card, lightness] = ["--ink", "--card", "--lightness"].map((name) => style.getPropertyValue(name));
    this.#size = { x: canvas.clientWidth, y: canvas.clientHeight };
    const [width, height] = [this.#size.x, this.#size.y].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `500 12px ${style.fontFamily}`, textBaseline: "middle", lineJoin: "round", lineCap: "round" });

    const area = this.#size.x * this.#size.y;
    const radius = Math.max(1.3, Math.min(5, Math.sqrt(area / (this.#dots.size + 1)) / 8));
    pen.globalAlpha = this.#chosen ? 0.6 : 0.8;
    for (const [colour, dots] of Map.groupBy(this.#dots.values(), hue)) {
      pen.fillStyle = `oklab(${lightness} ${colour})`;
      for (const dot of dots) this.#disc(dot, radius);
    }

    pen.fillStyle = pen.strokeStyle = ink;
    const travellers = this.#travellers(now);
    for (const dot of travellers) this.#drawTrail(dot, now);
    const live = (/** @type {Point} */ point) => this.#dots.get(point.id) ?? point;
    const chosen = this.#chosen && live(this.#chosen);
    for (const other of this.#chosen?.similar.slice(0, mostLinked).map(live) ?? []) {
      this.#line(chosen ?? other, other, 0.3, 1);
      this.#disc(other, radius);
    }
    const pointed = this.#pointed();
    canvas.style.cursor = pointed ? "pointer" : "";
    this.#labels.begin(now);
    const lasting = new Set([...travellers, chosen]);
    for (const point of new Set([...lasting, pointed])) {
      if (!point) continue;
      const size = radius + (point === chosen ? 2.5 : 1);
      const colours = point === chosen || point === pointed ? { fill: ink, ink: card, opacity: 1 } : { fill: card, ink, opacity: 0.85 };
      Object.assign(pen, { globalAlpha: 1, fillStyle: card });
      this.#disc(point, size + 1.5);
      this.#labels.draw(point.id, this.#pixel(point), size + 4, { ...colours, pickable: lasting.has(point), now });
      pen.fillStyle = ink;
      this.#disc(point, size);
    }
    this.#onTravellers(travellers.map((dot) => dot.id).sort());
    return travellers.length > 0;
  }

  /** @param {number} now */
  #travellers(now) {
    const travelled = (/** @type {Dot} */ dot) => distance(dot, dot.trail.find((step) => now - step.at < trailLasts) ?? dot);
    return [...this.#dots.values()].filter((dot) => travelled(dot) > travelsFrom).sort((a, b) => travelled(b) - travelled(a)).slice(0, mostTrails);
  }

  /** @param {Dot} dot @param {number} now */
  #drawTrail(dot, now) {
    // The dot lags behind its newest places, and the trail must not run ahead of it.
    const passed = dot.trail.filter((step) => distance(step, dot.to) >= distance(dot, dot.to));
    passed.forEach((step, i) => this.#line(step, passed[i + 1] ?? dot, 0.55 * Math.max(0, 1 - (now - step.at) / trailLasts), 1.5));
  }

  /** @param {Place} place @param {number} radius */
  #disc(place, radius) {
    const { x, y } = this.#pixel(place);
    this.#pen.beginPath();
    this.#pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.#pen.fill();
  }

  /** @param {Place} from @param {Place} to @param {number} opacity @param {number} width */
  #line(from, to, opacity, width) {
    const [pen, a, b] = [this.#pen, this.#pixel(from), this.#pixel(to)];
    Object.assign(pen, { globalAlpha: opacity, lineWidth: width });
    pen.beginPath();
    pen.moveTo(a.x, a.y);
    pen.lineTo(b.x, b.y);
    pen.stroke();
    pen.globalAlpha = 1;
  }
}

/** The text is seen only while the map has no dot. @param {import("./api.js").Status} status */
export function showWhyEmpty(status) {
  setText("map-empty", whyEmpty(status));
}

/** @param {import("./api.js").Status} status */
function whyEmpty(status) {
  if (waitsForRedis(status)) return "The vectors cannot be read from Redis at present.";
  if (["loading", "connecting", "catching up"].includes(status.role)) return "This member is still reading the graph.";
  return status.tracked ? "No vector is published yet." : "No tracked node has an edge yet.";
}

/** Colour follows place, and says nothing more. It is Oklab's a and b, in steps so that dots share it. @param {Place} place */
function hue({ x, y }) {
  const chroma = 0.15 / Math.max(0.6, Math.hypot(x, y));
  return `${(chroma * x).toFixed(2)} ${(chroma * y).toFixed(2)}`;
}
