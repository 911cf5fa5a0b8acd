// @ts-check
// The dependencies, and the cards of repositories, topics and pipelines.
import { el } from "./dom.js";
import { age, ago, button, driftText, kindsIn, number, plural } from "./parts.js";

/** @import { Failure, Pipeline, Repository, Status, Topic, Work } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {Status} status */
export function summary({ dependencies, waitingFor, deadLetterTopics, jobs }) {
  const troubles = [
    ...dependencies.filter((d) => !d.up).map((d) => ({ down: true, text: `Down: ${d.name}.`, reason: d.reason })),
    ...waitingFor.map((w) => ({ down: false, text: `Waiting ${age(w.since)} for ${w.name}.`, reason: w.reason })),
  ];
  const letters = deadLetterTopics.reduce((sum, topic) => sum + (topic.letters ?? 0), 0);
  const running = jobs?.running ?? 0;
  return [
    el("ul.chips", {}, ...dependencies.map((d) => el(d.up ? "li.up" : "li.down", `${d.name} `, el("b", d.up ? "up" : "down"))),
      letters > 0 && el("li", el("a.bad", { href: "#letters" }, plural(letters, "dead letter"))),
      running > 0 && el("li", el("a", { href: "#jobs" }, `${plural(running, "job")} running`))),
    ...[...Map.groupBy(troubles, (t) => t.reason)].map(([reason, alike]) =>
      el(alike.some((t) => t.down) ? "p.banner" : "p.banner.waiting", el("b", alike.map((t) => t.text).join(" ")), ` ${reason}`)),
  ];
}

/** @param {Repository} repository @param {Status} status */
export function repositoryCard({ code, index, topic, lag, lastVerify, thisReplica }, { jobs }) {
  return el("article.card", { "data-key": code },
    el("div.line",
      el("div", el("h3", code), el("p.quiet", `into ${index}`)),
      el("div.buttons", button("reindex", code, "Reindex"), button("verify", code, "Verify"))),
    el("dl.facts",
      ...fact("Lag", topic ? lagOf(lag) : el("span.quiet", "has no topic"), topic && el("span.quiet", ` on ${topic}`)),
      ...fact("Last verify", jobs ? verdict(lastVerify) : el("span.bad", "unknown"))),
    work(thisReplica));
}

/** @param {Topic} topic */
export function topicCard({ name, repositories, lag, problem, thisReplica }) {
  return el("article.card", { "data-key": name },
    el("div", el("h3", name), el("p.quiet", repositories.length > 0 ? `for ${repositories.join(", ")}` : "requests")),
    el("dl.facts", ...fact("Lag", problem ? el("span.bad", problem) : lagOf(lag))),
    work(thisReplica, repositories.length !== 1 && "summed over repositories"));
}

/** @param {Pipeline} pipeline */
export function pipelineCard({ name, state, reason, topic, index, table, sinkTopic, lag, thisReplica, failures }) {
  return el("article.card", { "data-key": name },
    el("div.line",
      el("div", el("h3", name), el("p.quiet", `${topic} into ${index ?? (table ? `table ${table}` : `topic ${sinkTopic}`)}`)),
      el("div.buttons", el(`span.badge.${state}`, state),
        state !== "disabled" && (state === "paused" ? button("resume", name, "Resume") : button("pause", name, "Pause")))),
    reason && el("p.warn", reason),
    el("dl.facts", ...fact("Lag", lagOf(lag))),
    failures.length > 0 && el("details", el("summary.bad", `${plural(failures.length, "recent failure")} on this replica`), ...failures.map(failureLine)),
    work(thisReplica));
}

/** @param {Failure} failure */
function failureLine({ time, partition, firstOffset, lastOffset, count, cause }) {
  const offsets = count > 1 ? `${number(count)} of offsets ${firstOffset} to ${lastOffset}` : `offset ${firstOffset}`;
  return el("p", el("b", `Partition ${partition}, ${offsets}: `), `${cause} `, ago(time));
}

/** @param {string} name @param {...Child} value */
const fact = (name, ...value) => [el("dt", name), el("dd", {}, ...value)];

/** @param {number | undefined} lag */
const lagOf = (lag) => (lag === undefined ? el("span.bad", "unknown") : el(lag > 0 ? "b.warn" : "span", plural(lag, "message")));

/** @param {Repository["lastVerify"]} verified */
function verdict(verified) {
  if (!verified) return el("span.quiet", "none on record");
  const { drift, finishedAt } = verified;
  if (kindsIn(drift).length === 0) return el("span", el("b.good", "no drift "), ago(finishedAt));
  return el("details",
    el("summary", el("b.bad", `${driftText(drift)} `), ago(finishedAt)),
    ...kindsIn(drift).map((kind) => el("p", `${kind}: `, el("code", drift.samples[kind].join(", ") + (drift[kind] > drift.samples[kind].length ? ", …" : "")))));
}

/** @param {Work} work @param {string | false} [remark] */
function work({ counts, throughput }, remark) {
  const count = (/** @type {string} */ name, /** @type {number} */ n, tone = "") => el("div", el("dt", name), el(n > 0 ? `dd${tone}` : "dd.quiet", number(n)));
  const others = [remark, counts.superseded > 0 && `${number(counts.superseded)} superseded`, counts.failed > 0 && `${number(counts.failed)} failed`].filter(Boolean);
  return el("div.own",
    el("div.line.quiet", el("span", "This replica, last 5 min"), el("span", `${number(throughput.at(-1) ?? 0)}/s, peak ${number(Math.max(...throughput))}/s`)),
    plot(throughput),
    el("dl.counts", count("indexed", counts.indexed), count("removed", counts.removed), count("skipped", counts.skipped), count("dead-lettered", counts.deadLettered, ".bad")),
    el("p.quiet", ["Since its start", ...others].join(" · ")));
}

/** @param {number[]} rates */
function plot(rates) {
  const [height, peak] = [20, Math.max(...rates, 1)];
  const bars = rates.map((rate, x) => (rate > 0 ? `M${x + 0.1} ${height}v${-Math.max(1, (height * rate) / peak)}h.8V${height}z` : ""));
  return el("svg", { viewBox: `0 0 ${rates.length} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": "Records per second" },
    el("path", { d: bars.join("") }));
}
