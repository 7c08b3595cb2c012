// The labels on the map. One can be picked although its dot moves: it holds still under the pointer, and counts for a
// moment where it was last seen.

import { shorten } from "./ids.js";

/** @typedef {{x: number, y: number}} Pixel @typedef {{id: string, left: number, top: number, width: number, at: number}} Box */

const height = 20;
const padding = 6;
const mostLetters = 28;
const reactionTime = 400; // ms

export class Labels {
  #pen;
  /** Those that can be picked, the newest last. @type {Box[]} */
  #boxes = [];
  /** @type {Box | undefined} */
  #held;

  /** @param {CanvasRenderingContext2D} pen */
  constructor(pen) {
    this.#pen = pen;
  }

  /** The id whose label is under the pointer. */
  get pointed() {
    return this.#held?.id;
  }

  /** @param {Pixel | null} pointer */
  point(pointer) {
    const holds = (/** @type {Box} */ { left, top, width }) =>
      pointer !== null && pointer.x >= left && pointer.x <= left + width && pointer.y >= top && pointer.y <= top + height;
    if (!this.#held || !holds(this.#held)) this.#held = this.#boxes.findLast(holds);
  }

  /** Starts a frame. @param {number} now */
  begin(now) {
    this.#boxes = this.#boxes.filter((box) => now - box.at < reactionTime);
  }

  /**
   * Draws a label beside a dot. One that is there only because the pointer is near cannot be picked, or it would hide other dots.
   * @param {string} id @param {Pixel} dot @param {number} gap
   * @param {{fill: string, ink: string, opacity: number, pickable: boolean, now: number}} style
   */
  draw(id, dot, gap, { fill, ink, opacity, pickable, now }) {
    const pen = this.#pen;
    const text = shorten(id, mostLetters);
    const width = pen.measureText(text).width + 2 * padding;
    const left = dot.x + gap + width + 2 < pen.canvas.clientWidth ? dot.x + gap : Math.max(2, dot.x - gap - width);
    const box = this.#held?.id === id ? this.#held : { id, left, top: dot.y - height / 2, width, at: now };
    if (pickable) this.#boxes.push({ ...box, at: now });
    Object.assign(pen, { globalAlpha: opacity, fillStyle: fill });
    pen.beginPath();
    pen.roundRect(box.left, box.top, width, height, 5);
    pen.fill();
    Object.assign(pen, { globalAlpha: 1, fillStyle: ink });
    pen.fillText(text, box.left + padding, box.top + height / 2 + 0.5);
  }
}
