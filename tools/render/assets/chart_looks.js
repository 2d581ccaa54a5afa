// How charts look. A canvas does not follow the theme, nor a browser that darkens pages, so every
// colour here reads on white and on near-black alike.

import { formatAmount, formatDateTime } from "./format.js";
/** @import {Figure, Unit} from "./format.js" */

/**
 * @typedef {"use" | "peak" | "allocation" | "ceiling" | "machine" | "advice" | "layer" | "line"} Role
 *   Layers are stacked. A layer or a line has a colour of its own.
 * @typedef {{label: string, role: Role, values: Figure[], colour?: string, href?: string,
 *            is_off_scale?: boolean}} Line
 * @typedef {{unix_ms: number, duration_ms: number, colour: string, text: string}} Mark
 * @typedef {{title: string, unit: Unit, times_ms: number[], lines: Line[], note?: string,
 *            period_ms?: [number, number], marks?: Mark[]}} Chart
 */

export const COLOURS = {
  blue: "#3987e5", orange: "#e07b1f", green: "#2fa36b", purple: "#a06be0", teal: "#1fa8b8",
  pink: "#dd5fa4", olive: "#a39a1e", brown: "#b07a5a", grey: "#8892a0", red: "#e5484d",
};
// More lines of one kind would hide the data, so then only their flags are drawn.
const MOST_MARK_LINES = 15;
const AXIS_COLOUR = "#757f8e";
const GRID = { stroke: "#8892a02e", width: 1 };

/** Dashes as well as colours, so that the lines differ on paper too.
 * @type {Record<Role, {colour: string, width: number, dash?: number[], opacity?: string}>} */
const LOOKS = {
  use: { colour: COLOURS.blue, width: 1.5, opacity: "30" },
  peak: { colour: "#62a8d8", width: 1 },
  allocation: { colour: COLOURS.orange, width: 1.5, dash: [2, 3] },
  ceiling: { colour: COLOURS.red, width: 1.5, dash: [8, 4] },
  machine: { colour: AXIS_COLOUR, width: 1.5 },
  advice: { colour: COLOURS.green, width: 2, dash: [3, 3] },
  layer: { colour: COLOURS.grey, width: 1, opacity: "70" },
  line: { colour: COLOURS.grey, width: 1.5 },
};

/** @param {Line} line */
export const colourOf = (line) => line.colour ?? LOOKS[line.role].colour;

/** @param {Line} line @returns {import("uplot").Series} */
export function seriesOf(line) {
  const { width, dash, opacity } = LOOKS[line.role];
  return {
    stroke: colourOf(line), width, dash, points: { show: false }, auto: !line.is_off_scale,
    fill: opacity && colourOf(line) + opacity,
    // A limit changes at once, and a sample tells of the time before it.
    paths: dash && uPlot.paths.stepped?.({ align: -1 }),
  };
}

/** @param {number} unix_s @param {number} step_s */
function tickLabel(unix_s, step_s) {
  const [day, time] = formatDateTime(unix_s * 1000).split(" ");
  if (step_s >= 28 * 86400) return day.slice(0, 7);
  // 8/1 means different days to different readers.
  if (time === "00:00:00" && step_s >= 60)
    return new Date(unix_s * 1000).toLocaleDateString("en", { month: "short", day: "numeric" });
  return step_s < 60 ? time : time.slice(0, 5);
}

/** @param {Unit} unit @returns {import("uplot").Axis[]} */
export function axesOf(unit) {
  const look = { stroke: AXIS_COLOUR, font: "11px system-ui, sans-serif", grid: GRID, ticks: { show: false } };
  const steps = {
    ratio: [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1],
    cores: undefined,
    bytes: Array.from({ length: 56 }, (_, power) => 2 ** power),
  };
  return [{
    ...look, size: 26, space: 76,
    values: (_plot, ticks, _axis, _space, step_s) =>
      ticks.map((tick) => (Number.isInteger(tick) ? tickLabel(tick, step_s) : "")),
  }, {
    ...look, size: 62, incrs: steps[unit === "bytes_per_s" ? "bytes" : unit],
    values: (_plot, ticks) => ticks.map((tick) => formatAmount(tick, unit)),
  }];
}

/** The top of the axis, which does not blow noise up. @param {Unit} unit @param {Figure} highest */
export function topOf(unit, highest) {
  return Math.max((highest ?? 0) * 1.1, { ratio: 0.05, cores: 0.01, bytes: 4096, bytes_per_s: 1024 }[unit]);
}

/** A stretch that is too short to see as a line gets a dot, or for a limit a dash.
 * @param {import("uplot")} plot @param {Line[]} lines */
export function drawShortStretches(plot, lines) {
  const { ctx, data } = plot;
  const px = devicePixelRatio;
  const xOf = (/** @type {number} */ index) => plot.valToPos(data[0][index], "x", true);
  lines.forEach((line, place) => {
    const values = data[place + 1];
    ctx.fillStyle = colourOf(line);
    for (let first = 0, last = 0; last < values.length; ++last) {
      const value = values[last];
      if (typeof value !== "number") first = last + 1;
      if (typeof value !== "number" || typeof values[last + 1] === "number") continue;
      if (xOf(last) - xOf(first) > 5 * px) continue;
      const y = plot.valToPos(value, "y", true);
      ctx.beginPath();
      if (LOOKS[line.role].dash) ctx.rect(xOf(last) - 9 * px, y - px, 18 * px, 2 * px);
      else ctx.arc(xOf(last), y, 3 * px, 0, 2 * Math.PI);
      ctx.fill();
    }
  });
}

/** An event is a line with a flag, and a gap a shaded band. @param {import("uplot")} plot @param {Mark[]} marks */
export function drawMarks(plot, marks) {
  if (marks.length === 0) return;
  const { ctx, bbox } = plot;
  const px = devicePixelRatio;
  const kinds = Map.groupBy(marks, (mark) => mark.colour);
  for (const mark of marks) {
    const x = Math.round(plot.valToPos(mark.unix_ms / 1000, "x", true));
    if (x < bbox.left || x > bbox.left + bbox.width + 1) continue;
    if (mark.duration_ms > 0) {
      const from = Math.max(bbox.left, plot.valToPos((mark.unix_ms - mark.duration_ms) / 1000, "x", true));
      ctx.fillStyle = `${mark.colour}40`;
      ctx.fillRect(from, bbox.top, Math.max(px, x - from), bbox.height);
      continue;
    }
    ctx.fillStyle = mark.colour;
    if ((kinds.get(mark.colour)?.length ?? 0) <= MOST_MARK_LINES) ctx.fillRect(x - px / 2, bbox.top, px, bbox.height);
    ctx.fill(new Path2D(`M${x} ${bbox.top}l${-4.5 * px} ${-7 * px}h${9 * px}z`));
  }
}
