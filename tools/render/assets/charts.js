// A chart with its title and legend, for the report and the live page. The legend gives the values
// at the cursor, or else the last ones.

import { axesOf, colourOf, drawMarks, drawShortStretches, seriesOf, topOf } from "./chart_looks.js";
import { make, setText } from "./elements.js";
import { formatAmount, formatTime } from "./format.js";
/** @import {Chart, Line} from "./chart_looks.js" */

/** @typedef {(from_ms: number, to_ms: number) => void} Zoom */

const CHART_HEIGHT_PX = 190;
const SHORTEST_DRAG_PX = 8;

/** @param {Chart} chart @returns {import("uplot").AlignedData} */
function stackedData({ times_ms, lines }) {
  const sums = times_ms.map(() => 0);
  return [times_ms.map((time_ms) => time_ms / 1000), ...lines.map(({ role, values }) =>
    (role === "layer" ? values.map((value, index) => (value === null ? null : (sums[index] += value))) : values))];
}

/** Each layer is filled down to the one before it. @param {Line[]} lines @returns {import("uplot").Band[]} */
function bandsOf(lines) {
  const layers = lines.flatMap((line, index) => (line.role === "layer" ? [index + 1] : []));
  return layers.slice(1).map((layer, index) => ({ series: [layer, layers[index]] }));
}

/** @param {Chart} chart @returns {[number, number]} In seconds. */
function timeRangeOf({ period_ms, times_ms }) {
  const [from_ms, to_ms] = period_ms ?? [times_ms[0] ?? 0, times_ms.at(-1) ?? 0];
  const margin_s = from_ms === to_ms ? 60 : 0;
  return [from_ms / 1000 - margin_s, to_ms / 1000 + margin_s];
}

/** A plot can take new values for as long as this stays the same. @param {Chart} chart */
export const shapeOf = (chart) =>
  JSON.stringify(chart.lines.map((line) => [line.label, line.role, line.colour, line.is_off_scale]));

export class DrawnChart {
  /** Without `zoom`, dragging zooms this chart alone.
   * @param {HTMLElement} holder @param {Chart} chart @param {Zoom} [zoom] */
  constructor(holder, chart, zoom) {
    this.holder = holder;
    this.chart = chart;
    this.zoom = zoom;
    this.heading = make("h3");
    this.moment = make("span", { className: "quiet moment" });
    this.tip = make("div", { className: "tip", hidden: true });
    this.entries = chart.lines.map((line) => ({ label: make(line.href ? "a" : "span"), value: make("b") }));
    const header = make("header");
    header.append(this.heading, this.moment);
    const frame = make("div", { className: "plot", tabIndex: 0, role: "img" });
    holder.replaceChildren(header, frame, this.makeLegend());
    this.frame = frame;
    this.plot = new uPlot(this.options(), stackedData(chart), frame);
    this.plot.over.append(this.tip);
    this.listen();
    this.observer = new ResizeObserver(() => {
      if (frame.clientWidth !== this.plot.width) this.plot.setSize(this.size());
    });
    this.observer.observe(frame);
    this.describe(this.plot);
  }

  /** @param {Chart} chart Of the same shape. */
  update(chart) {
    this.chart = chart;
    this.plot.setData(stackedData(chart));
  }

  destroy() {
    this.observer.disconnect();
    this.plot.destroy();
  }

  size() {
    return { width: this.frame.clientWidth, height: CHART_HEIGHT_PX };
  }

  makeLegend() {
    const legend = make("ul", { className: "legend" });
    this.chart.lines.forEach((line, index) => {
      const swatch = make("i", { className: line.role });
      swatch.style.color = colourOf(line);
      legend.appendChild(make("li")).append(swatch, this.entries[index].label, this.entries[index].value);
    });
    return legend;
  }

  /** @returns {import("uplot").Options} */
  options() {
    const { unit, lines } = this.chart;
    return {
      ...this.size(),
      padding: [10, 22, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: true, setScale: !this.zoom, dist: SHORTEST_DRAG_PX },
        // Only the cursor is shared: a drag changes the period of the whole page.
        sync: { key: "page", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
      },
      scales: {
        x: { range: (_plot, min, max) => (this.zoom || !(min < max) ? timeRangeOf(this.chart) : [min, max]) },
        y: { range: (_plot, _min, max) => [0, topOf(unit, max)] },
      },
      axes: axesOf(unit),
      series: [{}, ...lines.map(seriesOf)],
      bands: bandsOf(lines),
      hooks: {
        draw: [(plot) => {
          drawMarks(plot, this.chart.marks ?? []);
          drawShortStretches(plot, this.chart.lines);
          this.describe(plot);
        }],
        setCursor: [(plot) => this.describe(plot)],
        setSelect: [({ select }) => this.zoomTo(select.left, select.left + select.width)],
      },
    };
  }

