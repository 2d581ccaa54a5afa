// Numbers and times for people. Times are in the browser's zone.

/**
 * @typedef {number | null} Figure  Null is unknown.
 * @typedef {"bytes" | "bytes_per_s" | "cores" | "ratio"} Unit
 */

/** @param {number} value */
const threeDigits = (value) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

/** @param {Figure | undefined} value @param {Unit} unit @returns {string} */
export function formatAmount(value, unit) {
  if (value === null || value === undefined) return "–";
  if (unit === "ratio") {
    // Neither 0% for a little nor 100% for nearly all.
    if (value > 0 && value < 0.005) return "<1%";
    return `${value > 0.99 && value < 1 ? 99 : Math.round(value * 100)}%`;
  }
  if (value === 0) return "0";
  if (unit === "cores") return value < 0.0005 ? "<0.001" : threeDigits(Number(value.toFixed(3)));
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(value) / 10)));
  return threeDigits(value / 1024 ** power) + ["B", "Ki", "Mi", "Gi", "Ti"][power] +
    (unit === "bytes_per_s" ? "/s" : "");
}

/** In its two largest units: "3m 20s". @param {number} duration_ms */
export function formatDuration(duration_ms) {
  if (duration_ms > 0 && duration_ms < 1000) return `${Math.round(duration_ms)}ms`;
  const seconds = Math.max(0, Math.round(duration_ms / 1000));
  const counts = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const parts = counts.map((count, index) => (count > 0 ? count + "dhms"[index] : ""));
  const first = parts.findIndex(Boolean);
  return first < 0 ? "0s" : parts.slice(first, first + 2).join(" ").trim();
}

/** "2026-03-01 03:12:00", which every reader takes the same way. @param {number} unix_ms */
export function formatDateTime(unix_ms) {
  const local_ms = unix_ms - new Date(unix_ms).getTimezoneOffset() * 60000;
  return new Date(local_ms).toISOString().slice(0, 19).replace("T", " ");
}

/** Without the date, if that is the date of `beside_ms`. @param {number} unix_ms */
export function formatTime(unix_ms, beside_ms = Date.now()) {
  const text = formatDateTime(unix_ms);
  return text.slice(0, 10) === formatDateTime(beside_ms).slice(0, 10) ? text.slice(11) : text;
}

/** @param {number} unix_ms */
export function zoneName(unix_ms) {
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(unix_ms);
  return parts.find((part) => part.type === "timeZoneName")?.value ?? "";
}

/** "1 run", "2 runs" @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
