// The figures of a function in words, with the marks that the terminal gives them.

/** @import { Measure } from "./data.js" */
import { data } from "./data.js";
import { amount, count, percent, roughTime } from "./format.js";
import { CALLS, lineCosts, sums } from "./model.js";

const FEWEST_FOR_AN_AVERAGE = 5;

/**
 * A self amount or a total of `row`.
 * @param {Measure} measure
 * @param {number} row
 * @param {number} value
 */
export function marked(measure, row, value, isTotal = false) {
  const mark = data.rows[row].marks[measure.id]?.[Number(isTotal)] ?? "";
  if (mark === "~") return `~${roughTime(value, value / 100)}`;
  return mark === "≤" ? amount(measure, value, false).replace(/^(?!<)/, mark) : mark + amount(measure, value);
}

/**
 * The same for all its calls, of which counts may have left only a bound.
 * @param {Measure} measure
 * @param {number} row
 * @param {number} value
 */
export function rowFigure(measure, row, value, isTotal = false) {
  const bound = measure.bounds[row]?.[Number(isTotal)];
  return bound ? `≤${amount(measure, bound, false)}` : marked(measure, row, value, isTotal);
}

/**
 * @param {Measure} measure
 * @param {number} value
 * @param {number} row The one whose self amount that is, if any.
 */
export function shareOf(measure, value, row = 0) {
  const share = percent(measure, value, sums(measure).total[0] + (measure.doubtNs ?? 0));
  if (data.rows[row].marks[measure.id]?.[0] === "≤") return share.replace(/^(?!<)/, "≤");
  return measure.doubtNs === null ? share : share.startsWith("<") ? "-" : `≥${share}`;
}

/**
 * @param {number} row
 * @param {number} calls
 */
export const callsText = (row, calls) => (data.rows[row].mayLackCalls ? "≥" : "") + count(calls);

/**
 * How many calls the elapsed time of `row` covers, unless that is all of them.
 * @param {Measure} measure
 * @param {number} row
 */
export function partlyTimed(measure, row) {
  if (measure.id !== "elapsed" || !data.rows[row].isPartial) return 0;
  const { rowOwn, rowPlaced } = sums(CALLS);
  return rowPlaced[row] < rowOwn[row] ? rowPlaced[row] : 0;
}

/**
 * The self amount of one of the `calls` of `row`, or 0 if that is unknown.
 * @param {Measure} measure
 * @param {number} row
 * @param {number} own
 * @param {number} calls
 */
export function perCall(measure, row, own, calls) {
  const isKnown = measure.sampleNs === 0 || own >= FEWEST_FOR_AN_AVERAGE * measure.sampleNs && !data.rows[row].isGrouped && !measure.bounds[row]?.[0];
  const average = calls && isKnown ? own / (partlyTimed(measure, row) || calls) : 0;
  // Probes measure whole nanoseconds.
  return measure.id === "elapsed" && average >= 10 ? Math.floor(average) : average;
}

/**
 * The line of `row` that has most of its self amount, or else of its total; and the former amount.
 * @param {Measure} measure
 * @param {number} row
 */
export function hotLine(measure, row) {
  const lines = [...lineCosts(measure, own => own === row)].filter(own => own[0] > 0);
  const [line, [own]] = lines.sort((a, b) => b[1][0] - a[1][0] || a[0] - b[0]).find(own => own[1][0] * 8 >= sums(measure).rowOwn[row] && own[1][0] > 0)
    ?? lines.sort((a, b) => b[1][1] - a[1][1])[0] ?? [0, [0]];
  return { line, own };
}

/**
 * Where most of the CPU time of `row` is, in words.
 * @param {Measure} measure
 * @param {number} row
 */
export function hotSpot(measure, row) {
  const [words, ns, selfNs] = data.rows[row].hotSpot ?? [], { rowOwn, total } = sums(measure);
  // The report's words are of all its samples.
  const { line, own } = ns && selfNs === rowOwn[row] ? { line: 0, own: ns } : hotLine(measure, row);
  const share = percent({ ...measure, sampleNs: Math.max(measure.sampleNs, total[0] / 200) }, own, total[0] + (measure.doubtNs ?? 0));
  const call = data.rows[row].callees.find(([at, , restNs]) => at === line && restNs < own / 2);
  const place = line ? `at line ${line}${call ? `, mostly in ${call[1]}` : ""}` : words;
  return own * 8 < rowOwn[row] ? "" : `${measure.doubtNs === null ? "" : "≥"}${share} ${place}`;
}
