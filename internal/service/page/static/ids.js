// Showing an id as it is written, and so that it can be told from those beside it.
//
// A browser would mix the words and digits around a right-to-left name. So each such name is laid out alone, and
// the parts of an id follow each other from the left.

import { element } from "./dom.js";

const script = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const word = String.raw`[${script}&&\p{L}][[${script}--\p{N}--\p{P}]\p{M}\p{Join_Control}]*`;
const rightToLeft = new RegExp(String.raw`(${word}(?: +${word})*|[${script}&&\p{N}]+)`, "v");

const letters = new Intl.Segmenter();
const words = new Intl.Segmenter(undefined, { granularity: "word" }); // Arabic letters change their shape at a cut
/** At most this many letters of a word stay on each side of the place where an id differs. */
const context = 7;
/** Fewer letters than this take no more room than an ellipsis. */
const leastCut = 5;

/** Writes as JSON would the characters that steer the layout, or cannot be seen. @param {string} text */
export const visible = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {string} text */
const runs = (text) => visible(text).split(rightToLeft).map((run, i) => ({ run, rtl: i % 2 === 1 }));

/** All of a user's text, which may wrap. @param {Element} target @param {string} text */
export function setUserText(target, text) {
  if (target.textContent === visible(text)) return;
  target.replaceChildren(...runs(text).map(({ run, rtl }) => (rtl ? element("bdi", "", run) : run)));
}

/** For a title or a canvas, which take no elements. @param {string} text */
export const isolated = (text) => runs(text).map(({ run, rtl }) => (rtl ? `\u2067${run}\u2069` : run)).join("");

/** For a canvas. @param {string} id @param {number} most letters */
export function shorten(id, most) {
  const all = [...id];
  const half = Math.floor(most / 2);
  return isolated(all.length > most ? `${all.slice(0, most - half - 1).join("")}…${all.slice(-half).join("")}` : id);
}

/**
 * An id on one line. Where room is short, the style sheet cuts all but the words in which it differs from the others, and the
 * text that was sought. With neither, its end stays.
 * @param {string} id @param {string[]} others @param {string} sought
 */
export function idText(id, others = [], sought = "") {
  const text = visible(id);
  const kept = others.filter((other) => other !== id).map((other) => wordAt(text, sharedStart(text, visible(other))));
  const match = text.toLowerCase().indexOf(sought.toLowerCase());
  if (sought && match >= 0 && sought.length <= 2 * context) kept.push({ from: match, to: match + sought.length });
  if (kept.length === 0) kept.push({ from: text.length - 10, to: text.length });

  const line = element("span", "id");
  let start = 0;
  for (const { run, rtl } of runs(id)) {
    const parts = split(run, rtl ? words : letters, (from, to) => kept.some((range) => range.from < start + to && start + from < range.to));
    const before = line.children.length;
    line.append(...parts.map(({ part, keep }, i) => {
      const span = element("span", keep || part.length < leastCut ? "" : "cut", part);
      span.dir = rtl ? "rtl" : "ltr";
      span.style.order = String(before + (rtl ? parts.length - 1 - i : i));
      return span;
    }));
    start += run.length;
  }
  return line;
}

/** @param {string} a @param {string} b */
function sharedStart(a, b) {
  let length = 0;
  while (length < a.length - 1 && a[length] === b[length]) length++;
  return length;
}

/** @param {string} text @param {number} at */
function wordAt(text, at) {
  const inWord = (/** @type {number} */ i) => Math.abs(i - at) <= context && /[\p{L}\p{N}]/u.test(text[i] ?? "");
  let [from, to] = [at, at + 1];
  while (inWord(from - 1)) from--;
  while (inWord(to)) to++;
  return { from, to };
}

/** Splits a text into the stretches that are kept and those between. @param {string} text @param {Intl.Segmenter} units @param {(from: number, to: number) => boolean} isKept */
function split(text, units, isKept) {
  /** @type {{part: string, keep: boolean}[]} */
  const parts = [];
  for (const { segment, index } of units.segment(text)) {
    const [keep, last] = [isKept(index, index + segment.length), parts.at(-1)];
    if (last?.keep === keep) last.part += segment;
    else parts.push({ part: segment, keep });
  }
  return parts;
}
