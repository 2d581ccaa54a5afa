// The first view: what needs attention, then the nodes, then the containers.

import { counted, formatTime } from "../format.js";
import { linkTo, linkWith } from "./address.js";
import { Attention, missingItems } from "./attention.js";
import { usageBar } from "./bars.js";
import { Containers } from "./containers.js";
import { h, html } from "./preact.js";
/** @import {Address} from "./address.js" */
/** @import {NodeRow, Overview} from "./answers.js" */

const FIRST_NODES = 12;

/** @param {NodeRow} node */
export function nodeBars(node) {
  /** @type {[string, Parameters<typeof usageBar>[0]][]} */
  const bars = [
    ["Memory", { used: node.memory_bytes, limit: node.total_memory_bytes, unit: "bytes" }],
    ["CPU cores", { used: node.cpu_cores, limit: node.total_cpu_cores, unit: "cores" }],
    ["Memory allocated", { used: node.allocated_memory_bytes, limit: node.allocatable_memory_bytes, unit: "bytes", is_calm: true }],
    ["Vcores allocated", { used: node.allocated_vcores, limit: node.total_vcores, unit: "cores", is_calm: true }],
  ];
  return bars.map(([label, bar]) => ({ label, bar: usageBar(bar) }));
}

/** @param {NodeRow} node */
function nodeRow(node) {
  const is_sampled = node.state === "sampled";
  return html`<tr key=${node.node} class=${is_sampled ? "" : "unknown"}>
    <td class="name"><a href=${linkTo({ node: node.node })}>${node.node}</a>${" "}
      ${is_sampled ? html`<small>${node.running} running</small>`
        : html`<span class="chip warning">last sample at ${formatTime(node.last_sample_ms)}</span>`}</td>
    ${nodeBars(node).map(({ label, bar }) => html`<td data-label=${label}>${bar}</td>`)}
  </tr>`;
}

/** @param {Address} address @param {NodeRow[]} nodes */
function nodeSection(address, nodes) {
  if (nodes.length === 0) return null;
  const shown = nodes.slice(0, Number(address.rows) || FIRST_NODES);
  return html`<section id="nodes" key="nodes">
    <h2>Nodes <small>${nodes.length}</small></h2>
    <table class="cards bars">
      <thead><tr><th scope="col">Name</th>${nodeBars(nodes[0]).map(({ label }) => html`<th scope="col" class="gauge">${label}</th>`)}</tr></thead>
      <tbody>${shown.map(nodeRow)}</tbody>
    </table>
    ${shown.length < nodes.length && html`<p><a href=${linkWith({ rows: String(Math.max(60, nodes.length)) })}>
      Show all ${counted(nodes.length, "node")}</a></p>`}
  </section>`;
}

/** @param {{address: Address, view: Overview}} props */
export function OverviewPage(props) {
  const { address, view } = props;
  // What was searched for comes first, with only those warnings that could hide a part of it.
  const missing = address.find ? missingItems(view.recorders, (name) => view.nodes.some(({ node }) => node === name)) : [];
  return html`<h1 class="unseen">Overview</h1>
    ${!address.find && h(Attention, props)}
    ${missing.length > 0 && html`<ul class="findings">${missing}</ul>`}
    ${nodeSection(address, view.nodes)}
    ${h(Containers, props)}`;
}
