// Numbers and names as the report has them.

/** @import { Measure } from "./data.js" */

/**
 * @param {number} number
 * @param {string[]} units
 */
function scaled(number, units) {
  let step = 0;
  for (; number >= 999.5 && step < units.length - 1; step++) number /= 1000;
  const decimals = step === 0 ? Number(number % 1 > 0 && number < 9.95) : Number(number < 99.95) + Number(number < 9.995);
  return `${number.toFixed(decimals)} ${units[step]}`;
}

/** @param {number} ns */
export const duration = ns => scaled(ns, ["ns", "µs", "ms", "s"]);

/** @param {number} bytes */
export const size = bytes => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);

const GROUPING = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} number */
export const count = number => GROUPING.format(number >= 100 ? Math.round(number) : number);

/**
 * @param {number} part
 * @param {number} whole
 */
export const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

/**
 * @param {Measure} measure
 * @param {number} figure
 */
export const amount = (measure, figure, isEstimate = measure.isEstimate) =>
  (isEstimate ? "~" : "") + { nanoseconds: duration, bytes: size, count }[measure.unit](figure);

/**
 * @param {Measure} measure
 * @param {number} growth
 */
export const change = (measure, growth) => growth === 0 ? "=" : (growth > 0 ? "+" : "−") + amount(measure, Math.abs(growth), false);

/** @param {string} name */
export const withoutModules = name => name.replace(/^([a-z_\d]+::(?!\{))+/, "");
