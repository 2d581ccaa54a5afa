// The bar above every view: search, the period, and the link to send.

import { make } from "../elements.js";
import { switchTheme } from "../theme.js";
import { fixedPeriod, linkTo, linkWith } from "./address.js";
import { PeriodControl } from "./period.js";
import { h, html, useEffect, useRef, useState } from "./preact.js";
import { StatusBadge } from "./status.js";
/** @import {Address} from "./address.js" */
/** @import {StatusProps} from "./status.js" */

const TYPING_PAUSE_MS = 200;

/** @param {string} text */
async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Over plain HTTP from another machine, a page has only the old way.
    const focused = document.activeElement;
    const field = document.body.appendChild(make("textarea", { value: text, className: "unseen" }));
    field.select();
    const is_copied = document.execCommand("copy");
    field.remove();
    if (focused instanceof HTMLElement) focused.focus();
    return is_copied;
  }
}

/** @param {{id: string, label: string, title?: string, text: () => string}} props */
export function CopyButton({ id, label, title, text }) {
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    setOutcome(await copyText(text()) ? "Copied" : "Not copied");
    setTimeout(() => setOutcome(""), 2000);
  };
  return html`<button id=${id} title=${title} aria-live="polite" onClick=${copy}>${outcome || label}</button>`;
}

/** @param {{address: Address}} props */
function SearchBox({ address }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const timer = useRef(0);
  useEffect(() => {
    if (input.current && timer.current === 0) input.current.value = address.find;
  }, [address]);
  useEffect(() => {
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    });
  }, []);
  const search = () => {
    timer.current = 0;
    const find = input.current?.value ?? "";
    const href = address.workload || address.node ? linkTo({ find }) : linkWith({ find, rows: "" });
    // One search is one step back, however many keys it took.
    if (address.find && find) location.replace(href);
    else location.hash = href;
  };
  const onInput = () => {
    clearTimeout(timer.current);
    timer.current = setTimeout(search, TYPING_PAUSE_MS);
  };
  return html`<input id="find" ref=${input} type="search" aria-label="Search the period" autocomplete="off"
    autocapitalize="off" spellcheck=${false} placeholder="Find: name, image, label=value, glob*" onInput=${onInput} />`;
}

/** @param {StatusProps} props */
export function PageHeader(props) {
  const { address } = props;
  const recorders = props.asked.answer?.recorders;
  const link = () => location.origin + location.pathname +
    linkWith(recorders ? fixedPeriod(recorders.from_ms, recorders.to_ms) : {});
  return html`<header class="top">
    <a class="brand" href=${linkTo({})}>headroom</a>
    ${h(StatusBadge, props)}
    ${h(SearchBox, { address })}
    ${h(PeriodControl, { address, recorders })}
    <span class="controls tools">
      ${h(CopyButton, { id: "share", label: "Copy link", title: "A link to this view, with its period fixed", text: link })}
      <a id="report" class="button" title="The capacity report for 30 days"
        href=${`report${address.to ? `?until=${encodeURIComponent(address.to)}` : ""}`}>Report</a>
      <button id="theme" title="Switch theme" aria-label="Switch theme" onClick=${switchTheme}>◐</button>
    </span>
  </header>`;
}
