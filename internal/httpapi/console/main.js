// @ts-check
// Polls the status, and passes clicks on to the service.
import * as api from "./api.js";
import { hitList, jobList, letterList } from "./activity.js";
import { byId, el, show } from "./dom.js";
import { gateway, schemaList } from "./ingest.js";
import { pipelineCard, repositoryCard, summary, topicCard } from "./overview.js";
import { age } from "./parts.js";

const pollEvery = 2000;
const schemasEvery = 10_000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
const asError = (/** @type {unknown} */ thrown) => (thrown instanceof Error ? thrown : new Error(String(thrown)));

/** @type {api.Status | undefined} */
let status;
/** The letters are read again only when a topic's count has changed. @type {{counts: string, list: api.Letter[] | Error}} */
let letters = { counts: "", list: [] };
/** Counts the polls, so that a slow one gives way to the next. */
let turn = 0;
let timer = 0;
let schemasReadAt = 0;

async function poll() {
  const mine = ++turn;
  clearTimeout(timer);
  try {
    const fresh = await api.status();
    if (mine !== turn) return;
    status = fresh;
    render(fresh);
    await Promise.all([readLetters(fresh), readSchemas(fresh)]);
  } catch (thrown) {
    if (mine !== turn) return;
    if (thrown instanceof api.Refusal && thrown.status === 401) return askForToken();
    showOffline(asError(thrown));
  }
  if (mine === turn && !document.hidden) timer = setTimeout(poll, pollEvery);
}

/** @param {api.Status} status */
function render(status) {
  const { name, version, startedAt } = status.replica;
  const down = status.dependencies.filter((d) => !d.up).length;
  document.title = down > 0 ? `(${down} down) Indexer` : "Indexer";
  byId("login").hidden = byId("offline").hidden = true;
  main.hidden = false;
  main.classList.remove("stale");
  byId("demo").hidden = !status.demo;
  byId("kafka").hidden = status.topics.length === 0;
  show(byId("replica"), [`replica ${name} · ${version} · up ${age(startedAt)}`]);
  show(byId("links"), [
    el("a", { href: status.docsPath }, "API"),
    el("a", { href: "metrics" }, "Metrics"),
    api.token.get() && el("button", { id: "logout" }, "Forget token"),
  ]);
  show(byId("summary"), summary(status));
  const cards = status.repositories.map((repository) => repositoryCard(repository, status));
  show(byId("repositories"), cards.length > 0 ? cards : [el("p.card.quiet", "None is configured.")]);
  show(byId("topics"), status.topics.map(topicCard));
  byId("piped").hidden = !status.pipelines;
  show(byId("pipelines"), status.pipelines?.map(pipelineCard) ?? []);
  show(byId("ingest"), gateway(status.ingest));
  show(byId("jobs"), jobList(status));
  show(byId("letters"), letterList(status, letters.list));
}

/** @param {api.Status} fresh */
async function readLetters(fresh) {
  const counts = JSON.stringify(fresh.deadLetterTopics);
  if (counts === letters.counts) return;
  try {
    letters = { counts, list: fresh.deadLetterTopics.some((topic) => topic.letters) ? (await api.deadLetters()).deadLetters : [] };
  } catch (thrown) {
    const lasting = thrown instanceof api.Refusal && thrown.status < 500;
    letters = { counts: lasting ? counts : "", list: asError(thrown) };
  }
  if (status === fresh) show(byId("letters"), letterList(fresh, letters.list));
}

/** @param {api.Status} fresh */
async function readSchemas(fresh) {
  if (!fresh.dependencies.some((d) => d.name === "clickhouse") || Date.now() - schemasReadAt < schemasEvery) return;
  schemasReadAt = Date.now();
  const tables = await api.schemas().then((reply) => reply.tables, asError);
  if (status) show(byId("schemas"), schemaList(tables));
}

/** @param {Error} error */
function showOffline(error) {
  document.title = "(no answer) Indexer";
  main.classList.add("stale");
  byId("offline").hidden = false;
  byId("offline").textContent = `The service does not answer (${error.message}). ${status ? "These figures are old. " : ""}Trying again.`;
}

function askForToken() {
  byId("refusal").textContent = api.token.get() ? "The service refused that token." : "";
  api.token.set("");
  [status, letters, schemasReadAt] = [undefined, { counts: "", list: [] }, 0];
  for (const id of ["replica", "links", "summary", "repositories", "topics", "pipelines", "ingest", "schemas", "jobs", "letters", "hits"]) show(byId(id), []);
  main.hidden = byId("offline").hidden = true;
  byId("login").hidden = false;
  input("token").focus();
}

let noticeTimer = 0;

/** @param {string} text @param {boolean} failed */
function tell(text, failed) {
  const notice = byId("notice");
  notice.textContent = text;
  notice.classList.toggle("failed", failed);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), failed ? 12_000 : 4000);
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  if (target.id === "logout") {
    api.token.set("");
    return poll();
  }
  const action = /** @type {keyof typeof api.actions | undefined} */ (target.dataset.action);
  if (!action) return;
  target.disabled = true;
  try {
    tell(await api.actions[action](target.dataset.argument ?? ""), false);
  } catch (thrown) {
    tell(`${target.textContent} failed: ${asError(thrown).message}`, true);
  }
  target.disabled = false;
  await poll();
});

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  api.token.set(input("token").value.trim());
  input("token").value = "";
  poll();
});

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  const indices = [...new Set([...(status?.repositories ?? []), ...(status?.pipelines ?? [])].flatMap(({ index }) => index ?? []))];
  try {
    const results = await Promise.all(indices.map((index) => api.search(index, input("query").value)));
    show(byId("hits"), hitList(results.map((result, i) => [indices[i], result])));
  } catch (thrown) {
    tell(`Search failed: ${asError(thrown).message}`, true);
  }
});

document.addEventListener("visibilitychange", () => !document.hidden && byId("login").hidden && poll());
poll();
