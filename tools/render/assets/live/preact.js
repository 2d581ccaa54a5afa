// The vendored Preact and htm, which are loaded as plain scripts, with their types.

/**
 * @type {{preact: typeof import("preact"), preactHooks: typeof import("preact/hooks"),
 *         htm: typeof import("htm").default}}
 */
const vendored = /** @type {any} */ (globalThis);

// Components are made with `h`, whose properties the checker sees; it cannot see into `html`.
export const { h, render } = vendored.preact;
export const { useEffect, useLayoutEffect, useMemo, useRef, useState } = vendored.preactHooks;
export const html = /** @type {(text: TemplateStringsArray, ...values: unknown[]) => import("preact").VNode} */ (
  vendored.htm.bind(/** @type {any} */ (h)));
