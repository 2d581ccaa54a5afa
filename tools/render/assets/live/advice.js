// What `advise` and `compare` say of a workload.

import { formatAmount } from "../format.js";
import { change, workloadQuery } from "./address.js";
import { CopyButton } from "./header.js";
import { aboutTheEnd } from "./period.js";
import { h, html } from "./preact.js";
import { asSentence, useAnswer } from "./server.js";
import { waitingNote } from "./status.js";
/** @import {Address} from "./address.js" */
/** @import {Advised, Workload} from "./answers.js" */

const ADVISED_FIGURES = /** @type {const} */ ([
  ["Memory limit", "memory_limit_bytes", "bytes"], ["Memory request", "memory_request_bytes", "bytes"],
  ["CPU request", "cpu_request_cores", "cores"], ["CPU limit", "cpu_limit_cores", "cores"]]);

/** @param {Workload} view */
function usualChangeFormat({ labels, runs }) {
  if (labels.pod && labels.namespace) return "kubectl";
  return { slurm: "sbatch", systemd: "systemd" }[runs[0].runtime] ?? "docker";
}

/** The labels that tell the shown workload from namesakes, which a link may not know of.
 * @param {Workload} view */
function scopeOf({ labels }) {
  const keys = labels.pod && labels.namespace ? ["cluster", "namespace"] : ["cluster", "namespace", "team"];
  return keys.filter((key) => labels[key]).map((key) => `${key}=${labels[key]}`);
}

/** A rise stands out, since it means a risk today. @param {Advised} advised */
function advisedFigures(advised) {
  return html`${advised.scope && html`<h3>${advised.scope}</h3>`}<dl class="figures">${ADVISED_FIGURES.map(([label, key, unit]) => {
    const [today, next] = [advised[`current_${key}`], advised[key]];
    return next !== null && html`<div><dt>${label}</dt><dd>
      <span class="quiet">${today === null ? "none" : formatAmount(today, unit)} → </span>
      <span class=${today !== null && next > today ? "warning" : ""}>${formatAmount(next, unit)}</span></dd></div>`;
  })}</dl>
  <p class=${advised.backtest_failed ? "warning" : ""}>${asSentence(advised.reason)}</p>`;
}

/** @param {{address: Address, view: Workload}} props */
export function Advice({ address, view }) {
  const { end, drifting, repeats } = aboutTheEnd("until", address, view.recorders);
  const scope = [...workloadQuery(address).scope, ...scopeOf(view)];
  const asked = useAnswer({ route: "page/changes", query: { workload: address.workload, scope, window: "14d", ...end },
    drifting, repeats, core_share: 0.0015 });
  /** @type {{workloads: Advised[], changes: Record<string, string>}} */
  const { workloads = [], changes = {} } = asked.answer ?? {};
  const format = Object.hasOwn(changes, address.change) ? address.change : usualChangeFormat(view);
  const has_numbers = workloads.some((advised) => ADVISED_FIGURES.some(([, key]) => advised[key] !== null));
  return html`<section id="advice">
    <h2>Advice <small>for each replica, from the 14 days up to the period's end</small></h2>
    ${waitingNote(asked)}
    ${workloads.map(advisedFigures)}
    ${asked.answer && workloads.length === 0 && html`<p class="quiet">It has no sample in those days.</p>`}
    ${has_numbers && html`<div class="controls">
        <select id="change" aria-label="Form of the change" value=${format}
            onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => change({ change: event.currentTarget.value })}>
          ${Object.keys(changes).map((name) => html`<option key=${name} value=${name}>${name}</option>`)}</select>
        ${h(CopyButton, { id: "copy-change", label: "Copy the change", text: () => changes[format] })}
      </div>
      <pre>${changes[format]}</pre>`}
  </section>`;
}

/** @param {{address: Address, view: Workload}} props */
export function ReleaseComparison({ address, view }) {
  const { end, drifting, repeats } = aboutTheEnd("until", address, view.recorders);
  const asked = useAnswer({ route: "api/v1/compare", drifting, repeats, core_share: 0.001,
    query: { name: address.workload, filter: [...workloadQuery(address).scope, `workload=${address.workload}`], ...end } });
  /** @type {{text: string, before: {title: string}, after: {title: string}}[]} */
  const comparisons = asked.answer?.workloads ?? [];
  return html`<section id="release">
    <h2>Its last release</h2>
    ${waitingNote(asked)}
    ${comparisons.map(({ before, after, text }) => html`<p class="quiet">${before.title} → ${after.title}</p><p>${text}</p>`)}
  </section>`;
}
