// Adds charts, sorting and search to a report that reads without them. Names reach the page only
// through textContent.

/**
 * @typedef {"use" | "peak" | "allocation" | "ceiling" | "machine" | "advice"} Role
 * @typedef {{label: string, role: Role, values: (number | null)[]}} Line  One value holds for all.
 * @typedef {{title: string, unit: "mib" | "cores", from_ms: number, step_ms: number,
 *            steps: number, lines: Line[]}} Chart
 * @typedef {{text: string, charts: Chart[]}} Detail
 */

const PAGE_ROWS = 25;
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

/** The JSON that an element carries, or an empty list. @param {Element} element */
function dataOf(element) {
  return JSON.parse(element.querySelector(":scope > script")?.textContent ?? "[]");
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

/** One panel plots the chosen row, so thousands of rows cost two charts.
 * @param {Element} listing @param {HTMLTableRowElement[]} rows @param {Detail[]} details */
function addDetails(listing, rows, details) {
  const panel = make("div", { className: "detail" });
  const heading = make("h3");
  const text = make("p", { className: "quiet" });
  const grid = make("div", { className: "charts" });
  panel.append(heading, text, grid);
  listing.prepend(panel);
  /** @type {(() => void)[]} */
  let drawn = [];
  let chosen = rows[0];
  /** @param {number} index */
  const choose = (index) => {
    chosen.classList.remove("chosen");
    chosen = rows[index];
    chosen.classList.add("chosen");
    heading.textContent = chosen.cells[0].textContent;
    text.textContent = details[index].text;
    drawn.forEach((takeDown) => takeDown());
    drawn = drawCharts(grid, details[index].charts);
  };
  rows.forEach((row, index) => {
    const button = make("button", { textContent: row.cells[0].textContent, title: "Plot it" });
    button.addEventListener("click", () => {
      choose(index);
      panel.scrollIntoView({ block: "nearest" });
    });
    row.cells[0].replaceChildren(button);
  });
  choose(0);
}

/** Unknown numbers come last in both directions.
 * @param {HTMLTableRowElement[]} rows @param {HTMLTableCellElement} header @param {number} sign */
function sortRows(rows, header, sign) {
  const collator = new Intl.Collator(undefined, { numeric: true });
  const numeric = header.classList.contains("number");
  rows.sort((first, second) => {
    const [a, b] = [first.cells[header.cellIndex], second.cells[header.cellIndex]];
    if (!numeric) return sign * collator.compare(a.textContent ?? "", b.textContent ?? "");
    if (!a.dataset.n || !b.dataset.n) return Number(!a.dataset.n) - Number(!b.dataset.n);
    return sign * (Number(a.dataset.n) - Number(b.dataset.n));
  });
}

/** @param {Element} listing @param {HTMLTableElement} table */
function enhanceListing(listing, table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const search = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find rows" });
  const count = make("span", { className: "quiet" });
  const all = make("button", { textContent: "Show all" });
  let most = PAGE_ROWS;
  const show = () => {
    const wanted = search.value.toLowerCase();
    const found = rows.filter((row) => [...row.cells].some((cell) =>
      !cell.classList.contains("number") && cell.textContent?.toLowerCase().includes(wanted)));
    body.replaceChildren(...found.slice(0, most));
    count.textContent = `${body.rows.length} of ${found.length} rows`;
    all.hidden = found.length <= most;
  };
  show();
  search.oninput = show;
  all.addEventListener("click", () => {
    most = Infinity;
    show();
  });
  if (rows.length > PAGE_ROWS) {
    listing.appendChild(make("div", { className: "controls" })).append(search, count, all);
  }
  const headers = [...table.rows[0].cells];
  for (const header of headers) {
    const button = make("button", { textContent: header.textContent, title: "Sort" });
    button.addEventListener("click", () => {
      const descending = header.ariaSort === null
        ? header.classList.contains("number") : header.ariaSort === "ascending";
      headers.forEach((each) => { each.ariaSort = null; });
      header.ariaSort = descending ? "descending" : "ascending";
      sortRows(rows, header, descending ? -1 : 1);
      show();
    });
    header.replaceChildren(button);
  }
  /** @type {Detail[]} */
  const details = dataOf(listing);
  if (details.length > 0) addDetails(listing, [...rows], details);
}

const grids = [...document.querySelectorAll(".charts")];
for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector("table");
  if (table) enhanceListing(listing, table);
}
for (const grid of grids) drawCharts(grid, dataOf(grid));
