// A view's linked charts. They share the page's period, the cursor and the marks.

import { COLOURS } from "../chart_looks.js";
import { DrawnChart, shapeOf } from "../charts.js";
import { formatDuration } from "../format.js";
import { change, fixedPeriod, linkWith } from "./address.js";
import { markLegend, marksOf } from "./events.js";
import { h, html, useLayoutEffect, useRef } from "./preact.js";
/** @import {Chart, Line, Role} from "../chart_looks.js" */
/** @import {Steps, View} from "./answers.js" */

/** @typedef {Pick<Chart, "title" | "unit" | "lines" | "note">} Panel */

/** The line of a column, in a list that is empty if the column is unknown throughout.
 * @param {Steps} steps @param {string} key @param {string} label @param {Role} role @param {string} [colour]
 * @returns {Line[]} */
export function lineOf(steps, key, label, role, colour) {
  const values = steps.columns[key];
  return values ? [{ label, role, values, colour }] : [];
}

/** What a container and a machine have alike. @param {Steps} steps @returns {Panel[]} */
export function pressureAndTrafficPanels(steps) {
  const { blue, orange, green } = COLOURS;
  /** @param {string} key @param {string} label @param {string} colour */
  const line = (key, label, colour) => lineOf(steps, key, label, "line", colour);
  return [
    { title: "Pressure", unit: "ratio", lines: [...line("cpu_pressure_ratio", "Waiting for CPU", blue),
      ...line("memory_pressure_ratio", "For memory", orange), ...line("io_pressure_ratio", "For I/O", green)] },
    { title: "Disk", unit: "bytes_per_s", lines: [...line("disk_read_bytes_per_s", "Read", blue),
      ...line("disk_write_bytes_per_s", "Written", orange)] },
    { title: "Network", unit: "bytes_per_s", lines: [...line("net_rx_bytes_per_s", "Received", blue),
      ...line("net_tx_bytes_per_s", "Sent", orange)] },
  ];
}

/** New values go into the plot that is there, so a cursor or a drag outlives a refresh. @param {{chart: Chart}} props */
function LiveChart({ chart }) {
  const holder = useRef(/** @type {HTMLElement | null} */ (null));
  const drawn = useRef(/** @type {DrawnChart | null} */ (null));
  useLayoutEffect(() => {
    if (!holder.current) return undefined;
    const had_focus = holder.current.matches(":focus-within");
    const made = new DrawnChart(holder.current, chart, (from_ms, to_ms) => change(fixedPeriod(from_ms, to_ms)));
    if (had_focus) made.frame.focus();
    drawn.current = made;
    return () => made.destroy();
  }, [shapeOf(chart)]);
  useLayoutEffect(() => drawn.current?.update(chart), [chart]);
  return html`<figure class="chart panel" ref=${holder} />`;
}

/** @param {View & {charts: Steps}} view @param {Panel[]} panels */
export function chartGrid({ recorders: { from_ms, to_ms }, events, charts: { times_ms, step_ms } }, panels) {
  if (times_ms.length === 0) return html`<section><p class="quiet">There is no sample in this period.</p></section>`;
  const marks = marksOf(events);
  const unknown = panels.filter((panel) => panel.lines.length === 0).map((panel) => panel.title);
  const [first_ms, last_ms] = [times_ms[0], times_ms[times_ms.length - 1]];
  const margin_ms = Math.max(5000, 2 * step_ms, (last_ms - first_ms) / 10);
  const is_sliver = last_ms - first_ms + 2 * margin_ms < (to_ms - from_ms) / 5;
  return html`<div id="charts" class="stack">
    <ul class="legend">
      ${markLegend(events)}
      <li key="step" class="quiet">Steps of ${formatDuration(step_ms)}. Drag across a chart to zoom.</li>
      ${is_sliver && html`<li key="fit"><a id="fit" href=${linkWith(fixedPeriod(first_ms - margin_ms, last_ms + margin_ms))}>Zoom to its samples</a></li>`}
    </ul>
    <div class="charts">${panels.filter((panel) => panel.lines.length > 0).map((panel) =>
      h(LiveChart, { key: panel.title, chart: { ...panel, times_ms, marks, period_ms: [from_ms, to_ms] } }))}</div>
    ${unknown.length > 0 && html`<p class="quiet footnote">Not known in this period: ${unknown.join(", ")}.</p>`}
  </div>`;
}
