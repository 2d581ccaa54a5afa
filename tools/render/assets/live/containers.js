// Containers as bars against their limits.

import { counted, formatAmount, formatTime } from "../format.js";
import { change, linkTo, linkWith, periodQuery, workloadView } from "./address.js";
import { ratioOf, toneOf, usageBar } from "./bars.js";
import { isOpen } from "./period.js";
import { html, useMemo, useRef } from "./preact.js";
import { useAnswer } from "./server.js";
import { useSteadyOrder } from "./steady_order.js";
/** @import {Figure} from "../format.js" */
/** @import {Address} from "./address.js" */
/** @import {ContainerRow, Ending, Overview, Peak, Recorders, Run} from "./answers.js" */

/** @typedef {ContainerRow & {key: string, peak?: Peak}} ShownRow */

export const DEFAULT_GROUP = "workload";
const FIRST_ROWS = 60;

/** @type {Record<string, [heading: string, figure: (row: ShownRow) => Figure | undefined]>} */
const SORTED_COLUMNS = {
  memory: ["Memory", (row) => row.memory_bytes],
  cpu: ["CPU cores", (row) => row.cpu_cores],
  peak: ["Peak memory", (row) => row.peak?.[1]],
  throttled: ["Throttled", (row) => row.peak?.[3]],
};

/** A row keeps its key when its container restarts. @param {ContainerRow[]} rows @param {Peak[]} peaks */
function withKeysAndPeaks(rows, peaks) {
  const peakOf = new Map(peaks.map((peak) => [peak[0], peak]));
  const namesakes = Map.groupBy(rows, (row) => `${row.node} ${row.name}`);
  return rows.map((row) => {
    const key = `${row.node} ${row.name}`;
    return { ...row, key: namesakes.get(key)?.length === 1 ? key : row.id, peak: peakOf.get(row.id) };
  });
}

/** Without a choice they stay as the server has them, worst first. @param {ShownRow[]} rows @param {string} sort */
function sortedRows(rows, sort) {
  if (sort === "name") {
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return rows.toSorted((a, b) => compare(a.name, b.name));
  }
  const figureOf = Object.hasOwn(SORTED_COLUMNS, sort) && SORTED_COLUMNS[sort][1];
  return figureOf ? rows.toSorted((a, b) => (figureOf(b) ?? -1) - (figureOf(a) ?? -1)) : rows;
}

/** @param {Ending} ending */
export const endingText = (ending) => `${ending.brief} at ${formatTime(ending.unix_ms)}`;

/** For a run whose state is unknown. @param {Run} run @param {Recorders} recorders */
export function unrecordedText(run, { missing_nodes }) {
  const since_ms = missing_nodes.find(({ node, state }) => node === run.node && state === "stopped")?.last_sample_ms;
  return since_ms ? `not recorded since ${formatTime(since_ms)}` : "no longer recorded";
}

/** @param {ShownRow} row @param {Overview} view @param {string} by */
function containerRow(row, view, by) {
  const { ending, last_death, earlier_runs, peak } = row;
  const names_node = view.nodes.length > 1 && by !== "node";
  const throttled = peak?.[3] ?? null;
  const figures = ending ? html`<td colspan="2" class="wide ${ending.is_abnormal ? "alarm" : "quiet"}">${endingText(ending)}</td>` : html`
    <td data-label="Memory">${usageBar({ used: row.memory_bytes, limit: row.memory_limit_bytes, unit: "bytes",
      limit_state: row.memory_limit_state, peak: peak?.[1] })}</td>
    <td data-label="CPU cores">${usageBar({ used: row.cpu_cores, limit: row.cpu_limit_cores, unit: "cores",
      limit_state: row.cpu_limit_state, peak: peak?.[2], is_calm: true })}</td>`;
  const peak_bytes = peak && peak[1] !== null ? Math.max(peak[1], row.memory_bytes ?? 0) : null;
  // A peak above the last limit was under an earlier one.
  const peak_ratio = ratioOf(peak_bytes, row.memory_limit_bytes);
  return html`<tr key=${row.key} class=${row.state}>
    <td class="name">
      <a href=${linkTo({ ...workloadView(row), container: row.name, node: row.node })}>${row.name}</a>
      ${names_node && html` <small>${row.node}</small>`}
      ${earlier_runs && html` <span class="chip ${last_death ? "alarm" : ""}">
        ${counted(earlier_runs, "earlier run")}${last_death ? `${earlier_runs > 1 ? "; last death" : ""}: ${endingText(last_death)}` : ""}</span>`}
      ${row.state === "unknown" && html` <span class="chip warning">${unrecordedText(row, view.recorders)}</span>`}
    </td>
    ${figures}
    <td class="number minor ${toneOf(peak_ratio !== null && peak_ratio > 1 ? null : peak_ratio, 0.8, 0.95)}" data-label="Peak memory">
      ${peak_bytes === null ? null : formatAmount(peak_bytes, "bytes")}</td>
    <td class="number minor ${toneOf(throttled, 0.05, 0.25)}" data-label="Throttled">
      ${throttled ? formatAmount(throttled, "ratio") : null}</td>
  </tr>`;
}

