// @ts-check
// The service's routes, and the parts of their replies that the console reads. Paths are
// relative, to work behind a proxy that adds a prefix.

/**
 * @typedef {{indexed: number, removed: number, skipped: number, superseded: number, failed: number}} Outcomes
 * @typedef {{counts: Outcomes & {deadLettered: number}, throughput: number[]}} Work
 * @typedef {"missing" | "stale" | "orphaned" | "unknown"} DriftKind
 * @typedef {Record<DriftKind, number> & {samples: Record<DriftKind, string[]>}} Drift
 * @typedef {{code: string, index: string, topic?: string, lag?: number, lastVerify?: {finishedAt: string, drift: Drift}, thisReplica: Work}} Repository
 * @typedef {{name: string, repositories: string[], lag?: number, problem?: string, thisReplica: Work}} Topic
 * @typedef {{time: string, partition: number, firstOffset: number, lastOffset: number, count: number, cause: string}} Failure
 * @typedef {{name: string, state: "running" | "waiting" | "paused" | "disabled", reason?: string, topic: string, index?: string,
 *   table?: string, sinkTopic?: string, lag?: number, thisReplica: Work, failures: Failure[]}} Pipeline
 * @typedef {{topic: string, partition?: number, offset?: number}} Place
 * @typedef {Place & {time: string, cause?: string, repositories?: string[], origin?: Place, value: string, bytes: number}} Letter
 * @typedef {{name: string, columns: {name: string, type: string, fieldType?: string, origin: string}[]}} Table
 *
 * @typedef {object} Ingest
 * @property {{name: string, requests: number, written: number, failed: number}[]} targets
 * @property {number} overloaded
 * @property {number} unauthorized
 * @property {{index: string, targets: string[], commonTable: boolean}[]} routes
 * @property {{name: string, targets: string[], table?: string, written: number, failed: number}[]} indices
 *
 * @typedef {object} Job
 * @property {string} id
 * @property {string} kind
 * @property {"queued" | "running" | "succeeded" | "failed" | "cancelled"} state
 * @property {string} [repository]
 * @property {string} [organization]
 * @property {Place} [letters]
 * @property {boolean} [dryRun]
 * @property {boolean} [cancelRequested]
 * @property {string} createdAt
 * @property {string} [finishedAt]
 * @property {{step?: string, done: number, total: number}} progress
 * @property {Outcomes & {fetched: number}} counts
 * @property {{id: string, reason: string}[]} failures
 * @property {Drift} [drift]
 *
 * @typedef {object} Status
 * @property {{name: string, version: string, startedAt: string}} replica
 * @property {{name: string, up: boolean, reason?: string}[]} dependencies
 * @property {{name: string, reason: string, since: string}[]} waitingFor
 * @property {Repository[]} repositories
 * @property {Topic[]} topics
 * @property {Pipeline[]} [pipelines]
 * @property {{name: string, letters?: number, problem?: string}[]} deadLetterTopics
 * @property {{queued: number, running: number, recent: Job[]}} [jobs]
 * @property {Ingest} [ingest]
 * @property {string} docsPath
 * @property {boolean} demo
 *
 * @typedef {{total: number, hits: {_id: string, _source: object}[]}} Results
 */

/** An answer of the service that is no success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
};

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {number} [seconds] How long to wait for the answer.
 * @returns {Promise<any>}
 */
async function call(method, path, body, seconds = 30) {
  const response = await fetch(path, {
    method,
    headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(seconds * 1000),
  });
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => ({}));
  throw new Refusal(response.status, reply.details ?? reply.message ?? `it answered ${response.status}`);
}

const segment = encodeURIComponent;

/** @returns {Promise<Status>} */
export const status = () => call("GET", "status", undefined, 6);

/** @returns {Promise<{deadLetters: Letter[]}>} */
export const deadLetters = () => call("GET", "dead-letters?tail=true&limit=10");

/** @returns {Promise<{tables: Table[]}>} */
export const schemas = () => call("GET", "schemas", undefined, 6);

/** @param {string} index @param {string} text @returns {Promise<Results>} */
export const search = (index, text) => call("GET", `search/${segment(index)}?q=${segment(text)}`);

/** What the buttons do. Each returns what to tell the user. */
export const actions = {
  /** @param {string} code */
  reindex: (code) => call("POST", `index/repository/${segment(code)}`).then(() => `Reindex of ${code} ordered.`),
  /** @param {string} code */
  verify: (code) => call("POST", `verify/repository/${segment(code)}`).then(() => `Verify of ${code} ordered.`),
  /** @param {string} name */
  pause: (name) => call("POST", `pipelines/${segment(name)}/pause`).then(() => `Pipeline ${name} paused.`),
  /** @param {string} name */
  resume: (name) => call("POST", `pipelines/${segment(name)}/resume`).then(() => `Pipeline ${name} resumed.`),
  /** @param {string} id */
  cancel: (id) => call("DELETE", `jobs/${segment(id)}`).then(() => "Cancellation ordered."),
  /** @param {string} selection The JSON of a Place. */
  replay: (selection) => call("POST", "dead-letters/replay", JSON.parse(selection)).then(() => "Replay ordered."),
};
