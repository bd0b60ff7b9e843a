// The chosen function: its figures, its callers and callees, and its source. Each scrolls by itself, so all stay in sight.

/** @import { Measure } from "./data.js" */
import { data } from "./data.js";
import { activeLine, cell, element, remark, table } from "./dom.js";
import { callsText, partlyTimed, rowFigure } from "./figures.js";
import { amount, count, roughCount } from "./format.js";
import { CALLS, arcsOf, isInsideFocus, rowCalls, sums } from "./model.js";
import { choose, nameCell } from "./names.js";
import { sourceView } from "./source.js";
import { currentMeasure, currentThread, focusedRow, go } from "./state.js";

const MOST_ARCS = 50;

/**
 * @param {number} row
 * @param {boolean} areCallers
 */
function arcsTable(row, areCallers) {
  const measure = currentMeasure() === CALLS ? data.measures[0] : currentMeasure(), id = areCallers ? "callers" : "callees";
  const arcs = arcsOf(measure, row, areCallers);
  const lines = arcs.slice(0, MOST_ARCS).map(({ other, calls, isEstimate, amount: value }) => {
    const top = focusedRow() < 0 && !data.selection.includes("under ") ? "(outside timed code)" : "(outside the focus)";
    const name = other === row ? cell("itself") : other === 0 ? cell(top) : nameCell(other);
    const figures = [calls === 0 ? "?" : isEstimate ? roughCount(calls) : count(calls), value && measure !== CALLS ? amount(measure, value) : ""];
    return activeLine(`${id} ${other}`, [name, ...figures.map(cell)], () => choose(other));
  });
  const title = `${areCallers ? "called by" : "calls"}${arcs.length > MOST_ARCS ? `, ${MOST_ARCS} of ${count(arcs.length)}` : ""}${data.isComparison ? ", in the new run" : ""}`;
  return lines.length > 0 ? [element("div", { id: `${id} box`, className: "scrolls arcs" }, table(id, [title, "calls", measure.id], lines))] : [];
}

/**
 * @param {number} row
 * @param {Measure} measure
 */
function figuresOf(row, measure) {
  const sides = (data.isComparison ? [true, false] : [false]).map(isOld => {
    const { rowOwn, rowTotal } = sums(measure, { isOld }), calls = rowCalls(isOld)[row], timed = partlyTimed(measure, row);
    if (measure === CALLS) return calls ? callsText(row, calls) : "";
    const [own, total] = [rowFigure(measure, row, rowOwn[row]), rowFigure(measure, row, rowTotal[row], true)];
    return rowTotal[row] === 0 ? "" : (own === total ? own : `${rowOwn[row] ? own : "no"} self, ${total} total`) + (timed ? `, of ${count(timed)} calls` : "");
  });
  const text = data.isComparison ? `${sides[0] || "none"} before; ${sides[1] || "none"} now` : sides[0];
  return sides.some(Boolean) ? [element("div", {}, element("dt", {}, measure.id), element("dd", {}, text))] : [];
}

/** @param {number} row */
export function detailView(row) {
  const { name, key, location, note, listing, isFunction, hasChanged, isPlaced, isUncounted, isGrouped, isLeftOut } = data.rows[row];
  const close = element("button", { id: "close", ariaLabel: "Close", onclick: () => go({ chosen: "", item: "" }) }, "✕");
  const focus = element("button", { id: "focus", onclick: () => go({ focus: key, zoom: "", toggled: "" }) }, "Focus");
  const scope = data.isComparison ? ", in the new run" : currentThread() >= 0 || !isInsideFocus(row) ? ", in the whole run" : "";
  const remarks = [
    note && note + scope,
    isFunction && !isPlaced && "It was only counted, so its callers are known only from samples. --paths counts every arc.",
    isUncounted[0] && "It went uncounted, and is known only from its place in stacks.",
    isGrouped && "Its samples cannot be told from those of other functions, and one of them has them all.",
    isLeftOut && `It runs apart from ${data.per}, and does not grow with the calls of that.`,
  ];
  const measures = [...new Set([currentMeasure(), CALLS, ...data.measures])];
  const figures = element("dl", {}, element("div", { className: "quiet" }, element("dd", {}, location)), ...measures.flatMap(measure => figuresOf(row, measure)));
  const noSource = hasChanged ? "Its source has changed since the run, so no costs are shown against it." : "Its source is not in this page.";
  return [
    element("header", {}, element("h2", {}, name), ...isFunction && row !== focusedRow() ? [focus] : [], close),
    element("div", { id: "facts", className: "scrolls" }, figures, ...remarks.flatMap(text => text ? [remark(text)] : [])),
    ...arcsTable(row, true),
    ...arcsTable(row, false),
    ...listing in data.listings ? [sourceView(row)] : isFunction ? [remark(noSource)] : [],
  ];
}
