// What `why` and `processes` say of one run.

import { formatAmount, formatTime } from "../format.js";
import { isoTime, linkTo } from "./address.js";
import { aboutTheEnd } from "./period.js";
import { html } from "./preact.js";
import { useAnswer } from "./server.js";
import { waitingNote } from "./status.js";
/** @import {Address} from "./address.js" */
/** @import {ProcessRow, Why, Workload, WorkloadRun} from "./answers.js" */

/** @typedef {{address: Address, view: Workload, run: WorkloadRun}} RunProps */

// `why` looks ten minutes back, so for a kill that a run survived it is asked about the next sample.
const AFTER_KILL_MS = 60000;

/** @param {ProcessRow[]} processes */
function processTable(processes) {
  return html`<table>
    <thead><tr><th scope="col">Process</th>${["PID", "Count", "Memory", "CPU"].map((heading) =>
      html`<th scope="col" class="number">${heading}</th>`)}</tr></thead>
    <tbody>${processes.map((row) => html`<tr key=${row.process}>
      <td class="name ${row.process === null ? "quiet" : ""}">${row.process ?? "(the rest)"}</td>
      <td class="number">${row.pid}</td>
      <td class="number">${row.count}</td>
      <td class="number">${formatAmount(row.memory_bytes, "bytes")}</td>
      <td class="number">${formatAmount(row.cpu_cores, "cores")}</td>
    </tr>`)}</tbody>
  </table>`;
}

/** @param {Why} why @param {boolean} has_ended */
function postMortemBody({ abnormal, findings: [verdict, ...findings], processes, neighbours }, has_ended) {
  const lists_processes = has_ended && processes.length > 0;
  return html`<p class="banner ${abnormal ? "alarm" : ""}">${verdict}</p>
    <div class=${lists_processes ? "columns" : ""}>
      <ul class="sentences">
        ${findings.map((finding) => html`<li>${finding}</li>`)}
        ${neighbours.length > 0 && html`<li>Neighbours whose memory grew at the same time: ${neighbours.map((each, index) => html`
          ${index > 0 ? ", " : ""}<a href=${linkTo({ workload: each.workload, container: each.name, node: each.node })}>${each.name}</a>
          ${` (+${formatAmount(each.memory_growth_bytes, "bytes")})`}`)}.</li>`}
      </ul>
      ${lists_processes && html`<div>${processTable(processes)}</div>`}
    </div>`;
}

/** @param {RunProps} props */
export function PostMortem({ address, view: { recorders, events, charts }, run }) {
  const { end, drifting, repeats } = aboutTheEnd("at", address, recorders);
  const kill = run.ending?.is_abnormal ? undefined : events.find((event) => event.kind === "oom_kill" && event.run?.id === run.id);
  const kill_ms = kill?.unix_ms ?? Infinity;
  const after_kill_ms = Math.min(kill_ms + AFTER_KILL_MS, charts.times_ms.find((time_ms) => time_ms >= kill_ms) ?? Infinity);
  const fixed = after_kill_ms < recorders.at_ms ? { at: isoTime(after_kill_ms) } : undefined;
  // A death must not wait for the next refresh, so the run's state is a part of the question.
  const asked = useAnswer({ route: "api/v1/why", query: { name: run.id, ...(fixed ?? end) }, drifting: fixed ?? drifting,
    subject: run.id, repeats, core_share: 0.0025, version: `${run.ending?.brief} ${kill?.unix_ms}` });
  const examined_ms = Date.parse(asked.answer?.to);
  const lags = !run.ending && !kill && recorders.at_ms - examined_ms > 10000;
  return html`<section id="why">
    <h2>${run.ending || kill ? "Post-mortem" : "Its last minutes"} <small>run ${run.id.slice(0, 8)}${lags && `, as of ${formatTime(examined_ms)}`}</small></h2>
    ${waitingNote(asked)}
    ${asked.answer && postMortemBody(asked.answer, Boolean(run.ending))}
  </section>`;
}

/** @param {RunProps} props */
export function Processes({ address, view, run }) {
  const { end, drifting, repeats } = aboutTheEnd("at", address, view.recorders);
  const asked = useAnswer({ route: "api/v1/processes", query: { name: run.id, ...end }, drifting, repeats, core_share: 0.0015 });
  /** @type {(ProcessRow & {unix_ms: number})[] | undefined} */
  const processes = asked.answer?.processes;
  return html`<section id="processes">
    <h2>Processes ${processes?.[0] && html`<small>of ${run.name}, listed at ${formatTime(processes[0].unix_ms)}</small>`}</h2>
    ${waitingNote(asked)}
    ${processes && (processes.length > 0 ? processTable(processes) : html`<p class="quiet">None were listed for this run.</p>`)}
  </section>`;
}
