// Numbers and names as the report has them.

/** @import { Measure } from "./data.js" */

/**
 * As Rust does, this rounds an exact half to the even digit, where `toFixed` rounds it up.
 * @param {number} number
 * @param {number} decimals
 */
function fixed(number, decimals) {
  const text = number.toFixed(decimals), isHalf = number * 2 ** (decimals + 1) % 2 === 1;
  return isHalf && Number(text.slice(-1)) % 2 === 1 ? (number - 10 ** -decimals / 2).toFixed(decimals) : text;
}

/**
 * @param {number} number
 * @param {string[]} units
 */
function scaled(number, units) {
  let step = 0;
  for (; number >= 999.5 && step < units.length - 1; step++) number /= 1000;
  const decimals = step === 0 ? Number(number % 1 > 0 && number < 9.95) : Number(number < 99.95) + Number(number < 9.995);
  return `${fixed(number, decimals)} ${units[step]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];

/** @param {number} ns */
export const duration = ns => scaled(ns, TIME_UNITS);

/**
 * A number with no digit that stands for less than a step, but always the first; and the power of ten of its last digit.
 * @param {number} number
 * @param {number} step
 */
function roundedToStep(number, step) {
  const first = Math.floor(Math.log10(Math.max(number, 0.1))), power = Math.max(first - 2, -1, Math.min(Math.ceil(Math.log10(step)), first));
  return [Math.round(number / 10 ** power) * 10 ** power, power];
}

/**
 * @param {number} ns
 * @param {number} stepNs
 */
export function roughTime(ns, stepNs) {
  const [rounded, power] = roundedToStep(ns, stepNs), unit = Math.max(0, Math.min(3, Math.floor(Math.log10(rounded) / 3)));
  return `${(rounded / 1000 ** unit).toFixed(Math.max(0, Math.min(2, 3 * unit - power)))} ${TIME_UNITS[unit]}`;
}

/**
 * @param {number} ns
 * @param {number} sampleNs
 */
const roughDuration = (ns, sampleNs) => ns < sampleNs / 2 ? `<${roughTime(sampleNs, sampleNs)}` : roughTime(ns, sampleNs);

/** @param {number} bytes */
export const size = bytes => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);

const GROUPING = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2, maximumSignificantDigits: 2, roundingPriority: "morePrecision" });

/** @param {number} number */
export const count = number => GROUPING.format(number >= 100 ? Math.round(number) : number);

/**
 * An estimate, to two digits.
 * @param {number} number
 */
export const roughCount = number => `~${count(Number(number.toPrecision(2)))}`;

/**
 * @param {Measure} measure
 * @param {number} part
 * @param {number} whole
 */
export function percent({ sampleNs }, part, whole) {
  const share = 100 * part / (whole || 1), step = Math.max(0.1, 100 * sampleNs / (whole || 1)), least = step > 0.1 ? 1 : 0.1;
  if (sampleNs === 0) return `${fixed(share, 1)}%`;
  if (share < least / 2) return `<${least}%`;
  const [rounded, power] = roundedToStep(Math.max(share, least), step);
  return `${rounded.toFixed(Number(power < 0 && rounded < 100))}%`;
}

/**
 * @param {Measure} measure
 * @param {number} figure
 */
export function amount(measure, figure, isEstimate = measure.isEstimate) {
  const rounded = isEstimate && measure.unit === "count" ? Number(figure.toPrecision(3)) : figure;
  const text = measure.sampleNs > 0 && figure > 0 ? roughDuration(figure, measure.sampleNs) : { nanoseconds: duration, bytes: size, count }[measure.unit](rounded);
  return isEstimate && !text.startsWith("<") ? `~${text}` : text;
}

/**
 * @param {Measure} measure
 * @param {number} growth
 */
export const change = (measure, growth) => growth === 0 ? "=" : amount(measure, Math.abs(growth), false).replace(/^(?!<)/, growth > 0 ? "+" : "−");

/** @param {string} name */
export const withoutModules = name => name.replace(/^([a-z_\d]+::(?!\{))+/, "");

/** @param {string} text */
export function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}
