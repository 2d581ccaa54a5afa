// A workload's runs and replicas, joined across restarts.

import { COLOURS } from "../chart_looks.js";
import { counted, formatAmount, formatDuration, formatTime } from "../format.js";
import { linkTo, linkWith } from "./address.js";
import { Advice, ReleaseComparison } from "./advice.js";
import { missingItems } from "./attention.js";
import { ratioOf, toneOf } from "./bars.js";
import { chartGrid, lineOf, pressureAndTrafficPanels } from "./chart_grid.js";
import { endingText, unrecordedText } from "./containers.js";
import { eventSection } from "./events.js";
import { PostMortem, Processes } from "./post_mortem.js";
import { h, html } from "./preact.js";
/** @import {Line} from "../chart_looks.js" */
/** @import {Address} from "./address.js" */
/** @import {Recorders, Steps, Workload, WorkloadRun} from "./answers.js" */
/** @import {Panel} from "./chart_grid.js" */

const FIRST_RUNS = 12;

/** What cannot be dropped lies at the bottom, and the cache on top. @param {Steps} steps @returns {Line[]} */
function memoryLines(steps) {
  const { memory_anon_bytes: heap, memory_file_bytes: files, memory_shmem_bytes: shared } = steps.columns;
  const cache = files?.map((bytes, index) => (bytes === null ? null : Math.max(0, bytes - (shared?.[index] ?? 0))));
  const all = { ...steps, columns: { ...steps.columns, cache } };
  /** @param {string} key @param {string} label @param {Line["role"]} role @param {string} colour */
  const ifAny = (key, label, role, colour) => lineOf(all, key, label, role, colour).filter((line) => line.values.some(Boolean));
  const kinds = heap ? [
    ...lineOf(all, "memory_anon_bytes", "Heap", "layer", COLOURS.blue),
    ...ifAny("memory_shmem_bytes", "tmpfs", "layer", COLOURS.purple),
    ...ifAny("memory_kernel_bytes", "Kernel", "layer", COLOURS.teal),
    ...ifAny("cache", "Page cache", "layer", COLOURS.grey),
  ] : lineOf(all, "memory_bytes", "Mean", "use");
  return [...kinds, ...ifAny("swap_bytes", "Swap", "line", COLOURS.brown),
    ...lineOf(all, "memory_bytes_max", heap ? "Working set, peak" : "Peak", heap ? "machine" : "peak"),
    ...lineOf(all, "memory_request_bytes", "Request", "allocation"), ...lineOf(all, "memory_limit_bytes", "Limit", "ceiling")];
}

/** @param {Steps} steps @param {boolean} has_replicas @returns {Panel[]} */
function workloadPanels(steps, has_replicas) {
  const [pressure, ...traffic] = pressureAndTrafficPanels(steps);
  /** @type {Panel[]} */
  const panels = [
    { title: "Memory", unit: "bytes", lines: memoryLines(steps) },
    { title: "CPU cores", unit: "cores", lines: [...lineOf(steps, "cpu_cores", "Mean", "use"),
      ...lineOf(steps, "cpu_cores_max", "Peak", "peak"), ...lineOf(steps, "cpu_request_cores", "Request", "allocation"),
      ...lineOf(steps, "cpu_limit_cores", "Limit", "ceiling")] },
    pressure,
    { title: "CPU throttling", unit: "ratio", lines: lineOf(steps, "cpu_throttled_ratio", "Periods throttled", "use", COLOURS.orange) },
    ...traffic,
  ];
  return panels.map((panel) => ({ ...panel, note: has_replicas ? `${panel.title === "Memory" ? "fullest" : "highest"} replica` : "" }));
}

/** @param {WorkloadRun} run @param {Recorders} recorders */
function stateOf(run, recorders) {
  const { ending, state } = run;
  if (ending) return html`<span class=${ending.is_abnormal ? "alarm" : "quiet"}>${endingText(ending)}</span>`;
  return state === "running" ? html`<span class="good">running</span>`
    : html`<span class="warning">${unrecordedText(run, recorders)}</span>`;
}

/** @param {Workload} view @param {boolean} has_replicas */
function summaryOf({ recorders, runs, runs_left_out, charts: { columns } }, has_replicas) {
  const running = runs.filter((run) => run.state === "running");
  const deaths = runs.filter((run) => run.ending?.is_abnormal).length;
  /** The highest step, against the limit of that time. @param {string} key @param {string} limit_key @param {"bytes" | "cores"} unit */
  const peak = (key, limit_key, unit) => {
    const values = columns[key] ?? [];
    const step = values.lastIndexOf(Math.max(...values.map((value) => value ?? -1)));
    const [before = null, after = null] = [step - 1, step].map((index) => columns[limit_key]?.[index]);
    // A step has only its last limit, which after a resize need not be the one that the peak met.
    const is_resized = (before !== null && before !== after) || (unit === "bytes" && Number(values[step]) > Number(after));
    const limit = is_resized ? null : after;
    return html`<span class=${unit === "bytes" ? toneOf(ratioOf(values[step], limit), 0.8, 0.95) : ""}>${formatAmount(values[step], unit)}</span>
      ${limit !== null && html`<small> of ${formatAmount(limit, unit)}</small>`}`;
  };
  const since = running.length === 1 && running[0].started_ms !== null ? ` since ${formatTime(running[0].started_ms)}` : "";
  return html`<dl id="summary" class="figures tiles">
    <div class="panel"><dt>At the period's end</dt><dd>${running.length === 0 ? stateOf(runs[0], recorders)
      : html`<span class="good">${running.length > 1 ? `${running.length} running` : "running"}</span><small>${since}</small>`}</dd></div>
    <div class="panel"><dt>Runs</dt><dd>${runs.length + runs_left_out}${deaths > 0 && html`<small class="alarm"> ${deaths} died</small>`}</dd></div>
    <div class="panel"><dt>Peak memory${has_replicas && ", fullest replica"}</dt><dd>${peak("memory_bytes_max", "memory_limit_bytes", "bytes")}</dd></div>
    <div class="panel"><dt>Peak CPU cores</dt><dd>${peak("cpu_cores_max", "cpu_limit_cores", "cores")}</dd></div>
  </dl>`;
}

