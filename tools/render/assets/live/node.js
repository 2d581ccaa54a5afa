// A node: who held its memory and CPU over time.

import { COLOURS } from "../chart_looks.js";
import { linkTo, periodQuery, workloadView } from "./address.js";
import { missingItems } from "./attention.js";
import { chartGrid, lineOf, pressureAndTrafficPanels } from "./chart_grid.js";
import { Containers, DEFAULT_GROUP } from "./containers.js";
import { eventSection } from "./events.js";
import { nodeBars } from "./overview.js";
import { isOpen } from "./period.js";
import { h, html, useRef } from "./preact.js";
import { useAnswer } from "./server.js";
import { waitingNote } from "./status.js";
/** @import {Line} from "../chart_looks.js" */
/** @import {Address} from "./address.js" */
/** @import {Holder, NodeHistory, Overview, Steps} from "./answers.js" */

const { blue, orange, green, purple, teal, pink, olive, brown } = COLOURS;
const HOLDER_COLOURS = [blue, orange, green, purple, teal, pink, olive, brown];

/** A workload keeps its colour from one refresh to the next, and in both charts where that is free.
 * @param {Holder[]} holders @param {Map<string, string>} own This chart's colours so far.
 * @param {Map<string, string>} other @param {string} node @returns {Line[]} */
function holderLayers(holders, own, other, node) {
  const titles = holders.filter((holder) => holder.workload).map((holder) => holder.title);
  for (const title of own.keys()) if (!titles.includes(title)) own.delete(title);
  const isFree = (/** @type {string | undefined} */ colour) => colour && ![...own.values()].includes(colour);
  for (const title of titles) if (!own.has(title) && isFree(other.get(title))) own.set(title, other.get(title) ?? "");
  for (const title of titles) if (!own.has(title)) own.set(title, HOLDER_COLOURS.find(isFree) ?? COLOURS.grey);
  return holders.map((holder) => (holder.workload
    ? { label: holder.title, role: "layer", values: holder.values, colour: own.get(holder.title), href: linkTo({ ...workloadView(holder), node }) }
    : { label: "Other containers", role: "layer", values: holder.values }));
}

/** On a mostly idle machine the capacity would flatten all else, so then only the legend has it.
 * @param {Steps} steps @param {string} use_key @param {string} capacity_key @returns {Line[]} */
function machineLines(steps, use_key, capacity_key) {
  const highest = (/** @type {string} */ key) => Math.max(0, ...(steps.columns[key] ?? []).map(Number));
  const is_off_scale = highest(use_key) < highest(capacity_key) / 3;
  return [...lineOf(steps, use_key, "Whole machine", "machine"),
    ...lineOf(steps, capacity_key, "Capacity", "ceiling").map((line) => ({ ...line, is_off_scale }))];
}

/** @param {{address: Address, view: NodeHistory}} props */
export function NodePage({ address, view }) {
  const { node } = address;
  const steps = view.charts;
  const asked = useAnswer({ route: "page/overview", query: { ...periodQuery(address), node, by: address.group || DEFAULT_GROUP },
    subject: node, core_share: 0.005, repeats: (answer) => isOpen(address, answer.recorders) });
  /** @type {Overview | undefined} */
  const overview = asked.answer;
  const row = overview?.nodes.find((each) => each.node === node);
  const [memory, cpu] = useRef([new Map(), new Map()]).current;
  const missing = missingItems(view.recorders, (name) => name === node);
  return html`<header class="title"><nav><a href=${linkTo({})}>Overview</a> › Node</nav><h1>${node}</h1></header>
    ${missing.length > 0 && html`<ul class="findings">${missing}</ul>`}
    ${row?.state === "sampled" && row.memory_bytes !== null && html`<dl class="figures tiles gauges">${nodeBars(row).map(({ label, bar }) =>
      html`<div class="panel"><dt>${label}</dt><dd>${bar}</dd></div>`)}</dl>`}
    ${chartGrid(view, [
      { title: "Who held its memory", unit: "bytes", lines: [...holderLayers(view.memory_holders, memory, cpu, node),
        ...machineLines(steps, "memory_bytes", "total_memory_bytes")] },
      { title: "Who used its CPU cores", unit: "cores", lines: [...holderLayers(view.cpu_holders, cpu, memory, node),
        ...machineLines(steps, "cpu_cores", "total_cpu_cores")] },
      ...pressureAndTrafficPanels(steps),
    ])}
    ${eventSection(address, view, "Kills, failures, resizes and gaps")}
    ${waitingNote(asked)}
    ${overview && h(Containers, { address, view: overview })}`;
}
