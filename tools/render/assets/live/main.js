// The live page: the address chooses a view, and the view's answer fills it.

import { restoreTheme } from "../theme.js";
import { linkTo, periodQuery, useAddress, workloadQuery } from "./address.js";
import { missingItems } from "./attention.js";
import { DEFAULT_GROUP } from "./containers.js";
import { PageHeader } from "./header.js";
import { NodePage } from "./node.js";
import { OverviewPage } from "./overview.js";
import { isOpen } from "./period.js";
import { h, html, render, useEffect, useLayoutEffect, useRef } from "./preact.js";
import { asSentence, useAnswer, useConnectionFailure } from "./server.js";
import { StatusBanner } from "./status.js";
import { WorkloadPage } from "./workload.js";
/** @import {Address, Query} from "./address.js" */
/** @import {View} from "./answers.js" */

/** @param {Address} address
 * @returns {{route: string, query: Query, title: string, Page: import("preact").FunctionComponent<any>}} */
function chooseView(address) {
  const { workload, container, node, find, group } = address;
  if (workload) {
    return { route: "page/workload", query: { ...workloadQuery(address), container, node }, title: container || workload, Page: WorkloadPage };
  }
  if (node) return { route: "page/node", query: { node }, title: node, Page: NodePage };
  return { route: "page/overview", query: { find, by: group || DEFAULT_GROUP }, title: "Overview", Page: OverviewPage };
}

/** @param {View} view */
function notFound({ recorders, not_found = "" }) {
  return html`<ul class="findings">${missingItems(recorders, () => false)}</ul>
    <section><p>${asSentence(not_found)} <a href=${linkTo({})}>Go to the overview</a></p></section>`;
}

function App() {
  const address = useAddress();
  const { route, query, title, Page } = chooseView(address);
  const subject = JSON.stringify([address.workload, address.scope, address.container, address.node]);
  // The shares of a view's questions add up to under 1.7% of a core.
  const asked = useAnswer({ route, query: { ...query, ...periodQuery(address) }, subject, core_share: 0.009,
    repeats: (answer) => isOpen(address, answer.recorders) });
  const status = { address, asked, connection_failure: useConnectionFailure() };
  // Until a new period's answer comes, the old one shows with the address that it belongs to.
  const answered = useRef(address);
  if (!asked.is_outdated) answered.current = address;
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const is_first = useRef(true);
  useEffect(() => {
    document.title = `${title} · headroom`;
    // The link that had the focus is gone with its view.
    if (!is_first.current && document.activeElement?.id !== "find") main.current?.focus({ preventScroll: true });
    is_first.current = false;
  }, [subject]);
  /** @type {View | undefined} */
  const view = asked.answer;
  // A new view or a chosen run is read from the top, and Back returns to the link that was followed.
  useLayoutEffect(() => scrollTo(0, history.state?.scrolled_px ?? 0), [subject, address.run, Boolean(view)]);
  return html`${h(PageHeader, status)}
    <main ref=${main} tabindex="-1" aria-busy=${asked.is_outdated}>
      ${h(StatusBanner, status)}
      ${view && (view.not_found ? notFound(view) : h(Page, { key: subject, address: answered.current, view }))}
    </main>`;
}

addEventListener("click", () => history.replaceState({ scrolled_px: scrollY }, ""), true);
restoreTheme();
render(h(App, {}), /** @type {HTMLElement} */ (document.getElementById("page")));