/** @param {Address} address @param {Workload} view @param {WorkloadRun} examined */
function runSection(address, { recorders, runs, runs_left_out }, examined) {
  const shown = runs.slice(0, Number(address.rows) || FIRST_RUNS);
  return html`<section id="runs">
    <h2>Runs <small>${runs.length + runs_left_out}, newest first</small></h2>
    <table class="cards">
      <thead><tr>${["Replica", "Image", "Node", "Started", "Ran", "State", "Peak memory", "Last limit"].map((heading, index) =>
        html`<th scope="col" class=${index > 5 ? "number" : ""}>${heading}</th>`)}<td /></tr></thead>
      <tbody>${shown.map((run) => html`<tr key=${run.id} class=${run === examined && runs.length > 1 ? "chosen" : ""}>
        <td class="name"><a href=${linkWith({ container: run.name, node: run.node, run: "" })}>${run.name}</a></td>
        <td class="name wide" data-label="Image">${run.image || null}</td>
        <td class="name" data-label="Node"><a href=${linkTo({ node: run.node })}>${run.node}</a></td>
        <td data-label="Started">${run.started_ms === null ? "–" : formatTime(run.started_ms)}</td>
        <td class="text" data-label="Ran">${run.started_ms === null ? "–" : formatDuration(run.known_until_ms - run.started_ms)}</td>
        <td class="wide" data-label="State">${stateOf(run, recorders)}</td>
        <td class="number" data-label="Peak memory">${formatAmount(run.memory_max_bytes, "bytes")}</td>
        <td class="number" data-label="Last limit">${formatAmount(run.memory_limit_bytes, "bytes")}</td>
        <td class="number"><a href=${linkWith({ run: run.id })}>Examine</a></td>
      </tr>`)}</tbody>
    </table>
    ${shown.length < runs.length && html`<p><a href=${linkWith({ rows: String(shown.length * 8) })}>Show more</a></p>`}
  </section>`;
}

/** @param {Address} address @param {Workload} view */
function workloadHeading(address, { runs, labels, replicas }) {
  const is_narrowed = Boolean(address.container || address.node) && (replicas > 1 || runs.length === 0);
  const scope = [...new URLSearchParams(address.scope)].map(([key, value]) => (value ? `${key}=${value}` : `no ${key}`));
  // The labels are those of the newest run, and another replica is in another pod.
  const pairs = Object.entries({ image: runs[0]?.image, ...labels })
    .filter(([key, value]) => value && (is_narrowed || replicas < 2 || !key.startsWith("pod"))).map((pair) => pair.join("="));
  return html`<header class="title">
    <nav><a href=${linkTo({})}>Overview</a> › Workload</nav>
    <h1>${address.workload} <small>${scope.join(", ")}</small></h1>
    ${is_narrowed && html`<p>Only ${address.container || "its runs"}${address.node ? ` on ${address.node}` : ""}.${" "}
      <a id="all-replicas" href=${linkWith({ container: "", node: "", run: "" })}>Show all ${replicas > 1 ? counted(replicas, "replica") : "replicas"}</a></p>`}
    <p>${pairs.map((pair) => html`<a key=${pair} class="chip" href=${linkTo({ find: pair.includes(" ") ? `"${pair}"` : pair })}>${pair}</a> `)}</p>
  </header>`;
}

/** @param {{address: Address, view: Workload}} props */
export function WorkloadPage({ address, view }) {
  const { runs, events } = view;
  const missing = missingItems(view.recorders, (node) => node === address.node || runs.some((run) => run.node === node));
  const top = html`${workloadHeading(address, view)}${missing.length > 0 && html`<ul class="findings">${missing}</ul>`}`;
  if (runs.length === 0) {
    return html`${top}<section><p>It did not run in this period.${" "}
      <a href=${linkWith({ last: "30d", from: "", to: "" })}>Look at the last 30 days</a></p></section>`;
  }
  const withId = (/** @type {string | undefined} */ id) => runs.find((run) => run.id === id);
  const latest = runs.find((run) => run.state === "running") ?? runs[0];
  const death = events.find((event) => event.kind === "oom_kill" || (event.kind === "exit" && !event.is_routine));
  const notable = withId(address.run) ?? withId(death?.run?.id);
  const examined = notable ?? latest;
  const postMortem = h(PostMortem, { address, view, run: examined });
  const has_replicas = new Set(runs.map((run) => `${run.node} ${run.name}`)).size > 1;
  return html`${top}
    ${summaryOf(view, has_replicas)}
    ${notable && postMortem}
    ${chartGrid(view, workloadPanels(view.charts, has_replicas))}
    ${!notable && postMortem}
    <div class="columns">
      <div class="stack">
        ${eventSection(address, view, "Events")}
        ${h(Processes, { address, view, run: withId(address.run) ?? latest })}
      </div>
      <div class="stack">
        ${h(Advice, { address, view })}
        ${events.some((event) => event.kind === "release") && h(ReleaseComparison, { address, view })}
      </div>
    </div>
    ${runSection(address, view, examined)}`;
}
