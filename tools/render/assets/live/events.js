// Events, as a list of sentences and as marks on the charts.

import { COLOURS } from "../chart_looks.js";
import { formatTime } from "../format.js";
import { linkToEvent, linkWith } from "./address.js";
import { html } from "./preact.js";
/** @import {Mark} from "../chart_looks.js" */
/** @import {Address} from "./address.js" */
/** @import {PageEvent, View} from "./answers.js" */

const FIRST_EVENTS = 30;

/** @type {Record<string, [label: string, colour: string] | undefined>} */
const MARKED_KINDS = {
  oom_kill: ["OOM kill", COLOURS.red],
  exit: ["Failure", COLOURS.pink],
  over_limit: ["Over its limit", COLOURS.brown],
  resize: ["Resize", COLOURS.olive],
  node_resize: ["Node resize", COLOURS.olive],
  release: ["Release", COLOURS.purple],
  gap: ["Gap", COLOURS.grey],
};

/** @param {PageEvent} event */
const lookOf = (event) => (event.is_routine ? undefined : MARKED_KINDS[event.kind]);

/** A fatal kill is marked once, and not again as an exit. @param {PageEvent[]} events */
function markedEvents(events) {
  const kills = new Set(events.filter((event) => event.is_fatal_kill).map((event) => event.run?.id));
  return events.filter((event) => !(event.kind === "exit" && kills.has(event.run?.id)));
}

/** Kills come last, and so are drawn on top. @param {PageEvent[]} events @returns {Mark[]} */
export function marksOf(events) {
  return markedEvents(events).reverse().sort((a, b) => Number(a.kind === "oom_kill") - Number(b.kind === "oom_kill"))
    .flatMap((event) => {
      const look = lookOf(event);
      return look ? [{ ...event, colour: look[1] }] : [];
    });
}

/** @param {PageEvent[]} events */
export function markLegend(events) {
  const looks = new Set(markedEvents(events).map(lookOf));
  return [...looks].map((look) => look && html`<li key=${look[0]}><span style=${{ color: look[1] }}>${look[0] === "Gap" ? "▮" : "▼"}</span>${look[0]}</li>`);
}

/** Of a long list, the newest show, and every kill. @param {Address} address @param {View} view @param {string} title */
export function eventSection(address, { events, events_left_out }, title) {
  let kills = 0;
  const shown = events.filter((event, index) =>
    address.events || index < FIRST_EVENTS || (event.kind === "oom_kill" && ++kills <= FIRST_EVENTS));
  return html`<section id="events">
    <h2>${title} <small>${events.length + events_left_out || ""}</small></h2>
    ${events.length === 0 && html`<p class="quiet">None in this period.</p>`}
    <ul class="events">${shown.map((event) => html`
      <li key=${[event.unix_ms, event.kind, event.node, event.run?.id].join()} style=${{ borderColor: lookOf(event)?.[1] }}>
        <a href=${linkToEvent(event, address)} title="Show the minutes around it">${formatTime(event.unix_ms)}</a>
        <span class=${event.kind === "oom_kill" ? "alarm" : ""}>${event.text}</span>
      </li>`)}</ul>
    ${shown.length < events.length && html`<p><a href=${linkWith({ events: "all" })}>Show all ${events.length}</a></p>`}
    ${events_left_out > 0 && html`<p class="quiet">${events_left_out} are left out: choose a shorter period.</p>`}
  </section>`;
}
