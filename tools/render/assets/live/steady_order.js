import { useRef } from "./preact.js";

/**
 * Keeps rows in their order while the reader points at one, has its focus or has selected text in
 * one. Moving a row would take those away. New rows come last meanwhile.
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string} keyOf
 * @param {Element | null} holder @param {string} choice A change of this reorders them all the same.
 */
export function useSteadyOrder(rows, keyOf, holder, choice) {
  const last = useRef({ choice, places: /** @type {Map<string, number>} */ (new Map()) });
  const selection = getSelection();
  // After a tap, a touch screen goes on hovering.
  const is_in_use = holder?.matches(matchMedia("(hover: none)").matches ? ":focus-within" : ":hover, :focus-within") ||
    (selection?.isCollapsed === false && holder?.contains(selection.anchorNode));
  const placeOf = (/** @type {Row} */ row) => last.current.places.get(keyOf(row)) ?? last.current.places.size;
  const ordered = is_in_use && last.current.choice === choice ? rows.toSorted((a, b) => placeOf(a) - placeOf(b)) : rows;
  last.current = { choice, places: new Map(ordered.map((row, place) => [keyOf(row), place])) };
  return ordered;
}
