// What the two Accuracy pages share, so that they read alike.
import * as format from "../format.js";

/** With fewer measurements, "nine in ten" would be only the worst of them. */
const ENOUGH_FOR_A_TAIL = 10;

/** @param {import("../replies.js").FigureError} error */
export const spreadText = ({ count, median, p90 }) =>
  `${count === 1 ? "the forecast is" : "half of the forecasts are"} within ${format.percent(median)}` +
  (count < ENOUGH_FOR_A_TAIL ? "" : `, and nine in ten within ${format.percent(p90)}`);

/**
 * What to highlight in a verdict.
 * @param {string} lead
 */
export const keysOf = (lead) =>
  lead.match(/was not timed|nothing like it was measured|not known|(?<=(?:is|are) )within [\d.]+%/g) ?? [];

/**
 * The measurements that a verdict rests on: larger than the rest, and in the colour of text.
 * @param {string} label
 * @param {import("../chart.js").Mark[]} marks
 * @returns {import("../chart.js").Series}
 */
export const standingOut = (label, marks) => ({
  label,
  color: 0,
  style: "points",
  data: marks.map((mark) => ({ ...mark, size: 3.5 })),
});
