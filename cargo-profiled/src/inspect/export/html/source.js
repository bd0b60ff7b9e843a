// The source of a function, with the cost of each line.

import { data } from "./data.js";
import { barCell, element, table } from "./dom.js";
import { hotLine } from "./figures.js";
import { amount } from "./format.js";
import { lineCosts } from "./model.js";
import { currentMeasure } from "./state.js";

/** @param {number} row */
export function sourceView(row) {
  // Only stacks know lines, so calls and elapsed time have none.
  const { listing } = data.rows[row], measure = [currentMeasure(), ...data.measures].find(own => own.lines.length > 0);
  const costs = measure ? lineCosts(measure, (_, own) => own === listing) : new Map(), hot = measure ? hotLine(measure, row).line : 0;
  const most = Math.max(...[...costs.values()].map(cost => cost[1]));
  const columns = costs.size === 0 ? [] : ["self", "total", ...[...costs.values()].some(cost => cost[2] > 0) ? ["kernel"] : []];
  const rows = data.listings[listing].filter(([line]) => line > 0 || costs.has(0)).map(([line, text]) => {
    const figures = columns.map((_, column) => costs.get(line)?.[column] ?? 0).map(cost => barCell(measure && cost ? amount(measure, cost) : "", cost / most));
    const code = text.trimStart(), indent = element("span", { className: "indent" }, text.slice(0, text.length - code.length));
    const number = element("td", { className: "quiet" }, line ? String(line) : "");
    return element("tr", { className: line > 0 && line === hot ? "hot" : "" }, ...figures, number, element("td", { className: "code" }, indent, code));
  });
  const title = measure && costs.size > 0 ? `${measure.id} by line${data.isComparison ? ", in the new run" : ""}` : "source";
  const made = table("source", [...columns, "line", element("th", { className: "code" }, title)], rows);
  return element("div", { id: "listing", className: "scrolls", tabIndex: 0 }, made);
}
