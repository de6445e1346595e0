// Numbers as people read them: three significant digits and a unit.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
export const number = (value) => (Math.abs(value) >= 1000 ? whole : threeDigits).format(value);

/**
 * @param {number} value in the first of the units
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return `${number(value)}${units[unit]}`;
}

/** @param {number} value */
export const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]);

/** @param {number} value */
export const flops = (value) =>
  scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P", "E", "Z"].map((p) => ` ${p}FLOP`),
  );

/** @param {number} value */
export const flopRate = (value) => `${flops(value)}/s`;

/**
 * As the work of a whole training run is quoted: "3.8 × 10²⁵".
 * @param {number} value at least 1
 */
export function powerOfTen(value) {
  const [digits, power] = value.toExponential(2).split("e+");
  return `${Number(digits)} × 10${power.replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)])}`;
}

/** @param {number} value */
export const parameters = (value) => scaled(value, 1000, ["", "K", "M", "B", "T"]);

/** @param {number} value */
export function seconds(value) {
  if (value >= 7200) return `${number(value / 3600)} h`;
  if (value >= 120) return `${number(value / 60)} min`;
  return value ? scaled(value * 1e9, 1000, [" ns", " µs", " ms", " s"]) : "0";
}

/** @param {number} value */
export const days = (value) => (value < 2 ? seconds(value * 86400) : `${number(value)} days`);

/**
 * A length for an axis: 4096 is "4K".
 * @param {number} value
 */
export function tokens(value) {
  if (value && value % 2 ** 20 === 0) return `${value / 2 ** 20}M`;
  return value && value % 1024 === 0 ? `${value / 1024}K` : whole.format(value);
}

/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(fraction < 0.1 ? 1 : 0)}%`;

/**
 * @param {number} low
 * @param {number} high
 */
export const range = (low, high) => `${seconds(low)} to ${seconds(high)}`;

/** @param {number} value */
export const tokenRate = (value) => `${number(value)} tokens/s`;

/**
 * The longest sequence that fits, which may be none.
 * @param {number} value
 */
export const length = (value) => (value ? `${whole.format(value)} tokens` : "none");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
