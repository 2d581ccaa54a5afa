// The one time control of the page.

import { formatDateTime, formatTime, zoneName } from "../format.js";
import { DEFAULT_LAST, change, fixedPeriod, isoTime, linkWith } from "./address.js";
import { html, useRef } from "./preact.js";
/** @import {Address} from "./address.js" */
/** @import {Recorders} from "./answers.js" */

/** @type {Record<string, string>} */
const LAST_CHOICES = { "5m": "5 minutes", "15m": "15 minutes", "1h": "hour", "6h": "6 hours", "1d": "day",
  "7d": "7 days", "30d": "30 days", "90d": "90 days" };

/** Whether later samples may still fall into the period. @param {Address} address @param {Recorders} recorders */
export const isOpen = (address, recorders) => !address.to || recorders.at_ms < recorders.to_ms;

/** For a question about the period's end, which moves on while the period is open.
 * @param {string} name The route's parameter. @param {Address} address @param {Recorders} recorders */
export function aboutTheEnd(name, address, recorders) {
  const end = { [name]: isoTime(recorders.at_ms) };
  const is_open = isOpen(address, recorders);
  return { end: is_open ? {} : end, drifting: end, repeats: () => is_open };
}

/** @param {{recorders: Recorders}} props */
function PeriodForm({ recorders: { from_ms, to_ms } }) {
  const popup = useRef(/** @type {HTMLDetailsElement | null} */ (null));
  /** @param {string} name */
  const field = (name) => /** @type {HTMLInputElement} */ (popup.current?.querySelector(`[name=${name}]`));
  // The fields are filled on opening only, so that a refresh does not undo what is being typed.
  const fill = () => {
    field("from").value = formatDateTime(from_ms).replace(" ", "T");
    field("to").value = formatDateTime(to_ms).replace(" ", "T");
  };
  const close = () => {
    popup.current?.removeAttribute("open");
    popup.current?.querySelector("summary")?.focus();
  };
  /** @param {Event} event */
  const apply = (event) => {
    event.preventDefault();
    const [first_ms, last_ms] = [field("from"), field("to")].map((input) => Date.parse(input.value)).sort((a, b) => a - b);
    change(fixedPeriod(first_ms, last_ms));
    close();
  };
  return html`<details ref=${popup} onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && close()}>
    <summary id="period" title="Choose a fixed period" onClick=${fill}>
      ${formatTime(from_ms)} – ${formatTime(to_ms, from_ms)} <span class="quiet">${zoneName(to_ms)}</span>
    </summary>
    <form class="panel" onSubmit=${apply}>
      <label>From <input name="from" type="datetime-local" step="1" max="9999-01-01T00:00" required /></label>
      <label>To <input name="to" type="datetime-local" step="1" max="9999-01-01T00:00" required /></label>
      <button>Show this period</button>
    </form>
  </details>`;
}

/** @param {{address: Address, recorders?: Recorders}} props */
export function PeriodControl({ address, recorders }) {
  const last = address.from || address.to ? "" : address.last || DEFAULT_LAST;
  const choices = { ...LAST_CHOICES, ...(last && !LAST_CHOICES[last] ? { [last]: last } : {}) };
  /** @param {string} id @param {string} label @param {string} sign
   * @param {number} start How far its start moves, in lengths of the period. @param {number} end */
  const move = (id, label, sign, start, end) => {
    if (!recorders) return null;
    const { from_ms, to_ms } = recorders;
    const moved = fixedPeriod(from_ms + start * (to_ms - from_ms), to_ms + end * (to_ms - from_ms));
    return html`<button id=${id} title=${label} aria-label=${label} onClick=${() => change(moved)}>${sign}</button>`;
  };
  const toggled = address.to || !recorders ? { last: "", from: "", to: "" } : fixedPeriod(recorders.from_ms, recorders.to_ms);
  return html`<div class="controls period" role="group" aria-label="Period">
    <select id="last" aria-label="Period" value=${last}
        onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ { currentTarget }) =>
          change({ last: currentTarget.value, from: "", to: "" })}>
      <option value="" disabled hidden=${Boolean(last)}>${address.from && !address.to ? "Fixed start" : "Fixed period"}</option>
      ${Object.entries(choices).map(([value, words]) => html`<option key=${value} value=${value}>Last ${words}</option>`)}
    </select>
    ${recorders && html`<${PeriodForm} recorders=${recorders} />`}
    <span class="joined">
      ${move("earlier", "Earlier", "‹", -0.5, -0.5)}
      ${move("wider", "Zoom out", "−", address.to ? -0.5 : -1, address.to ? 0.5 : 0)}
      ${move("later", "Later", "›", 0.5, 0.5)}
    </span>
    <a id="pause" class="button" href=${linkWith({ ...toggled, run: "" })}>${address.to ? "Go live" : "Pause"}</a>
  </div>`;
}
