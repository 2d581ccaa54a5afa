// Adds charts, sorting and search to a report that reads without them.

import { DrawnChart } from "./charts.js";
import { make } from "./elements.js";
import { restoreTheme, switchTheme } from "./theme.js";
/** @import {Line} from "./chart_looks.js" */

/**
 * @typedef {{title: string, unit: "mib" | "cores", from_ms: number, step_ms: number,
 *            steps: number, lines: Line[]}} StoredChart  A line with one value has it at all steps.
 * @typedef {{text: string, charts: StoredChart[]}} Detail
 */

const PAGE_ROWS = 25;
const PLOT_PREFIX = "#plot=";

/** The JSON that an element carries, or an empty list. @param {Element} element */
function dataOf(element) {
  return JSON.parse(element.querySelector(":scope > script")?.textContent ?? "[]");
}

/** @param {Element} grid @param {StoredChart[]} charts */
function drawStoredCharts(grid, charts) {
  // All holders come first, since each one's width depends on how many there are.
  const holders = charts.map(() => grid.appendChild(make("figure", { className: "chart" })));
  return charts.map(({ title, unit, from_ms, step_ms, steps, lines }, index) => {
    const times_ms = Array.from({ length: steps }, (_, step) => from_ms + (step + 1) * step_ms);
    const scale = unit === "mib" ? 2 ** 20 : 1;
    return new DrawnChart(holders[index], {
      title, times_ms,
      unit: unit === "mib" ? "bytes" : "cores",
      lines: lines.map((line) => ({ ...line, values: times_ms.map((_, step) => {
        const value = line.values[line.values.length === 1 ? 0 : step];
        return value === null ? null : value * scale;
      }) })),
    });
  });
}

/** One panel plots the row that the address names, so thousands of rows cost two charts.
 * @param {Element} listing @param {HTMLTableRowElement[]} rows @param {Detail[]} details */
function addDetails(listing, rows, details) {
  const panel = make("div", { className: "detail", tabIndex: -1 });
  const heading = make("h3");
  const text = make("p", { className: "quiet" });
  const grid = make("div", { className: "charts" });
  panel.append(heading, text, grid);
  listing.prepend(panel);
  /** @type {DrawnChart[]} */
  let drawn = [];
  const choose = () => {
    const named = rows.findIndex((row) => row.querySelector("a")?.hash === location.hash);
    if (named < 0 && drawn.length > 0) return;
    const index = Math.max(0, named);
    rows.forEach((row, each) => row.classList.toggle("chosen", each === index));
    heading.textContent = rows[index].cells[0].textContent;
    text.textContent = details[index].text;
    drawn.forEach((chart) => chart.destroy());
    grid.replaceChildren();
    drawn = drawStoredCharts(grid, details[index].charts);
    if (named >= 0) panel.focus();
  };
  addEventListener("hashchange", choose);
  // A second click on the same name changes no address.
  addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.hash.startsWith(PLOT_PREFIX) &&
        target.hash === location.hash) choose();
  });
  choose();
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

/** @param {HTMLTableCellElement[]} headers @param {HTMLTableRowElement[]} rows @param {() => void} show */
function addSorting(headers, rows, show) {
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
}

/** @param {Element} listing @param {HTMLTableElement} table */
function enhanceListing(listing, table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = [...table.rows[0].cells];
  const labels = headers.map((header) => header.textContent ?? "");
  const search = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find rows" });
  const count = make("span", { className: "quiet" });
  const all = make("button", { textContent: "Show all" });
  let most = PAGE_ROWS;
  const show = (is_for_paper = false) => {
    const words = search.value.toLowerCase().split(" ");
    const found = rows.filter((row) => words.every((word) => [...row.cells].some((cell) =>
      !cell.classList.contains("number") && cell.textContent?.toLowerCase().includes(word))));
    body.replaceChildren(...(is_for_paper ? found : found.slice(0, most)));
    // On a narrow screen a row becomes a card, in which each cell carries its heading.
    for (const row of body.rows) labels.forEach((label, index) => { row.cells[index].dataset.label = label; });
    count.textContent = `${body.rows.length} of ${rows.length} rows`;
    all.hidden = found.length <= most;
  };
  show();
  search.oninput = () => show();
  all.onclick = () => {
    most = Infinity;
    show();
    search.focus();
  };
  addEventListener("beforeprint", () => show(true));
  addEventListener("afterprint", () => show());
  if (rows.length > PAGE_ROWS) {
    const controls = make("div", { className: "controls" });
    controls.append(search, count, all);
    table.parentElement?.before(controls);
  }
  table.classList.toggle("cards", headers.length > 3);
  /** @type {Detail[]} */
  const details = dataOf(listing);
  if (details.length > 0) addDetails(listing, [...rows], details);
  addSorting(headers, rows, show);
}

restoreTheme();
document.querySelector("header")?.append(
  make("button", { className: "theme", textContent: "◐", ariaLabel: "Switch theme", onclick: switchTheme }));
for (const cell of document.querySelectorAll("td[data-plot]")) {
  const href = PLOT_PREFIX + encodeURIComponent(cell.getAttribute("data-plot") ?? "");
  cell.replaceChildren(make("a", { href, textContent: cell.textContent, title: "Plot it" }));
}
for (const grid of document.querySelectorAll(".charts")) drawStoredCharts(grid, dataOf(grid));
for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector("table");
  if (table) enhanceListing(listing, table);
}
// The listings above the plot have only now been cut to their first rows.
if (location.hash.startsWith(PLOT_PREFIX)) document.querySelector(".detail")?.scrollIntoView();
