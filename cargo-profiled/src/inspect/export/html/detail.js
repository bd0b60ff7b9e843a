// The chosen function: its figures, its callers and callees, and its source.

/** @import { Listing, Measure } from "./data.js" */
import { data } from "./data.js";
import { activeLine, barCell, cell, element, oneTabStop, remark, table } from "./dom.js";
import { amount, count } from "./format.js";
import { CALLS, isEstimate, neighbours, sums } from "./model.js";
import { choose, nameCell } from "./names.js";
import { currentMeasure, currentThread, go } from "./state.js";

const MOST_ARCS = 50;

/**
 * @param {number} row
 * @param {boolean} areCallers
 */
function arcsTable(row, areCallers) {
  const measure = currentMeasure(), arcs = neighbours(measure, row, areCallers), id = areCallers ? "callers" : "callees";
  const lines = arcs.slice(0, MOST_ARCS).map(arc => {
    const total = arc.total > 0 ? amount(measure, arc.total, isEstimate(measure, areCallers ? row : arc.row)) : "";
    const name = arc.row === row ? cell("itself") : arc.row === data.nodeRows[0] ? cell("no function with a probe") : nameCell(arc.row);
    return activeLine(`${id} ${arc.row}`, [name, cell(arc.calls ? count(arc.calls) : ""), cell(total)], () => choose(arc.row));
  });
  oneTabStop(lines);
  const title = `${areCallers ? "called by" : "calls"}${arcs.length > MOST_ARCS ? `, ${MOST_ARCS} of ${count(arcs.length)}` : ""}`;
  return lines.length > 0 ? [table(id, [title, "calls", measure.id], lines)] : [];
}

/** @param {Listing} listing */
function sourceTable({ lines, costs }) {
  // Only stacks know lines, so calls and elapsed time have none.
  const measure = [currentMeasure(), ...data.measures].find(own => own.id in costs);
  const own = measure ? costs[measure.id] : {}, most = Math.max(1, ...Object.values(own).map(cost => cost[1]));
  const rows = lines.map(([line, text]) => {
    const figures = measure ? (own[line] ?? [0, 0]).map(cost => barCell(cost ? amount(measure, cost) : "", cost / most)) : [];
    return element("tr", {}, ...figures, element("td", { className: "quiet" }, line ? String(line) : ""), element("td", { className: "code" }, text));
  });
  const title = measure ? `${measure.id} by line${currentThread() < 0 ? "" : ", on all threads"}` : "source";
  const made = table("source", [...measure ? ["self", "total"] : [], "line", element("th", { className: "code" }, title)], rows);
  return element("div", { className: "wide", tabIndex: 0 }, made);
}

/** @param {number} row */
export function detailView(row) {
  const { name, location, note, listing, hasProbe } = data.rows[row];
  /** @param {Measure} measure */
  const figures = measure => {
    const { rowOwn, rowTotal } = sums(measure);
    const [own, total] = [rowOwn[row], rowTotal[row]].map(value => amount(measure, value, isEstimate(measure, row)));
    return rowTotal[row] > 0 ? [element("dt", {}, measure.id), element("dd", {}, measure === CALLS || own === total ? own : `${own} self, ${total} total`)] : [];
  };
  const close = element("button", { id: "close", ariaLabel: "Close", onclick: () => go({ chosen: "", item: "" }) }, "✕");
  return [
    element("header", {}, element("h2", {}, name), close),
    remark([location, note].filter(Boolean).join(" · ")),
    ...arcsTable(row, true),
    element("dl", {}, ...data.measures.flatMap(figures)),
    ...listing !== null ? [sourceTable(data.listings[listing])] : hasProbe ? [remark("Its source is not in this page.")] : [],
    ...arcsTable(row, false),
  ];
}
