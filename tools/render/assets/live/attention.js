// What needs attention: missing nodes and files, alerts and deaths.

import { counted, formatDuration, formatTime } from "../format.js";
import { isoTime, linkTo, linkToEvent, linkWith, periodAround } from "./address.js";
import { aboutTheEnd } from "./period.js";
import { html } from "./preact.js";
import { asSentence, useAnswer } from "./server.js";
import { waitingNote } from "./status.js";
/** @import {Address} from "./address.js" */
/** @import {Alert, Overview, PageEvent, RecordedNode, Recorders, UnreadableFile} from "./answers.js" */

const FEW_FINDINGS = 4;

/** @param {RecordedNode} node @param {Recorders} recorders */
function missingNodeItem({ node, state, last_sample_ms }, { at_ms }) {
  const ago = at_ms - last_sample_ms >= 1000 ? `, ${formatDuration(at_ms - last_sample_ms)} before the others` : "";
  return html`<li key=${node} class="warning">
    <a href=${linkTo({ node, ...periodAround(last_sample_ms) })}>Node ${node}</a>
    ${state === "ahead" ? ` has a clock that is ahead: its last sample is of ${formatTime(last_sample_ms)}.`
      : ` has had no sample since ${formatTime(last_sample_ms)}${ago}.`}
  </li>`;
}

/** @param {UnreadableFile} file */
function unreadableFileItem({ file, reason, changed_ms, nodes }) {
  const names = nodes.map((node) => `${node.node}, last seen at ${formatTime(node.last_sample_ms)},`).join(" and ");
  const opening = nodes.length > 0 ? `Node ${names} is missing: its file ${file}` : `The file ${file}`;
  const changed = changed_ms === null ? "" : `, and last changed at ${formatTime(changed_ms)}`;
  return html`<li key=${file} class="alarm">${opening} cannot be read${changed}.
    <div class="quiet">${asSentence(reason)}</div></li>`;
}

/** @param {Recorders} recorders @param {(node: string) => boolean} concerns */
export function missingItems(recorders, concerns = () => true) {
  return [...recorders.unreadable_files.map(unreadableFileItem),
    ...recorders.missing_nodes.filter((each) => concerns(each.node)).map((node) => missingNodeItem(node, recorders))];
}

/** @param {Alert} alert @param {Address} address @param {Recorders} recorders */
function alertItem({ kind, severity, node, name, workload, container_id, from, to, text }, address, recorders) {
  // The link's period must hold the alert's start.
  const around = periodAround(Date.parse(from));
  const period = Date.parse(from) > recorders.from_ms ? {} : { last: "", from: around.from, to: address.to };
  const view = workload ? { workload, container: name ?? "", node, run: container_id ?? "" } : { node };
  const when = to ? `${formatTime(Date.parse(from))} – ${formatTime(Date.parse(to), Date.parse(from))}`
    : `since ${formatTime(Date.parse(from))}`;
  // The link leads to what that command would say.
  const words = text.replace(/ Run `headroom why .*`\.$/, "");
  return html`<li key=${[kind, node, name, from].join()} class=${severity === "critical" ? "alarm" : "warning"}>
    <a href=${linkTo({ ...view, ...period })}>
      <small>${kind.replaceAll("_", " ").replace("oom", "OOM")}, ${when}</small>${words}</a></li>`;
}

/** @param {PageEvent} death A container's last. @param {Address} address */
function deathItem(death, address) {
  const { node, run, kind, unix_ms, earlier, text } = death;
  return html`<li key=${run?.id ?? node} class=${kind === "oom_kill" ? "alarm" : "warning"}>
    <a href=${linkToEvent(death, address)}>
      <small>${formatTime(unix_ms)} on ${node}${earlier ? `, and ${earlier} earlier` : ""}</small>
      ${text}</a></li>`;
}

/** @param {unknown[]} items @param {Address} address */
function findingList(items, address) {
  const shown = address.events ? items : items.slice(0, FEW_FINDINGS);
  return html`<ul class="findings">${shown}</ul>
    ${items.length > shown.length && html`<p><a href=${linkWith({ events: "all" })}>Show all ${items.length}</a></p>`}`;
}

/** @param {{address: Address, view: Overview}} props */
export function Attention({ address, view }) {
  const { recorders } = view;
  const { end, drifting, repeats } = aboutTheEnd("until", address, recorders);
  const since = address.to && recorders.from_ms < recorders.at_ms ? isoTime(recorders.from_ms) : "";
  const asked = useAnswer({ route: "api/v1/alerts", query: { ...end, since }, drifting, repeats, core_share: 0.004 });
  /** @type {Alert[]} */
  const all = asked.answer?.alerts ?? [];
  // A node that is still stopped has its own line.
  const alerts = all.filter((alert) => alert.kind !== "recorder_stopped" || alert.to).reverse()
    .sort((a, b) => Number(b.severity === "critical") - Number(a.severity === "critical"));
  const missing = missingItems(recorders);
  const checked_ms = Date.parse(asked.answer?.to);
  return html`<div id="attention" class="stack">
    ${missing.length > 0 && html`<section id="missing"><h2>Not recorded</h2>${findingList(missing, address)}</section>`}
    <div class="columns">
      <section id="alerts">
        <h2>${since ? "Alerts in this period" : "Firing alerts"}
          ${recorders.at_ms - checked_ms > 10000 && html` <small>as of ${formatTime(checked_ms)}</small>`}</h2>
        ${waitingNote(asked)}
        ${findingList(alerts.map((alert) => alertItem(alert, address, recorders)), address)}
        ${asked.answer && alerts.length === 0 && html`<p class="calm">${since ? "No alert fired." : "No alert is firing."}</p>`}
      </section>
      <section id="deaths">
        <h2>Deaths in this period</h2>
        ${findingList(view.events.map((death) => deathItem(death, address)), address)}
        ${view.events.length === 0 && html`<p class="calm">Nothing was killed, and nothing failed.</p>`}
        ${view.events_left_out > 0 && html`<p class="quiet">And ${counted(view.events_left_out, "earlier one")}: choose an earlier period.</p>`}
      </section>
    </div>
  </div>`;
}
