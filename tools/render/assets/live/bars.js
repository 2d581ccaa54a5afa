import { formatAmount } from "../format.js";
import { html } from "./preact.js";
/** @import {Figure, Unit} from "../format.js" */

/** @type {Record<string, string>} */
const WITHOUT_LIMIT = { unlimited: ", no limit", unknown: ", limit unknown" };

/** @param {Figure} ratio @param {number} warning @param {number} alarm */
export function toneOf(ratio, warning, alarm) {
  if (ratio === null || ratio < warning) return "";
  return ratio < alarm ? "warning" : "alarm";
}

/** @param {Figure | undefined} part @param {Figure} whole */
export const ratioOf = (part, whole) => (typeof part === "number" && whole ? part / whole : null);

/**
 * Use against a limit, with a tick at the period's peak.
 * @param {{used: Figure, limit: Figure, unit: Unit, limit_state?: string, peak?: Figure, is_calm?: boolean}} bar
 *   A calm one is not coloured when full.
 */
export function usageBar({ used, limit, unit, limit_state = "", peak = null, is_calm = false }) {
  const ratio = ratioOf(used, limit);
  const tone = is_calm ? "" : toneOf(ratio, 0.8, 0.95);
  const percent = (/** @type {number} */ share) => `${Math.min(100, share * 100).toFixed(1)}%`;
  // Peaks are refreshed less often than use.
  const highest = peak === null ? null : Math.max(peak, used ?? 0);
  const peak_ratio = ratioOf(highest, limit);
  const against = limit === null ? WITHOUT_LIMIT[limit_state]
    : ` of ${formatAmount(limit, unit)}${limit_state === "inherited" ? " shared" : ""}`;
  return html`<div class="bar" title=${highest === null ? undefined : `Peak in this period: ${formatAmount(highest, unit)}`}>
    <span>${formatAmount(used, unit)}<span class="quiet">${against}</span></span>
    <span class=${tone}>${ratio === null ? "" : formatAmount(ratio, "ratio")}</span>
    <div class="track ${limit === null ? "endless" : ""}">
      ${ratio !== null && html`<i class="fill ${tone}" style=${{ width: percent(ratio) }} />`}
      ${peak_ratio !== null && html`<i class="peak" style=${{ left: percent(peak_ratio) }} />`}
    </div>
  </div>`;
}
