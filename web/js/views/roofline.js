// Each op's rate against its arithmetic intensity, under the device's roof.
import * as format from "../format.js";

/** @typedef {import("../replies.js").Step} Step */

/** Fixed, so that a group keeps its colour from one model to the next. */
const COLORS = new Map(Object.entries({ "feed-forward": 1, attention: 2, head: 3, norms: 4, draft: 6 }));
const OTHERS_COLOR = 5;

/** @param {string} group */
export const colorOf = (group) => COLORS.get(group) ?? OTHERS_COLOR;

/**
 * An op with no FLOPs has no place on log axes.
 * @param {import("../replies.js").Op} op
 */
const isOnRoofline = ({ flops, intensity, seconds }) => flops > 0 && intensity > 0 && seconds > 0;

/**
 * @param {Step} step
 * @param {import("../replies.js").Roofline} roofline
 * @param {string} selected an op's name
 * @param {(name: string) => void} select
 * @returns {import("../chart.js").Drawing}
 */
export function rooflineDrawing(step, { bytes_per_s, peaks }, selected, select) {
  const ops = step.ops.filter(isOnRoofline);
  const places = [...ops.map(({ intensity }) => intensity), ...peaks.map(({ ridge }) => ridge)];
  const [left, right] = [Math.min(...places) / 3, Math.max(...places) * 4];
  const roofs = peaks.map(({ math, flops_per_s, ridge }, index) => ({
    label: `Roof: ${format.flopRate(flops_per_s)} in ${math}`,
    color: 0,
    style: /** @type {"dashed" | "line"} */ (index ? "dashed" : "line"),
    data: [
      { x: left, y: left * bytes_per_s },
      { x: ridge, y: flops_per_s },
      { x: right, y: flops_per_s },
    ],
  }));

  /** @param {import("../replies.js").Op} op */
  const mark = ({ name, intensity, flops, seconds, bound }) => ({
    x: intensity,
    y: flops / seconds,
    name,
    size: 4 + 14 * Math.sqrt(seconds / step.seconds),
    note: `${name}: ${format.seconds(seconds)}, ${format.percent(seconds / step.seconds)} of the time, ${bound}-bound`,
    isSelected: name === selected,
  });
  const groups = [...new Set(ops.map(({ group }) => group))].map((group) => ({
    label: group,
    color: colorOf(group),
    style: /** @type {const} */ ("rings"),
    data: ops.filter((op) => op.group === group).map(mark),
  }));
  return {
    series: [...roofs, ...groups],
    xTitle: "Arithmetic intensity (FLOP/byte)",
    yTitle: "Predicted rate",
    formatX: format.number,
    formatY: format.flopRate,
    logX: true,
    logY: true,
    headroom: 2.5,
    guides: [{ x: peaks[0].ridge, label: `Memory-bound below ${format.number(peaks[0].ridge)} FLOP/byte` }],
    onPick: ({ name }) => name && select(name),
  };
}