/** @param {string} name @param {ShownRow[]} rows @param {string} by */
function groupHeading(name, rows, by) {
  const running = rows.filter((row) => row.state === "running");
  // A process tree is part of the cgroup that holds it.
  const ids = new Set(running.map((row) => row.id));
  const summed = running.filter((row) => !ids.has(row.parent_id ?? ""));
  /** @param {"memory_bytes" | "cpu_cores"} key */
  const sum = (key) => (summed.some((row) => row[key] !== null) ? summed.reduce((total, row) => total + (row[key] ?? 0), 0) : null);
  const view = { workload: workloadView(rows[0]), node: { node: name } }[by];
  return html`<tr key="" class="group"><th colspan="5" scope="rowgroup">
    ${view ? html`<a href=${linkTo(view)}>${name}</a>` : name || `No ${by}`}
    <small> ${running.length} of ${rows.length} running${running.length === 0 ? ""
      : `, with ${formatAmount(sum("memory_bytes"), "bytes")} and ${formatAmount(sum("cpu_cores"), "cores")} cores`}</small>
  </th></tr>`;
}

/** @param {ShownRow[]} rows @param {string} by @param {number} most @param {Overview} view */
function groupBodies(rows, by, most, view) {
  let left = most;
  return [...Map.groupBy(rows, (row) => row.group)].flatMap(([name, members]) => {
    if (left <= 0) return [];
    const shown = members.slice(0, left);
    left -= shown.length;
    const has_heading = by !== "none" && (by !== "workload" || members.length > 1);
    return [html`<tbody key=${name} class=${has_heading ? "grouped" : ""}>
      ${has_heading && groupHeading(name, members, by)}
      ${shown.map((row) => containerRow(row, view, by))}
    </tbody>`];
  });
}

/** @param {Address} address @param {string} key @param {string} heading @param {string} kind */
function sortHeading(address, key, heading, kind) {
  const order = key === "name" ? "ascending" : "descending";
  return html`<th scope="col" class=${kind} aria-sort=${address.sort === key ? order : undefined}>
    <button title="Sort, or go back to worst first" onClick=${() => change({ sort: address.sort === key ? "" : key })}>${heading}</button></th>`;
}

/** @param {{address: Address, view: Overview}} props */
export function Containers({ address, view }) {
  const { recorders } = view;
  const peaks = useAnswer({ route: "page/peaks", query: { ...periodQuery(address), node: address.node },
    core_share: 0.0025, repeats: (answer) => isOpen(address, answer.recorders) });
  const table = useRef(/** @type {HTMLElement | null} */ (null));
  const by = address.group || DEFAULT_GROUP;
  const sorted = useMemo(() => sortedRows(withKeysAndPeaks(view.containers, peaks.answer?.peaks ?? []), address.sort),
    [view, peaks.answer, address.sort]);
  const rows = useSteadyOrder(sorted, (row) => row.key, table.current,
    JSON.stringify([address, address.sort && Boolean(peaks.answer)]));
  const most = Number(address.rows) || FIRST_ROWS;
  const groups = [...new Set(["workload", "pod", "node", "image", "runtime", ...view.label_keys, by, "none"])];
  const peaks_ms = peaks.answer?.recorders.at_ms;
  const peaks_lag = recorders.at_ms - peaks_ms > 10000;
  const total = rows.length + view.containers_left_out;
  return html`<section id="containers">
    <header>
      <h2>Containers <small>${total.toLocaleString("en")}${address.find ? " found" : ""}, as of ${formatTime(recorders.at_ms)}</small></h2>
      <label class="quiet">Group by <select id="group" value=${by}
          onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => change({ group: event.currentTarget.value })}>
        ${groups.map((key) => html`<option key=${key} value=${key}>${key}</option>`)}</select></label>
    </header>
    ${rows.length === 0 && html`<p class="quiet">No container ${address.find ? "matches" : "was recorded"} in this period.
      ${" "}<a href=${linkWith({ last: "30d", from: "", to: "" })}>Look at the last 30 days</a></p>`}
    <table ref=${table} class="cards bars" hidden=${rows.length === 0}>
      <thead><tr>
        ${sortHeading(address, "name", "Name", "")}
        ${Object.entries(SORTED_COLUMNS).map(([key, [heading]], index) => sortHeading(address, key, heading, index < 2 ? "gauge" : "number"))}
      </tr></thead>
      ${groupBodies(rows, by, most, view)}
    </table>
    ${total > Math.min(most, rows.length) && html`<p>${Math.min(most, rows.length)} of ${total.toLocaleString("en")} shown.${" "}
      ${most < rows.length ? html`<a id="more" href=${linkWith({ rows: String(most * 4) })}>Show more</a>` : "Search to find the others."}</p>`}
    ${peaks.failure && html`<p class="warning">The peaks are missing or old. ${peaks.failure}</p>`}
    ${rows.length > 0 && html`<p class="quiet footnote">A bar is the last sample against the limit, and its tick the peak of the
      period. Peaks and throttling are those of the latest run${peaks_lag ? `, as of ${formatTime(peaks_ms)}` : ""}.</p>`}
  </section>`;
}
