// The live page: what `node` and `status` say, again and again, and one container's history.

/**
 * @typedef {number | null} Figure
 * @typedef {Record<string, Record<"last" | "mean" | "max" | "p95", Figure>>} Usage
 * @typedef {{node: string, usage: Usage, total_cpu_cores: Figure, total_vcores: Figure,
 *            total_memory_bytes: Figure, allocatable_memory_bytes: Figure}} NodeRow
 * @typedef {{name: string, container_id: string, node: string, workload: string,
 *            image: string | null, labels: Record<string, string>, state: string,
 *            exit_code: Figure, oom_killed: boolean, end_reason: string | null,
 *            end_inferred: boolean, pause: boolean, usage: Usage, totals: Record<string, Figure>,
 *            limits: {cpu_limit_cores: Figure, cpu_limit_state: string,
 *                     memory_limit_bytes: Figure, memory_limit_state: string}}} ContainerRow
 * @typedef {{text: string, number?: Figure, tone?: string, choose?: () => void}} Cell
 */
/**
 * @template Row
 * @typedef {[heading: string, kind: "name" | "number" | "", cell: (row: Row) => Cell]} Column
 */

const REFRESH_MS = 5000;
const MOST_ROWS = 200;
const MOST_EVENTS = 8;
const CHART_STEPS = 360;
const MIB = 2 ** 20;

const view = {
  /** @type {ContainerRow[]} */ containers: [],
  /** @type {ContainerRow | undefined} */ chosen: undefined,
  /** @type {(() => void)[]} */ charts: [],
  /** @type {Record<string, string>} */ end: {},
  // What was last sampled before this says nothing of now.
  sortedBy: -1,
  descending: true,
  interval_s: 5,
  historyRequests: 0,
};

/** @template {Element} Kind @param {string} selector @param {new () => Kind} kind */
function find(selector, kind) {
  const element = document.querySelector(selector);
  if (element instanceof kind) return element;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} route @param {Record<string, string>} parameters */