  /** @param {number} from_px @param {number} to_px */
  zoomTo(from_px, to_px) {
    if (!this.zoom || to_px - from_px < SHORTEST_DRAG_PX) return;
    this.plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.zoom(this.plot.posToVal(from_px, "x") * 1000, this.plot.posToVal(to_px, "x") * 1000);
  }

  /** uPlot knows only the mouse, so this adds dragging by touch, and the keys. */
  listen() {
    const { plot } = this;
    let touched_px = 0;
    plot.over.addEventListener("pointerdown", (event) => { touched_px = event.offsetX; });
    plot.over.addEventListener("pointerup", ({ pointerType, offsetX }) => {
      if (pointerType !== "touch" || Math.abs(offsetX - touched_px) < 3 * SHORTEST_DRAG_PX) return;
      this.zoomTo(Math.min(touched_px, offsetX), Math.max(touched_px, offsetX));
    });
    this.frame.addEventListener("blur", () => plot.setCursor({ left: -10, top: -10 }));
    this.frame.addEventListener("keydown", (event) => {
      const width_px = plot.over.clientWidth;
      const { left = -1 } = plot.cursor;
      const at_px = left < 0 ? width_px : left;
      const move_px = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (event.altKey || event.metaKey || (!move_px && event.key !== "Enter")) return;
      event.preventDefault();
      if (!move_px) {
        this.zoomTo(Math.max(0, at_px - width_px / 8), Math.min(width_px, at_px + width_px / 8));
        return;
      }
      const next_px = at_px + (move_px * width_px) / (event.shiftKey ? 10 : 100);
      const next_s = plot.posToVal(Math.max(0, Math.min(width_px, next_px)), "x");
      for (const each of uPlot.sync("page").plots) each.setCursor({ left: each.valToPos(next_s, "x"), top: 1 });
    });
  }

  /** The point that the cursor is at, if there is one near it. @param {import("uplot")} plot */
  indexAtCursor(plot) {
    const { times_ms } = this.chart;
    const { left = -1 } = plot.cursor;
    if (left < 0) return times_ms.length - 1;
    const index = plot.posToIdx(left);
    const away_px = plot.valToPos(times_ms[index] / 1000, "x") - left;
    const is_outside = away_px > 0 ? index === 0 : index === times_ms.length - 1;
    return is_outside && Math.abs(away_px) > 2 * SHORTEST_DRAG_PX ? -1 : index;
  }

  /** @param {import("uplot")} plot */
  describe(plot) {
    const { title, note, unit, times_ms, lines, marks = [] } = this.chart;
    const index = this.indexAtCursor(plot);
    setText(this.heading, note ? `${title}, ${note}` : title);
    setText(this.moment, times_ms[index] === undefined ? "no sample" : `at ${formatTime(times_ms[index])}`);
    this.frame.ariaLabel = `Chart of ${title}. The arrow keys move its cursor${this.zoom ? ", and Enter zooms in" : ""}.`;
    lines.forEach((line, place) => {
      const { label, value } = this.entries[place];
      setText(label, line.label);
      setText(value, formatAmount(line.values[index], unit));
      if (line.href) label.setAttribute("href", line.href);
    });
    const { left = -1 } = plot.cursor;
    const pxOf = (/** @type {number} */ unix_ms) => plot.valToPos(unix_ms / 1000, "x");
    const near = marks.filter((mark) =>
      left >= Math.max(0, pxOf(mark.unix_ms - mark.duration_ms) - 5) && left <= pxOf(mark.unix_ms) + 5);
    const is_pointed_at = this.frame.matches(":hover, :focus");
    this.tip.hidden = near.length === 0 || !is_pointed_at;
    setText(this.tip, near.slice(-3).map((mark) => `${formatTime(mark.unix_ms)}  ${mark.text}`).join("\n"));
  }
}
