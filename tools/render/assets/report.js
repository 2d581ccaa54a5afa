// Adds charts, sorting and search to a report that reads without them.

/** @typedef {{text: string, charts: Chart[]}} Detail */

const PAGE_ROWS = 25;

/** The JSON that an element carries, or an empty list. @param {Element} element */
function dataOf(element) {
  return JSON.parse(element.querySelector(":scope > script")?.textContent ?? "[]");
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
