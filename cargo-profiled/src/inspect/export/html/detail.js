// The chosen function: its figures, its callers and callees, and its source.

/** @import { Listing, Measure } from "./data.js" */
import { data } from "./data.js";
import { activeLine, barCell, cell, element, oneTabStop, remark, table } from "./dom.js";
import { amount, count } from "./format.js";
import { CALLS, isEstimate, sums } from "./model.js";
import { choose, nameCell } from "./names.js";
import { currentMeasure, focusedRow, go, isNarrowed } from "./state.js";

const MOST_ARCS = 50;

const scope = () => isNarrowed() ? ", in the whole run" : "";

/**
 * @param {number} row
 * @param {boolean} areCallers
 */
function arcsTable(row, areCallers) {
  const measure = currentMeasure() === CALLS ? data.measures[0] : currentMeasure(), id = areCallers ? "callers" : "callees";
  const arcs = measure.arcs.filter(([caller, callee]) => areCallers ? callee === row : caller === row && callee !== row);
  const lines = arcs.slice(0, MOST_ARCS).map(([caller, callee, figures]) => {
    const other = areCallers ? caller : callee;
    const name = other === row ? cell("itself") : other === 0 ? cell("(outside timed code)") : nameCell(other);
    return activeLine(`${id} ${other}`, [name, ...figures.map(cell)], () => choose(other));
  });
  oneTabStop(lines);
  const title = `${areCallers ? "called by" : "calls"}${arcs.length > MOST_ARCS ? `, ${MOST_ARCS} of ${count(arcs.length)}` : ""}${scope()}`;
  return lines.length > 0 ? [table(id, [title, "calls", measure.id], lines)] : [];
}

/**
 * @param {Listing} listing
 * @param {number} hotLine
 */
function sourceTable({ lines, costs }, hotLine) {
  // Only stacks know lines, so calls and elapsed time have none.
  const measure = [currentMeasure(), ...data.measures].find(own => own.id in costs);
  const own = measure ? costs[measure.id] : {}, most = Math.max(1, ...Object.values(own).map(cost => cost[1]));
  const columns = ["self", "total", ...Object.values(own).some(cost => cost[2] > 0) ? ["kernel"] : []];
  const rows = lines.map(([line, text]) => {
    const figures = measure ? (own[line] ?? [0, 0, 0]).slice(0, columns.length).map(cost => barCell(cost ? amount(measure, cost) : "", cost / most)) : [];
    return element("tr", { className: line > 0 && line === hotLine ? "hot" : "" }, ...figures, element("td", { className: "quiet" }, line ? String(line) : ""), element("td", { className: "code" }, text));
  });
  const title = measure ? `${measure.id} by line${scope()}` : "source";
  const made = table("source", [...measure ? columns : [], "line", element("th", { className: "code" }, title)], rows);
  return element("div", { id: "listing", className: "wide", tabIndex: 0 }, made);
}

/** @param {number} row */
export function detailView(row) {
  const { name, key, location, note, listing, isFunction, hasChanged, hotSpot, isPlaced, isUncounted } = data.rows[row];
  /** @param {Measure} measure */
  const figures = measure => {
    const { rowOwn, rowTotal } = sums(measure);
    const [own, total] = [rowOwn[row], rowTotal[row]].map(value => amount(measure, value, isEstimate(measure, row)));
    return rowTotal[row] > 0 ? [element("dt", {}, measure.id), element("dd", {}, measure === CALLS || own === total ? own : `${own} self, ${total} total`)] : [];
  };
  const close = element("button", { id: "close", ariaLabel: "Close", onclick: () => go({ chosen: "", item: "" }) }, "✕");
  const focus = element("button", { id: "focus", onclick: () => go({ focus: key, zoom: "", toggled: "" }) }, "Focus");
  const noSource = hasChanged ? "Its source has changed since the run, so no costs are shown against it." : "Its source is not in this page.";
  return [
    element("header", {}, element("h2", {}, name), ...isFunction && row !== focusedRow() ? [focus] : [], close),
    remark([location, note && note + scope()].filter(Boolean).join(" · ")),
    ...arcsTable(row, true),
    ...isFunction && !isPlaced ? [remark("It was only counted, so its callers are known only from samples. --paths counts every arc.")] : [],
    ...isUncounted[0] ? [remark("It went uncounted, and is known only from its place in stacks.")] : [],
    element("dl", {}, ...data.measures.flatMap(figures)),
    ...listing !== null && !hasChanged ? [sourceTable(data.listings[listing], hotSpot?.[1] ?? 0)] : isFunction ? [remark(noSource)] : [],
    ...arcsTable(row, false),
  ];
}
