// What the report and the live page share. Each page's own script follows this in one module.
// Names reach a page only through textContent.

/**
 * @typedef {"use" | "peak" | "allocation" | "ceiling" | "machine" | "advice"} Role
 * @typedef {{label: string, role: Role, values: (number | null)[]}} Line  One value holds for all.
 * @typedef {{title: string, unit: "mib" | "cores", from_ms: number, step_ms: number,
 *            steps: number, lines: Line[]}} Chart
 */

const CHART_HEIGHT_PX = 230;

/** Dashes as well as colours, so that the lines differ on paper too.
 * @type {Record<Role, import("uplot").Series>} */
const LOOKS = {
  use: { stroke: "#0072b2", fill: "#0072b230", width: 1.5 },
  peak: { stroke: "#7fb8dc", width: 1 },
  allocation: { stroke: "#e69f00", width: 2 },
  ceiling: { stroke: "#b3261e", width: 2, dash: [8, 4] },
  machine: { stroke: "#5b6675", width: 1 },
  advice: { stroke: "#009e73", width: 2, dash: [3, 3] },
};

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

/** @param {number | null} value @param {Chart["unit"]} unit */
function formatAmount(value, unit) {
  if (value === null) return "–";
  if (unit === "cores" || value === 0) return String(Number(value.toPrecision(3)));
  const power = Math.min(2, Math.max(0, Math.floor(Math.log2(value) / 10)));
  return Number((value / 1024 ** power).toPrecision(4)) + ["Mi", "Gi", "Ti"][power];
}

/** @param {HTMLElement} holder @param {Chart} chart @returns {() => void} Takes it down. */
function drawChart(holder, chart) {
  const times = Array.from({ length: chart.steps }, (_, step) =>
    (chart.from_ms + (step + 1) * chart.step_ms) / 1000);
  const columns = chart.lines.map(({ values }) =>
    values.length === 1 ? times.map(() => values[0]) : values);
  const size = () => ({ width: holder.clientWidth, height: CHART_HEIGHT_PX });
  const plot = new uPlot({
    ...size(),
    title: chart.title,
    // 8/1 means different days to different readers.
    fmtDate: (pattern) => uPlot.fmtDate(pattern.replace(/{M}\/{D}(\/{YY})?/, "{MMM} {D}")),
    scales: { y: { range: (_plot, _min, max) => [0, max > 0 ? max * 1.08 : 1] } },
    axes: [{ space: 70 }, {
      size: 62,
      incrs: chart.unit === "mib" ? Array.from({ length: 44 }, (_, n) => 2 ** (n - 8)) : undefined,
      values: (_plot, ticks) => ticks.map((tick) => formatAmount(tick, chart.unit)),
    }],
    series: [{ label: "Time", value: "{YYYY}-{MM}-{DD} {HH}:{mm}" }, ...chart.lines.map((line) => ({
      ...LOOKS[line.role],
      label: line.label,
      points: { show: chart.steps < 3 },
      value: (/** @type {unknown} */ _plot, /** @type {number | null} */ value) =>
        formatAmount(value, chart.unit),
    }))],
  }, [times, ...columns], holder);
  const observer = new ResizeObserver(() => plot.setSize(size()));
  observer.observe(holder);
  return () => {
    observer.disconnect();
    plot.destroy();
    holder.remove();
  };
}

/** @param {Element} grid @param {Chart[]} charts */
function drawCharts(grid, charts) {
  // All holders come first, since each one's width depends on how many there are.
  const holders = charts.map(() => grid.appendChild(make("div")));
  return charts.map((chart, index) => drawChart(holders[index], chart));
}
