// @ts-check
// The pieces that several sections show.
import { el } from "./dom.js";

/** @import { Drift, DriftKind, actions } from "./api.js" */

/** @param {number} n */
export const number = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} time */
export function age(time) {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  /** @type {[number, string][]} */
  const units = [[86_400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)}\u00a0${unit}`;
}

/** @param {string} time */
export const ago = (time) => el("time.quiet", { datetime: time, title: new Date(time).toLocaleString() }, `${age(time)} ago`);

/**
 * @param {keyof typeof actions} action
 * @param {string} argument
 * @param {string} label
 */
export const button = (action, argument, label) => el("button", { "data-action": action, "data-argument": argument }, label);

/** @type {DriftKind[]} */
const driftKinds = ["missing", "stale", "orphaned", "unknown"];

/** @param {Drift} drift */
export const kindsIn = (drift) => driftKinds.filter((kind) => drift[kind] > 0);

/** @param {Drift} drift */
export const driftText = (drift) => kindsIn(drift).map((kind) => `${number(drift[kind])} ${kind}`).join(", ") || "no drift";
