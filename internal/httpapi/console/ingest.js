// @ts-check
// The gateway's counts and routes, and the schemas of ClickHouse's tables.
import { el } from "./dom.js";
import { number, plural } from "./parts.js";

/** @import { Ingest, Table } from "./api.js" */

/** @param {number} written @param {number} failed */
const fates = (written, failed) => el("span", `${number(written)} written`, failed > 0 && el("span.bad", `, ${number(failed)} failed`));

/** @param {string[]} targets @param {string | false} [table] */
const way = (targets, table) => el("span.quiet", ` → ${targets.join(" and ")}${table ? ` (${table})` : ""}`);

/** @param {Ingest | undefined} ingest */
export function gateway(ingest) {
  if (!ingest) return [];
  const { targets, overloaded, unauthorized, routes, indices } = ingest;
  return [
    el("h2", "Ingest gateway ", el("small", "The counts are this replica's, since its start.")),
    el("div.cards",
      el("article.card", { "data-key": "targets" }, el("h3", "Targets"),
        ...targets.map((t) => el("div.line", el("span", el("b", t.name), ` ${plural(t.requests, "request")}`), fates(t.written, t.failed))),
        el(overloaded + unauthorized > 0 ? "p.warn" : "p.quiet", `Turned away: ${number(overloaded)} under overload, ${number(unauthorized)} without the token`)),
      el("article.card", { "data-key": "routes" }, el("h3", "Routes"),
        ...routes.map((r) => el("p", el("code", r.index), way(r.targets, r.commonTable && "the common table"))),
        el("p.quiet", "The first that matches counts.")),
      el("article.card", { "data-key": "indices" }, el("h3", "Indices"),
        ...indices.map((x) => el("div.line", el("span", el("b", x.name), way(x.targets, x.table !== x.name && x.table)), fates(x.written, x.failed))),
        indices.length === 0 && el("p.quiet", "None has been written to."))),
  ];
}

/** @param {Table[] | Error} tables Or why they cannot be shown. */
export function schemaList(tables) {
  const heading = el("h2", "ClickHouse schemas");
  if (tables instanceof Error) return [heading, el("p.card.bad", `They cannot be read: ${tables.message}`)];
  if (tables.length === 0) return [heading, el("p.card.quiet", "No table has been made yet.")];
  const row = (/** @type {string} */ cell, /** @type {(string | undefined)[]} */ ...texts) => el("tr", {}, ...texts.map((text) => el(cell, text)));
  return [heading, el("ul.card.rows", {}, ...tables.map(({ name, columns }) =>
    el("li", { "data-key": name }, el("details",
      el("summary", el("b", name), ` ${plural(columns.length, "column")}`),
      el("table", row("th", "Column", "Type", "Field type", "From"), ...columns.map((c) => row("td", c.name, c.type, c.fieldType, c.origin)))))))];
}
