// The service's JSON endpoints. Addresses are relative, so that the page works under a proxy's prefix.

/**
 * @typedef {{columns: number, drift: number, refactored_at?: string}} Leaf
 * @typedef {{due_at?: number, branches: Leaf[][]}} Tree
 * @typedef {{backlog: number, missing: number, tested: number, hits: number, popular_hits: number}} Lists
 * @typedef {{
 *   name: string, role: string, ready: boolean, cause: string, method: string, dim: number,
 *   version: number, space: string, now: string, event_time?: string, checkpoint_at?: string,
 *   lag: number, events_per_second: number, events: number, rejected: number,
 *   nodes: number, edges: number, tracked: number, unseen: number, over_limit: number,
 *   landmarks: number, space_fit: number, sweep_backlog: number, sweep_due: number, shards: string[],
 *   lists: Lists | null,
 *   stages: {name: string, seconds: number}[], drift: number, tree: Tree | null
 * }} Status
 * @typedef {{id: string, x: number, y: number}} Point
 * @typedef {{version: number, layout: number, total: number, points: Point[]}} Chart
 * @typedef {{id: string, score: number}} Scored
 * @typedef {Point & {version: number, vector: number[], similar: (Point & Scored)[], recommended: Scored[] | null}} Found
 */

const patience = 60_000;

/** @param {string} path @param {Record<string, string>} query */
async function get(path, query = {}, timeout = patience) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(timeout) });
  if (!response.ok && response.status !== 404) throw new Error(`HTTP status ${response.status}`);
  return response.json();
}

/** It never waits for work, so a slow answer means a frozen service. @returns {Promise<Status>} */
export const getStatus = () => get("status", {}, 5000);

/** @returns {Promise<Chart>} */
export const getMap = () => get("map");

/** @param {string} q @returns {Promise<{ids: string[], total: number}>} */
export const search = (q) => get("search", { q });

/** @param {string} id @returns {Promise<Found | {error: string}>} */
export const getNode = (id) => get("node", { id });