async function ask(route, parameters = {}) {
  // A password in the page's address must not be in that of a request.
  const url = new URL(route, location.origin + location.pathname);
  url.search = String(new URLSearchParams(parameters));
  const answer = await (await fetch(url)).json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** Swedish dates are those of ISO 8601, which every reader takes the same way. @param {string} time */
const localTime = (time) => new Date(time).toLocaleString("sv", { timeZoneName: "short" });
/** @param {Figure} number @returns {Cell} */
const cores = (number) => ({ text: formatAmount(number, "cores"), number });
/** @param {Figure} number @returns {Cell} */
const bytes = (number) => ({ text: formatAmount(number === null ? null : number / MIB, "mib"), number });

/** @param {Figure} number @param {number} warning @param {number} alarm @returns {Cell} */
function share(number, warning, alarm) {
  if (number === null) return { text: "–", number };
  const tone = number >= alarm ? "alarm" : number >= warning ? "warning" : "";
  return { text: `${Math.round(number * 100)}%`, number, tone };
}

/** @param {Cell} cell @param {string} state @returns {Cell} */
function limit(cell, state) {
  if (state === "unknown") return { ...cell, text: "?" };
  return { ...cell, text: cell.text + (state === "inherited" ? "^" : "") };
}

/** @param {ContainerRow} row @returns {string} */
function ending(row) {
  if (row.oom_killed) return row.end_inferred ? "OOM-killed (a guess)" : "OOM-killed";
  if (row.end_reason === "evicted" || row.end_reason === "cancelled") return row.end_reason;
  return row.end_reason === "timed_out" ? "timed out" : `exited ${row.exit_code ?? ""}`;
}

/** @param {unknown} value @returns {string} */
function detailText(value) {
  if (Array.isArray(value)) return value.map(detailText).join(", ");
  if (value === null || typeof value !== "object") return String(value);
  return `(${Object.values(value).filter((part) => part !== null).join(" ")})`;
}

/** @param {ContainerRow} row @returns {Cell} */
function notes(row) {
  const kills = row.totals.oom_kills ?? 0;
  const words = kills > (row.oom_killed ? 1 : 0) ? [`${kills} OOM kill${kills > 1 ? "s" : ""}`] : [];
  if (row.state === "exited") words.push(ending(row));
  if (row.state === "unknown") words.push("no longer recorded");
  return { text: words.join(", "), tone: kills > 0 || row.oom_killed ? "alarm" : "quiet" };
}

/** @type {Column<NodeRow>[]} */
const NODE_COLUMNS = [
  ["Node", "name", (row) => ({ text: row.node })],
  ["CPU now", "number", (row) => cores(row.usage.cpu_cores.last)],
  ["CPUs", "number", (row) => cores(row.total_cpu_cores)],
  ["Vcores allocated", "number", (row) => cores(row.usage.allocated_vcores.last)],
  ["Vcores", "number", (row) => cores(row.total_vcores)],
  ["Memory now", "number", (row) => bytes(row.usage.memory_bytes.last)],
  ["Memory", "number", (row) => bytes(row.total_memory_bytes)],
  ["Used", "number", (row) => share(row.usage.memory_used_ratio.last, 0.8, 0.95)],
  ["Allocated", "number", (row) => bytes(row.usage.allocated_memory_bytes.last)],
  ["Allocatable", "number", (row) => bytes(row.allocatable_memory_bytes)],
];

/** @type {Column<ContainerRow>[]} */
const CONTAINER_COLUMNS = [
  ["Name", "name", (row) => ({ text: row.name, choose: () => choose(row) })],
  ["Node", "name", (row) => ({ text: row.node })],
  ["CPU now", "number", (row) => cores(row.usage.cpu_cores.last)],
  ["Mean", "number", (row) => cores(row.usage.cpu_cores.mean)],
  ["Limit", "number", (row) => limit(cores(row.limits.cpu_limit_cores), row.limits.cpu_limit_state)],
  ["Throttled", "number", (row) => share(row.usage.cpu_throttled_ratio.mean, 0.05, 0.25)],
  ["Memory now", "number", (row) => bytes(row.usage.memory_bytes.last)],
  ["Max", "number", (row) => bytes(row.usage.memory_bytes.max)],
  ["Limit", "number", (row) => limit(bytes(row.limits.memory_limit_bytes), row.limits.memory_limit_state)],
  ["Used", "number", (row) => share(row.usage.memory_used_ratio.max, 0.8, 0.95)],
  ["Notes", "", notes],
];

/** @type {Column<{time: string, kind: string, detail: Record<string, unknown>}>[]} */
const EVENT_COLUMNS = [
  ["Time", "", (row) => ({ text: localTime(row.time) })],
  ["Event", "", (row) => ({ text: row.kind, tone: row.kind === "oom_kill" ? "alarm" : "" })],
  ["Detail", "name", (row) => ({ text: Object.entries(row.detail)
    .filter(([, value]) => value !== null).map(([key, value]) => `${key}: ${detailText(value)}`).join(", ") })],
];

/** @template Row @param {HTMLTableElement} table @param {Column<Row>[]} columns @param {Row[]} rows */
function fillTable(table, columns, rows) {
  if (!table.tHead) {
    table.createTHead().insertRow().append(...columns.map(([heading, kind]) =>
      make("th", { scope: "col", className: kind, textContent: heading })));
    table.createTBody();
  }
  table.tBodies[0].replaceChildren(...rows.map((row) => {
    const line = make("tr");
    for (const [, kind, cellOf] of columns) {
      const { text, tone, choose: onclick } = cellOf(row);
      const cell = line.appendChild(make("td", { className: `${kind} ${tone ?? ""}` }));
      cell.append(onclick ? make("button", { textContent: text, title: "Plot it", onclick }) : text);
    }
    return line;
  }));
}

/** Unknown numbers come last in both directions. @param {ContainerRow[]} rows */
function sortContainers(rows) {
  if (view.sortedBy < 0) return;
  const [, kind, cellOf] = CONTAINER_COLUMNS[view.sortedBy];
  const sign = view.descending ? -1 : 1;
  rows.sort((first, second) => {
    const [a, b] = [cellOf(first), cellOf(second)];
    if (kind !== "number") return sign * a.text.localeCompare(b.text, undefined, { numeric: true });
    if (a.number === null || b.number === null) return Number(a.number === null) - Number(b.number === null);
    return sign * (Number(a.number) - Number(b.number));
  });
}

/** @param {ContainerRow} row */
const labelsOf = (row) => Object.entries(row.labels).map((label) => label.join("="));

function showContainers() {
  const wanted = find("#find", HTMLInputElement).value.toLowerCase();
  const found = view.containers.filter((row) =>
    [row.name, row.node, row.workload, ...labelsOf(row)].some((text) => text.toLowerCase().includes(wanted)));
  sortContainers(found);
  const shown = found.slice(0, MOST_ROWS);
  const table = find("#containers", HTMLTableElement);
  fillTable(table, CONTAINER_COLUMNS, shown);
  table.tBodies[0].rows[shown.findIndex((row) => row.container_id === view.chosen?.container_id)]
    ?.classList.add("chosen");
  find("#count", HTMLElement).textContent = `${shown.length} of ${view.containers.length} shown`;
}

/**
 * Lays the points on even steps, so that a step without one shows as a gap.
 * @param {{to: string, resolution_s: number, points: Record<string, number>[]}} history
 * @returns {Chart[]}
 */
function chartsOf({ to, resolution_s, points }) {
  if (points.length === 0) return [];
  const step_ms = resolution_s * 1000;
  const stepOf = (/** @type {number} */ unix_ms) => Math.ceil(unix_ms / step_ms);
  const first = stepOf(Math.min(...points.map((point) => point.unix_ms)));
  const steps = stepOf(Date.parse(to)) - first + 1;
  /** @param {string} label @param {Role} role @param {string} key @param {number} unit */
  const line = (label, role, key, unit) => {
    /** @type {Figure[]} */
    const values = new Array(steps).fill(null);
    for (const point of points) {
      if (point[key] !== null) values[stepOf(point.unix_ms) - first] = point[key] / unit;
    }
    return { label, role, values };
  };
  /** @param {string} title @param {Chart["unit"]} unit @param {string} key @param {string} limitKey */
  const chart = (title, unit, key, limitKey) => {
    const size = unit === "mib" ? MIB : 1;
    const lines = [line("Mean", "use", key, size), line("Max", "peak", `${key}_max`, size),
      line("Limit", "ceiling", limitKey, size)];
    return { title, unit, from_ms: (first - 1) * step_ms, step_ms, steps, lines };
  };
  return [chart("CPU", "cores", "cpu_cores", "cpu_limit_cores"),
    chart("Memory", "mib", "memory_bytes", "memory_limit_bytes")];
}

/** @param {number} span_s @param {number} interval_s */
function stepFor(span_s, interval_s) {
  // A step of one interval would often be empty, since ticks are not quite even.
  const least_s = Math.max(span_s / CHART_STEPS, 2 * interval_s);
  return [2, 5, 10, 30, 60, 300, 1800, 3600, 7200].find((step_s) => step_s >= least_s) ?? 86400;
}

async function showHistory() {
  const row = view.chosen;
  if (!row) return;
  const request = ++view.historyRequests;
  const span_s = Number(find("#span", HTMLSelectElement).value);
  const query = { ...view.end, name: row.container_id, window: `${span_s}s` };
  const history = await ask("api/v1/history", { ...query, step: `${stepFor(span_s, view.interval_s)}s` });
  const { events } = await ask("api/v1/events", query);
  if (request !== view.historyRequests) return;
  find("#detail", HTMLElement).hidden = false;
  find("#detail h3", HTMLElement).textContent = row.name;
  find("#detail p", HTMLElement).textContent =
    [`workload ${row.workload}`, row.image, ...labelsOf(row)].filter(Boolean).join(", ");
  const { scrollX, scrollY } = window;
  view.charts.forEach((takeDown) => takeDown());
  view.charts = drawCharts(find("#detail .charts", HTMLElement), chartsOf(history));
  const table = find("#events", HTMLTableElement);
  table.hidden = events.length === 0;
  fillTable(table, EVENT_COLUMNS, events.slice(-MOST_EVENTS).reverse());
  window.scrollTo(scrollX, scrollY);
}

/** @param {string} text @param {string} tone */
function showState(text, tone) {
  Object.assign(find("#state", HTMLElement), { textContent: text, className: tone });
}

/** @param {unknown} failure */
function showFailure(failure) {
  showState(`Not live: ${failure instanceof Error ? failure.message : failure}`, "alarm");
}

/** @param {ContainerRow} row */
function choose(row) {
  view.chosen = row;
  showContainers();
  showHistory().then(() => find("#detail", HTMLElement).scrollIntoView({ block: "nearest" }), showFailure);
}

async function refresh() {
  /** @type {{files: {file: string, stale: boolean, stale_after_s: number, last_sample: string}[]}} */
  const { files } = await ask("healthz");
  const live = files.filter((file) => !file.stale);
  const stopped = files.filter((file) => file.stale).map((file) => file.file);
  // A node that has stopped must not hold the others back in time.
  view.end = live.length > 0 && stopped.length > 0
    ? { at: new Date(Math.min(...live.map((file) => Date.parse(file.last_sample)))).toISOString() } : {};
  const status = await ask("api/v1/status", view.end);
  view.interval_s = status.resolution_s ?? view.interval_s;
  const recent_s = Math.max(...files.map((file) => file.stale_after_s));
  const { nodes } = await ask("api/v1/node", { ...view.end, window: `${recent_s}s` });
  fillTable(find("#nodes", HTMLTableElement), NODE_COLUMNS, nodes);
  /** @type {ContainerRow[]} */
  const containers = status.containers;
  view.containers = containers.filter((row) => !row.pause);
  view.chosen ??= view.containers[0];
  showContainers();
  const time = localTime(status.to);
  /** @type {{file: string}[]} */
  const unreadable = status.files_left_out;
  const leftOut = unreadable.length > 0
    ? `. Left out as unreadable: ${unreadable.map((each) => each.file).join(", ")}` : "";
  const except = (stopped.length > 0 ? `. Not being recorded: ${stopped.join(", ")}` : "") + leftOut;
  showState(live.length > 0 ? `Live, as of ${time}${except}`
    : `Not being recorded: this is how things stood at ${time}${leftOut}`, except ? "warning" : "quiet");
  // A chart that someone is reading stays as it is.
  if (!document.querySelector("#detail .charts:hover")) await showHistory();
}

async function keepRefreshing() {
  const began_ms = performance.now();
  if (!document.hidden || view.containers.length === 0) await refresh().catch(showFailure);
  // A large node is asked less often, so that watching it takes at most a tenth of a CPU.
  setTimeout(keepRefreshing, Math.max(REFRESH_MS, 10 * (performance.now() - began_ms)));
}

showContainers();
const headings = [...find("#containers", HTMLTableElement).rows[0].cells];
headings.forEach((heading, index) => {
  const onclick = () => {
    view.descending = view.sortedBy === index ? !view.descending : heading.className === "number";
    view.sortedBy = index;
    headings.forEach((each) => { each.ariaSort = null; });
    heading.ariaSort = view.descending ? "descending" : "ascending";
    showContainers();
  };
  heading.replaceChildren(make("button", { textContent: heading.textContent, title: "Sort", onclick }));
});
find("#find", HTMLInputElement).oninput = showContainers;
find("#span", HTMLSelectElement).onchange = () => showHistory().catch(showFailure);
keepRefreshing();
