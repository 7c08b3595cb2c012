// The service's JSON endpoints. Addresses are relative, so that the page works under a proxy's prefix.

/**
 * @typedef {{columns: number, drift: number, refactored_at?: string}} Leaf
 * @typedef {{due_at?: number, branches: Leaf[][]}} Tree
 * @typedef {{backlog: number, missing: number, tested: number, hits: number, popular_hits: number}} Lists
 * @typedef {{member: string, own: boolean, vectors: number, heartbeat_at?: string}} Holder
 * @typedef {{
 *   name: string, role: string, ready: boolean, cause: string, method: string, dim: number,
 *   version: number, space: string, now: string, event_time?: string, checkpoint_at?: string,
 *   lag: number, events_per_second: number, events: number, rejected: number,
 *   nodes: number, edges: number, tracked: number, unseen: number, over_limit: number,
 *   queries: number, queries_refused: number, queries_per_second: number,
 *   landmarks: number, space_fit: number, sweep_backlog: number, sweep_due: number,
 *   holders: Holder[], redis_wait_seconds: number, lists: Lists | null,
 *   stages: {name: string, seconds: number, at: string}[], drift: number, tree: Tree | null
 * }} Status
 * @typedef {{id: string, x: number, y: number}} Point
 * @typedef {{version: number, layout: number, total: number, points: Point[]}} Chart
 * @typedef {{id: string, score: number}} Scored
 * @typedef {{total: number, edges: {id: string, weight: number}[]}} Edges
 * @typedef {{state?: string, out?: Edges, in?: Edges}} InGraph
 * @typedef {InGraph & {error: string}} Missing
 * @typedef {InGraph & Point & {
 *   version: number, vector: number[], similar: (Point & Scored)[], recommended: (Scored & {because: string[]})[] | null
 * }} Found
 */

const patience = 60_000;

/** @param {string} path @param {Record<string, string>} query @param {AbortSignal[]} signals each of which ends the request */
async function get(path, query, ...signals) {
  const signal = AbortSignal.any([AbortSignal.timeout(patience), ...signals]);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal });
  const body = await response.json().catch(() => null); // a proxy's answer may be anything
  if (!body || !(response.ok || body.state)) throw new Error(body?.error ?? `HTTP status ${response.status}`);
  return body;
}

/** It never waits for work, so a slow answer means a frozen service. @returns {Promise<Status>} */
export const getStatus = () => get("status", {}, AbortSignal.timeout(5000));

/** @returns {Promise<Chart>} */
export const getMap = () => get("map", {});

/** @param {string} q @param {AbortSignal} signal @returns {Promise<{ids: string[], total: number}>} */
export const search = (q, signal) => get("search", { q }, signal);

/** @param {string} id @param {AbortSignal} signal @returns {Promise<Found | Missing>} */
export const getNode = (id, signal) => get("node", { id }, signal);
