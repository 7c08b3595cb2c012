// The tab's title, the header, and the banner that says what is wrong.

import { waitsForRedis } from "./api.js";
import { byId, count, counted, lasting, secondsSince, setText } from "./dom.js";
import { isolated } from "./ids.js";

/** @typedef {import("./api.js").Status} Status @typedef {{text: string, seconds?: number, detail?: string}} Notice */

/** What a member cannot do while a part of it fails. @type {Record<string, string>} */
const failing = { input: "read its topics", decode: "decode records", group: "take part in its Kafka group", publish: "publish", checkpoint: "read the checkpoints" };

/** @param {string | null} node @param {string} [name] of the deployment */
export function showTitle(node, name) {
  document.title = [node && isolated(node), name !== "treeline" && name, "Treeline"].filter(Boolean).join(" · ");
}

/** @param {Status} s */
export function showHeader(s) {
  document.body.classList.remove("offline");
  showState(s.role, noticeOf(s), Object.values(s.faults));
  setText("name", s.name);
  setText("method", `${s.method}, ${counted(s.dim, "dimension")}`);
  setText("space", s.space || "–");
  setText("version", s.version ? String(s.version) : "–");
  const refused = s.queries_refused ? `, ${count(s.queries_refused)} refused` : "";
  setText("queries", `${count(s.queries_per_second)} a second, ${count(s.queries)} in all${refused}`);
}

/** @param {number} seconds since the last answer */
export function showOffline(seconds) {
  document.body.classList.add("offline");
  showState("unreachable", { text: "No answer from the service", seconds, detail: "These are the last figures that it gave." });
}

/** The first trouble may cause those after it: without Redis, every shard seems silent. @param {Status} s @returns {Notice | undefined} */
function noticeOf(s) {
  const parts = Object.keys(s.faults).map((part) => failing[part] ?? part);
  const cannot = parts.length ? `This member cannot ${new Intl.ListFormat("en", { type: "disjunction" }).format(parts)}.` : "";
  if (waitsForRedis(s)) return { text: "Waiting for Redis", seconds: s.redis_wait_seconds, detail: cannot };
  if (cannot) return { text: cannot };
  const notReady = s.ready ? "" : `Not ready: ${s.cause}.`;
  const silent = s.holders.flatMap((holder, index) => (holder.silent ? [{ ...holder, index }] : []));
  const beats = silent.flatMap(({ heartbeat_at: beat }) => (beat ? [secondsSince(beat, s.now)] : []));
  const which = `shard${silent.length > 1 ? "s" : ""} ${silent.map((shard) => shard.index).join(", ")}`;
  if (beats.length) {
    const detail = notReady || "Those vectors and lists go stale until the member is back, or another takes over.";
    return { text: `Nothing has been published in ${which}`, seconds: Math.min(...beats), detail };
  }
  if (notReady) return { text: notReady };
  return silent.length ? { text: `No member has published ${which} yet.` } : undefined;
}

/**
 * The time has an element of its own, so that a screen reader is not alerted every second.
 * @param {string} role @param {Notice | undefined} notice @param {string[]} errors
 */
function showState(role, notice, errors = []) {
  setText("role", role);
  byId("role").classList.toggle("ready", !notice);
  byId("notice").hidden = !notice;
  setText("notice-text", notice?.text ?? "");
  setText("notice-detail", notice?.seconds === undefined ? "" : ` for ${lasting(notice.seconds)}. ${notice.detail}`);
  byId("notice-errors").hidden = errors.length === 0;
  setText("errors", [...new Set(errors)].join("\n"));
}
