// The tab's title, the header, and the banner that says what is wrong.

import { byId, counted, lasting, setText } from "./dom.js";
import { redisIsLate } from "./stages.js";

/** @param {string | null} node @param {string} [name] of the deployment */
export function showTitle(node, name) {
  document.title = [node, name !== "treeline" && name, "Treeline"].filter(Boolean).join(" · ");
}

/** @param {import("./api.js").Status} s */
export function showHeader(s) {
  document.body.classList.remove("offline");
  showRole(s.role, s.ready);
  const notReady = s.ready ? "" : `Not ready: ${s.cause}`;
  if (s.redis_wait_seconds > redisIsLate) showNotice("Waiting for Redis", s.redis_wait_seconds, notReady);
  else showNotice(notReady);
  setText("name", s.name);
  setText("method", `${s.method}, ${counted(s.dim, "dimension")}`);
  setText("space", s.space || "–");
  setText("version", s.version ? String(s.version) : "–");
}

/** @param {number} seconds since the last answer */
export function showOffline(seconds) {
  document.body.classList.add("offline");
  showRole("unreachable", false);
  showNotice("No answer from the service", seconds, "These are the last figures that it gave.");
}

/** @param {string} role @param {boolean} ready */
function showRole(role, ready) {
  setText("role", role);
  byId("role").classList.toggle("ready", ready);
}

/** The time has an element of its own, so that a screen reader is not alerted every second. @param {string} text @param {number} [seconds] */
function showNotice(text, seconds, detail = "") {
  setText("notice-text", text);
  setText("notice-detail", seconds === undefined ? "" : ` for ${lasting(seconds)}. ${detail}`);
  byId("notice").hidden = !text;
}
