// The service's JSON endpoints. Addresses are relative, so that the page works under a proxy's prefix.

/**
 * @typedef {{columns: number, drift: number, refactored_at?: string}} Leaf
 * @typedef {{due_at?: number, branches: Leaf[][]}} Tree
 * @typedef {{backlog: number, missing: number, tested: number, hits: number, popular_hits: number}} Lists
 * @typedef {{member: string, own: boolean, silent: boolean, vectors: number, heartbeat_at?: string}} Holder
 * @typedef {{
 *   name: string, role: string, ready: boolean, cause: string, faults: Record<string, string>, method: string, dim: number,
 *   version: number, space: string, now: string, event_time?: string, checkpoint_at?: string, rejected_at?: string,
 *   lag: number, events_per_second: number, events: number, rejected: number,
 *   nodes: number, edges: number, tracked: number, unseen: number, over_limit: number,
 *   queries: number, queries_refused: number, queries_per_second: number,
 *   landmarks: number, space_fit: number, sweep_backlog: number, sweep_due: number,
 *   holders: Holder[], redis_wait_seconds: number, lists: Lists | null,
 *   stages: {name: string, recent_seconds: number, seconds: number, at: string}[], drift: number, tree: Tree | null
 * }} Status
 * @typedef {{id: string, x: number, y: number}} Point
 * @typedef {{version: number, layout: number, total: number, points: Point[]}} Chart
 * @typedef {{id: string, score: number}} Scored
 * @typedef {{total: number, edges: {id: string, weight: number}[]}} Edges
 * @typedef {Scored & {because?: string[]}} Recommended
 * @typedef {Record<string, string | number | boolean | string[] | number[]>} Attributes
 * @typedef {{state?: string, attributes?: Attributes, out?: Edges, in?: Edges, recommended: Recommended[] | null}} InGraph
 * @typedef {InGraph & {error: string}} Missing
 * @typedef {InGraph & Point & {version: number, vector: number[], similar: (Point & Scored)[]}} Found
 * @typedef {{node?: string, items?: string[], match?: string[], where?: unknown, explain: boolean}} Request
 */

const patience = 60_000;

/** Requests of which only the newest count. */
export class Newest {
  #requests = new AbortController();

  get signal() {
    return this.#requests.signal;
  }

  /** Ends those that are under way, and returns the signal for the next. */
  restart() {
    this.#requests.abort();
    this.#requests = new AbortController();
    return this.signal;
  }
}

/** @param {string} url @param {RequestInit} options @param {AbortSignal[]} signals each of which ends the request */
async function call(url, options, ...signals) {
  const signal = AbortSignal.any([AbortSignal.timeout(patience), ...signals]);
  // Through the cache, answers would go to the disk, and a request would wait for the same one of another tab.
  const response = await fetch(url, { ...options, signal, cache: "no-store" }).catch(() => {
    throw new Error("the service does not answer");
  });
  const body = await response.json().catch(() => null); // a proxy's answer may be anything
  if (!body || !(response.ok || body.state)) throw new Error(body?.error ?? `HTTP status ${response.status}`);
  return body;
}

/** @param {string} path @param {Record<string, string>} query @param {AbortSignal[]} signals */
const get = (path, query, ...signals) => call(`api/${path}?${new URLSearchParams(query)}`, {}, ...signals);

/** It never waits for work, so a slow answer means a frozen service. @returns {Promise<Status>} */
export const getStatus = () => get("status", {}, AbortSignal.timeout(5000));

/** An answer that takes more than a second is late. @param {Status} status */
export const waitsForRedis = (status) => status.redis_wait_seconds > 1;

/** @returns {Promise<Chart>} */
export const getMap = () => get("map", {});

/** @param {string} q @param {AbortSignal} signal @returns {Promise<{ids: string[], total: number}>} */
export const search = (q, signal) => get("search", { q }, signal);

/** @param {string} id @param {AbortSignal} signal @returns {Promise<Found | Missing>} */
export const getNode = (id, signal) => get("node", { id }, signal);

/** @param {InGraph} node */
export const isUnknown = (node) => node.state === "unknown" && !node.attributes;

export const recommendURL = new URL("v1/recommend", location.origin + location.pathname).href;

/** @param {Request} request @param {AbortSignal} signal @returns {Promise<{items: Recommended[], source: string}>} */
export const recommend = (request, signal) => call(recommendURL, { method: "POST", body: JSON.stringify(request) }, signal);
