// The table of functions.

/** @import { Measure } from "./data.js" */
import { data } from "./data.js";
import { activeLine, barCell, byId, cell, element, quiet, remark, table } from "./dom.js";
import { callsText, hotSpot, marked, partlyTimed, perCall, rowFigure, shareOf } from "./figures.js";
import { change, count, duration } from "./format.js";
import { CALLS, isInsideFocus, rowCalls, sums } from "./model.js";
import { choose, nameCell } from "./names.js";
import { foundRows, isSearching, nothingFound } from "./search.js";
import { chosenRow, currentMeasure, currentThread, go, isNarrowed, state } from "./state.js";

const ROWS_AT_FIRST = 200, LEAST_HOT_SHARE = 0.04;

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {(row: number) => number} value 0 is blank.
 * @property {(value: number, row: number) => HTMLElement} show
 */

/**
 * @param {Measure} measure
 * @returns {Column[]}
 */
function columnsOf(measure) {
  const { rowOwn, rowTotal, total } = sums(measure), calls = rowCalls();
  /** @type {(of: Measure, isTotal?: boolean) => Column["show"]} */
  const figure = (of, isTotal) => (value, row) => cell(rowFigure(of, row, value, isTotal));
  /** @type {(id: string, own: Float64Array, calls: Float64Array) => Column} */
  const average = (id, own, calls) => ({
    id,
    value: row => perCall(measure, row, own[row], calls[row]),
    show: (value, row) => cell(marked({ ...measure, sampleNs: measure.sampleNs / calls[row] }, row, value)),
  });
  /** @type {Column[]} */
  const main = [
    { id: "self", value: row => rowOwn[row], show: figure(measure) },
    { id: "total", value: row => rowTotal[row], show: figure(measure, true) },
    { id: "calls", value: row => calls[row], show: (value, row) => cell(callsText(row, value)) },
    average("per call", rowOwn, calls),
  ];
  if (data.isComparison) {
    const old = sums(measure, { isOld: true }).rowOwn, oldCalls = rowCalls(true);
    /** @type {Column["show"]} */
    const show = value => element("td", { className: value > 0 ? "more" : "less" }, change(measure, value));
    return [
      { id: "change", value: row => rowOwn[row] - old[row], show },
      { ...main[0], id: "old self", value: row => old[row] },
      main[0],
      { ...main[2], id: "old calls", value: row => oldCalls[row] },
      main[2],
      average("old per call", old, oldCalls),
      main[3],
    ];
  }
  const others = data.measures.filter(other => other !== measure && ["wait", "peak", "allocs"].includes(other.id));
  return [
    { id: "self%", value: row => rowOwn[row], show: (value, row) => measure.bounds[row]?.[0] ? cell("-") : barCell(shareOf(measure, value, row), value / total[0]) },
    ...measure === CALLS ? main.slice(1, 3) : main,
    ...others.map(other => {
      const amounts = sums(other).rowOwn;
      return { id: other.id, value: (/** @type {number} */ row) => amounts[row], show: figure(other) };
    }),
    { id: "p99", value: row => data.rows[row].p99 && currentThread() < 0 && isInsideFocus(row) ? data.rows[row].p99 : 0, show: value => cell(duration(value)) },
  ];
}

/**
 * @param {string} id
 * @param {string} sortedBy
 */
function sortingHeading(id, sortedBy) {
  const isRising = (state.order === "reversed") !== (id === "function");
  const onclick = () => go({ sort: id, order: id === sortedBy && state.order === "" ? "reversed" : "" });
  const ariaSort = id !== sortedBy ? null : isRising ? "ascending" : "descending";
  return element("th", { ariaSort }, element("button", { id: `sort ${id}`, onclick }, id));
}

/**
 * What stands for a value that `row` lacks.
 * @param {Column} column
 * @param {number} row
 */
function blank(column, row) {
  return data.rows[row].isUncounted[["calls", "old calls"].indexOf(column.id)] ? "uncounted" : "";
}

/**
 * As in the terminal, the CPU time of a comparison is that of all functions.
 * @param {number} row
 */
const isLeftOut = row => data.rows[row].isLeftOut && currentMeasure().id !== "CPU";

export function functionsView() {
  const all = columnsOf(currentMeasure()), found = foundRows();
  const isListed = (/** @type {number} */ row) => row === 0 ? !isSearching() : found[row] && (isSearching() || data.rows[row].isFunction && !isLeftOut(row));
  const hasCell = (/** @type {Column} */ column, /** @type {number} */ row) => column.value(row) || !isNarrowed() && data.selection === "" && blank(column, row);
  const rows = [...data.rows.keys()].filter(row => isListed(row) && all.some(column => column.id !== "p99" && hasCell(column, row)));
  if (rows.length === 0) return [remark(isSearching() ? nothingFound() : "Nothing ran here.")];

  const columns = all.filter(column => rows.some(row => column.value(row) || blank(column, row))), calls = rowCalls();
  const sorting = columns.find(column => column.id === state.sort) ?? columns[0], isByName = state.sort === "function";
  const direction = state.order === "reversed" ? -1 : 1, keys = data.rows.map((_, row) => Math.abs(sorting.value(row)));
  rows.sort(isByName
    ? (a, b) => direction * data.rows[a].name.localeCompare(data.rows[b].name)
    : (a, b) => Number(keys[a] === 0) - Number(keys[b] === 0) || direction * (keys[b] - keys[a]) || calls[b] - calls[a]);

  const shown = rows.slice(0, Math.max(Number(state.rows) || ROWS_AT_FIRST, rows.indexOf(chosenRow()) + 1));
  const measure = currentMeasure(), { rowOwn, total } = sums(measure), hasHotSpots = measure.id === "CPU" && !data.isComparison;
  const lines = shown.map(row => {
    const cells = columns.map(column => column.value(row) ? column.show(column.value(row), row) : cell(blank(column, row)));
    const name = nameCell(row), timed = partlyTimed(measure, row), isHot = hasHotSpots && row > 0 && rowOwn[row] >= LEAST_HOT_SHARE * total[0];
    const words = timed ? `partial: ${count(timed)} of its calls timed` : isHot && total[0] > 0 ? hotSpot(measure, row) : "";
    if (words) name.append(element("div", { className: "spot" }, quiet(words)));
    const line = activeLine(`row ${row}`, [name, ...cells], () => choose(row));
    line.classList.toggle("chosen", row === chosenRow());
    return line;
  });
  const sortedBy = isByName ? "function" : sorting.id;
  const headings = [sortingHeading("function", sortedBy), ...columns.map(column => sortingHeading(column.id, sortedBy))];
  const onclick = () => {
    go({ rows: String(5 * shown.length) }, false);
    byId(`row ${rows[shown.length]}`).focus();
  };
  const more = element("button", { id: "more", onclick }, `Show more of the ${count(rows.length)}`);
  return [table("functions", headings, lines), ...shown.length < rows.length ? [more] : []];
}
