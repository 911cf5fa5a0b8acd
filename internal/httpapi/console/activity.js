// @ts-check
// The lists: jobs, dead letters and search results.
import { el } from "./dom.js";
import { ago, button, driftText, kindsIn, number, plural } from "./parts.js";

/** @import { Job, Letter, Place, Results, Status } from "./api.js" */

/** @param {Place} place */
const placeText = ({ topic, partition, offset }) => [topic, partition, offset].filter((part) => part !== undefined).join("/");

/** @param {Job} job */
const isActive = (job) => job.state === "queued" || job.state === "running";

/** @param {Status} status */
export function jobList({ jobs }) {
  if (!jobs) return [el("h2", "Jobs"), el("p.card.bad", "They cannot be read while the engine is down.")];
  const rows = jobs.recent.toSorted((a, b) => Number(isActive(b)) - Number(isActive(a))).map(jobRow);
  return [
    el("h2", "Jobs ", el("small", `${number(jobs.running)} running, ${number(jobs.queued)} queued`)),
    rows.length > 0 ? el("ul.card.rows", {}, ...rows) : el("p.card.quiet", "None in the last seven days."),
  ];
}

/** @param {Job} job */
function jobRow(job) {
  const { done, total, step } = job.progress;
  const subject = job.letters ? placeText(job.letters) : [job.repository, job.organization].filter(Boolean).join(" / ");
  const cancellable = isActive(job) && !["refresh", "exclude"].includes(job.kind) && !job.cancelRequested;
  return el("li", { "data-key": job.id },
    el("div.line",
      el("span", el("b", { title: `job ${job.id}` }, job.kind), ` ${subject}`, job.dryRun && " (dry run)"),
      el("span.buttons", ago(job.finishedAt ?? job.createdAt), badge(job), cancellable && button("cancel", job.id, "Cancel"))),
    job.state === "running" && el("progress", total > 0 ? { max: total, value: done } : {}),
    el("p.quiet", job.state === "running" && `${step ?? "starting"}, ${number(done)} of ${number(total)} · `, outcome(job)),
    job.failures.length > 0 && el("details",
      el("summary.bad", "Why it failed"),
      ...job.failures.map(({ id, reason }) => el("p", id && el("code", `${id}: `), reason))));
}

/** @param {Job} job */
function badge(job) {
  if (isActive(job) && job.cancelRequested) return el("span.badge", "stopping");
  if (job.state === "succeeded" && job.drift && kindsIn(job.drift).length > 0) return el("span.badge.failed", "found drift");
  return el(`span.badge.${job.state}`, job.state);
}

/** @param {Job} job */
function outcome({ kind, state, counts, drift }) {
  if (state === "queued") return "waiting for a replica";
  if (kind === "verify") return `${plural(counts.fetched, "record")} compared${drift && (state === "succeeded" || kindsIn(drift).length > 0) ? `, ${driftText(drift)}` : ""}`;
  const names = /** @type {const} */ (["indexed", "removed", "skipped", "superseded", "failed"]);
  return names.filter((name) => counts[name] > 0).map((name) => `${number(counts[name])} ${name}`).join(", ") || (state === "running" ? "nothing written yet" : "no records");
}

/**
 * @param {Status} status
 * @param {Letter[] | Error} letters The newest, or why they cannot be shown.
 */
export function letterList({ deadLetterTopics, jobs }, letters) {
  if (deadLetterTopics.length === 0) return [];
  const readable = !(letters instanceof Error);
  const rows = deadLetterTopics.filter((topic) => topic.letters !== 0).map(({ name, letters: count, problem }) =>
    el("li", { "data-key": name },
      el("div.line",
        el("span", el("b", name), count === undefined ? el("span.bad", ` cannot be read. ${problem ?? ""}`) : ` holds ${plural(count, "letter")}`),
        readable && count !== undefined && button("replay", JSON.stringify({ topic: name }), "Replay all")),
      lastReplay({ topic: name }, jobs?.recent ?? [])));
  if (rows.length === 0) return [el("h2", "Dead letters"), el("p.card.quiet", "None.")];
  return [
    el("h2", "Dead letters ", el("small", "Mend the cause, then replay. A letter stays in its topic afterwards.")),
    el("ul.card.rows", {}, ...rows,
      ...(readable ? letters.map((letter) => letterRow(letter, jobs?.recent ?? [])) : [el("li.bad", `The letters cannot be shown: ${letters.message}`)])),
  ];
}

/** @param {Place} place @param {Job[]} jobs */
function lastReplay(place, jobs) {
  const replay = jobs.find((job) => job.letters && !job.dryRun && placeText(job.letters) === placeText(place));
  const failure = replay?.failures[0];
  return replay && el("p", "Replay ", badge(replay), ` ${outcome(replay)}`, failure && `. ${failure.id}: ${failure.reason}`);
}

/** @param {Letter} letter @param {Job[]} jobs */
function letterRow(letter, jobs) {
  const { topic, partition, offset, origin, repositories, value, bytes } = letter;
  return el("li", { "data-key": placeText(letter) },
    el("div.line",
      el("span.cause", letter.cause ?? "No cause was recorded; it may be a letter of Maestro's."),
      button("replay", JSON.stringify({ topic, partition, offset }), "Replay")),
    el("p.quiet", ago(letter.time), origin && ` · from ${placeText(origin)}`, repositories && ` · for ${repositories.join(", ")}`),
    lastReplay(letter, jobs),
    el("details",
      el("summary.quiet", `Message ${placeText(letter)}, ${plural(bytes, "byte")}`),
      el("pre", value, new Blob([value]).size < bytes && "…")));
}

/** @param {[string, Results][]} found The results of each index. */
export function hitList(found) {
  const shown = 10;
  const rows = found.filter(([, { total }]) => total > 0).map(([index, { total, hits }]) =>
    el("li", el("b", `${plural(total, "document")} in ${index}`),
      ...hits.slice(0, shown).map((hit) => el("details", { "data-key": hit._id }, el("summary", el("code", hit._id)), el("pre", JSON.stringify(hit._source, null, 2)))),
      total > shown && el("p.quiet", `and ${number(total - shown)} more`)));
  return [rows.length > 0 ? el("ul.card.rows", {}, ...rows) : el("p.card.quiet", "No document has every term.")];
}
