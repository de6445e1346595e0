// What is written on a plot over its series: the memory limit, guides, and the names of points.
import { cssValue } from "./marks.js";

/** @typedef {Pick<import("chart.js").Chart, "ctx" | "chartArea" | "scales" | "isDatasetVisible">} Chart */
/** @typedef {import("../chart.js").Drawing} Drawing */

const LINE_HEIGHT = 15;

/**
 * Returns a function that writes text at the first of some places that is inside the plot and still free.
 * @param {Chart} chart
 */
function createWriter({ ctx, chartArea }) {
  /** @type {{left: number, right: number, y: number}[]} */
  const taken = [];
  /**
   * @param {string} text
   * @param {string} color
   * @param {(width: number) => number[][]} places the left end and the middle height of each
   */
  return (text, color, places) => {
    const { width } = ctx.measureText(text);
    const place = places(width).find(
      ([left, y]) =>
        left >= chartArea.left &&
        left + width <= chartArea.right &&
        y > chartArea.top &&
        y < chartArea.bottom - 6 &&
        !taken.some(
          (box) => left < box.right && left + width > box.left && Math.abs(y - box.y) < LINE_HEIGHT - 2,
        ),
    );
    if (!place) return;
    const [left, y] = place;
    taken.push({ left: left - 4, right: left + width + 4, y });
    Object.assign(ctx, { strokeStyle: cssValue("card"), lineWidth: 4, lineJoin: "round", fillStyle: color });
    ctx.strokeText(text, left, y);
    ctx.fillText(text, left, y);
  };
}

/**
 * Heights near the top for the labels of vertical lines, those that would hide no measurement first.
 * @param {Chart} chart
 * @param {Drawing["series"]} series
 */
function freeRows({ chartArea, scales }, series) {
  const marks = series.flatMap(({ style, data }) => (style === "points" ? data : []));
  const hidesMark = (/** @type {number} */ row) =>
    Number(marks.some(({ y }) => Math.abs(scales.y.getPixelForValue(y) - row) < LINE_HEIGHT - 2));
  const rows = [0, 1, 2, 3, 4].map((row) => chartArea.top + 10 + row * LINE_HEIGHT);
  return rows.sort((a, b) => hidesMark(a) - hidesMark(b));
}

/**
 * @param {Chart} chart
 * @param {Drawing} drawing
 */
export function drawNotes(chart, { limit, floor, guides = [], series }) {
  const { ctx, chartArea, scales } = chart;
  const write = createWriter(chart);
  const verticals = guides
    .filter(({ x }) => x >= scales.x.min && x <= scales.x.max)
    .map(({ x, label }) => ({ at: scales.x.getPixelForValue(x), label, color: cssValue("muted") }));
  ctx.save();
  ctx.font = `500 11.5px ${cssValue("sans")}`;
  ctx.textBaseline = "middle";
  if (limit && limit.x < scales.x.max) {
    const at = scales.x.getPixelForValue(Math.max(limit.x, scales.x.min));
    ctx.fillStyle = `${cssValue("bad")}1a`;
    ctx.fillRect(at, chartArea.top, chartArea.right - at, chartArea.height);
    verticals.unshift({ at, label: limit.label, color: cssValue("bad") });
  }
  if (floor && floor.x > scales.x.min) {
    const at = scales.x.getPixelForValue(floor.x);
    ctx.fillStyle = `${cssValue("bad")}1a`;
    ctx.fillRect(chartArea.left, chartArea.top, at - chartArea.left, chartArea.height);
    verticals.unshift({ at, label: floor.label, color: cssValue("bad") });
  }
  for (const { at, color } of verticals) {
    ctx.fillStyle = color;
    for (let y = chartArea.top; y < chartArea.bottom - 2; y += 5) ctx.fillRect(Math.round(at), y, 1, 3);
  }
  const rows = freeRows(chart, series);
  // The plot's edge is a last resort, for a label that has room on neither side of its line.
  for (const { at, label, color } of verticals)
    write(label, color, (width) => [
      ...rows.flatMap((y) => [at - width - 6, at + 7].map((left) => [left, y])),
      ...rows.map((y) => [chartArea.left + 4, y]),
    ]);

  const named = series
    .flatMap(({ data }, index) => (chart.isDatasetVisible(index) ? data.filter(({ name }) => name) : []))
    .sort((a, b) => Number(b.isSelected ?? 0) - Number(a.isSelected ?? 0) || (b.size ?? 0) - (a.size ?? 0));
  /** @type {number[][]} */
  const spots = [];
  for (const { x, y, name = "", size = 4, isSelected } of named) {
    const [left, middle] = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
    // Of marks that lie on one another, only the largest is named.
    if (spots.some(([across, down]) => Math.hypot(across - left, down - middle) < LINE_HEIGHT)) continue;
    spots.push([left, middle]);
    if (isSelected) {
      Object.assign(ctx, {
        fillStyle: `${cssValue("marker")}66`,
        strokeStyle: cssValue("text"),
        lineWidth: 1.5,
      });
      ctx.beginPath();
      ctx.arc(left, middle, size + 4, 0, 2 * Math.PI);
      ctx.fill();
      ctx.stroke();
    }
    write(name, cssValue("text"), (width) => [
      [left + size + 7, middle + 4],
      [left - size - 7 - width, middle - 8],
      [left + size + 7, middle + 4 + LINE_HEIGHT],
    ]);
  }
  ctx.restore();
}
