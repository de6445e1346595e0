// Choosing a plot's mark by keyboard: the arrows go from one to the next, and Enter picks it.
import * as format from "../format.js";

/** @type {Record<string, [number, number]>} How far each key moves among the series, and along one. */
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** @type {(value: number, count: number) => number} */
const within = (value, count) => Math.max(0, Math.min(value, count - 1));

/**
 * @param {HTMLCanvasElement} canvas
 * @param {HTMLElement} said is read out
 * @param {() => {chart?: import("chart.js").Chart<"line", any>, drawing: import("../chart.js").Drawing}} shown
 */
export function pickByKeys(canvas, said, shown) {
  let [datasetIndex, index] = [0, -1];
  canvas.addEventListener("keydown", (event) => {
    const { chart, drawing } = shown();
    const move = MOVES[event.key] ?? (event.key === "Enter" && index >= 0 && [0, 0]);
    if (!chart || !drawing.onPick || !move) return;
    event.preventDefault();
    datasetIndex = within(datasetIndex + move[0], drawing.series.length);
    const { label, data } = drawing.series[datasetIndex];
    // A series need not be in the order of its axis.
    const rising = (data.at(-1)?.x ?? 0) >= (data[0]?.x ?? 0) ? 1 : -1;
    index = within(index + move[1] * rising, data.length);
    const mark = data[index];
    if (!mark) return;
    if (event.key === "Enter") return drawing.onPick(mark);
    chart.setActiveElements([{ datasetIndex, index }]);
    chart.tooltip?.setActiveElements([{ datasetIndex, index }], { x: 0, y: 0 });
    chart.update();
    const { formatX = format.tokens, formatY } = drawing;
    said.textContent = `${label}: ${formatX(mark.x)}, ${formatY(mark.y)}. ${mark.note ?? ""}`;
  });
}
