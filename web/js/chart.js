// Plots, by default against a length in tokens, each with a legend and export buttons. Only this file and plot/
// know Chart.js.
import { el, fill } from "./dom.js";
import { exportButtons } from "./export.js";
import * as format from "./format.js";
import { pickByKeys } from "./plot/keys.js";
import { cssValue, dataset, swatch } from "./plot/marks.js";
import { drawNotes } from "./plot/notes.js";
import { options } from "./plot/options.js";
import { currentLink } from "./state.js";
import { subject } from "./subject.js";

/** @type {typeof import("chart.js").Chart} */
const Chart = /** @type {any} */ (globalThis).Chart;

/**
 * @typedef {object} Mark
 * @property {number} x
 * @property {number} y
 * @property {string} [note] for the tooltip
 * @property {string} [name] written beside it, if there is room
 * @property {number} [size] its radius
 * @property {boolean} [isSelected] it is ringed, and named before any other
 * @property {boolean} [isOut] the line is dotted up to it: it does not fit in memory
 *
 * @typedef {object} Series
 * @property {string} label
 * @property {Mark[]} data
 * @property {number} color from 1 to 6, each with its shape; 0 is the colour of text
 * @property {"line" | "dashed" | "area" | "points" | "dots" | "rings" | "band" | "edge"} [style] points and dots are
 *   measurements, and rings predictions; areas are stacked; a band fills the room up to the edge that follows it
 *
 * @typedef {object} Drawing
 * @property {Series[]} series
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {(value: number) => string} formatY
 * @property {(value: number) => string} [formatX] if x is no length
 * @property {boolean} logX
 * @property {boolean} logY
 * @property {{x: number, label: string}} [limit] what lies beyond it is shaded
 * @property {{x: number, label: string}} [floor] what lies before it is shaded
 * @property {number} [ceiling] the y axis ends here, whatever lies above
 * @property {{x: number, label: string}[]} [guides] vertical lines
 * @property {number} [headroom] the y axis reaches this many times the highest line, and a log one as far below
 * @property {import("./subject.js").Subject} [about] for exports, if it is not what the view is about
 * @property {(mark: Mark) => void} [onPick] called with the mark nearest to a click
 */

const PICTURE = { width: 1100, height: 620 };
/** As much of a caption as fits on a line of the picture, up to the end of a word. */
const LINE = /\S.{0,139}(?=\s|$)|\S{140}/g;

/** @param {Drawing} drawing */
const aboutOf = (drawing) => drawing.about ?? subject();

/** Exports hold plain numbers, so their headings need the unit that the axis writes on each tick. */
const UNITS = new Map([
  [format.seconds, "seconds"],
  [format.bytes, "bytes"],
  [format.flops, "FLOPs"],
  [format.flopRate, "FLOP/s"],
  [format.tokenRate, "tokens/s"],
  [format.percent, "fraction"],
]);

/** @param {Drawing} drawing */
function axisNames({ xTitle, yTitle, formatX, formatY }) {
  const [xUnit, yUnit] = [formatX && UNITS.get(formatX), UNITS.get(formatY)];
  return { x: xUnit ? `${xTitle} (${xUnit})` : xTitle, y: yUnit ? `${yTitle} (${yUnit})` : yTitle };
}

/**
 * The plot at one size whatever the window's, with its title and legend on it.
 * @param {string} title
 * @param {Drawing} drawing
 * @param {Set<string>} hidden labels
 * @returns {Promise<Blob>}
 */
function picture(title, drawing, hidden) {
  const canvas = el("canvas", PICTURE);
  const [color, family] = [cssValue("text"), cssValue("sans")];
  const chart = new Chart(canvas, {
    type: "line",
    data: { datasets: datasets(drawing, hidden) },
    options: {
      ...options(drawing),
      responsive: false,
      devicePixelRatio: 2,
      layout: { padding: 20 },
      plugins: {
        title: { display: true, text: title, align: "start", color, font: { family, size: 18 } },
        subtitle: {
          display: true,
          text: aboutOf(drawing).caption.match(LINE) ?? "",
          padding: { bottom: 16 },
          align: "start",
          color,
          font: { family, size: 13 },
        },
        legend: {
          position: "bottom",
          labels: {
            color,
            font: { family },
            usePointStyle: true,
            generateLabels: ({ data }) =>
              drawing.series.flatMap(({ label, style }, index) =>
                style === "edge" || hidden.has(label)
                  ? []
                  : [legendItem(data.datasets[index], drawing.series[index], color)],
              ),
          },
        },
      },
    },
    plugins: [
      {
        id: "sheet",
        beforeDraw: ({ ctx }) => {
          ctx.fillStyle = cssValue("card");
          ctx.fillRect(0, 0, PICTURE.width, PICTURE.height);
        },
        afterDatasetsDraw: (drawn) => drawNotes(drawn, drawing),
      },
    ],
  });
  return new Promise((resolve) =>
    canvas.toBlob((blob) => {
      chart.destroy();
      resolve(blob ?? new Blob());
    }),
  );
}

/**
 * @param {any} look a series' dataset
 * @param {Series} series
 * @param {string} fontColor
 * @returns {import("chart.js").LegendItem}
 */
function legendItem(look, { label, style }, fontColor) {
  const isFill = style === "area" || style === "band";
  return {
    text: label,
    fontColor,
    pointStyle: isFill ? "rect" : look.pointRadius ? look.pointStyle : "line",
    rotation: look.pointRadius ? look.pointRotation : 0,
    fillStyle: isFill ? look.backgroundColor : look.pointBackgroundColor,
    strokeStyle: style === "band" ? look.backgroundColor : look.borderColor,
    lineWidth: 1.5,
    lineDash: style === "dashed" ? [3, 2] : [],
  };
}

/**
 * @param {Drawing} drawing
 * @param {Set<string>} hidden labels; a band's edge goes with it
 */
const datasets = ({ series }, hidden) =>
  series.map((one, index) => ({
    ...dataset(one, index, series),
    hidden: hidden.has(series[one.style === "edge" ? index - 1 : index].label),
  }));

/**
 * Put `element` in the page, then call `draw` as often as needed.
 * @param {string} description for screen readers, and the title of its exports
 */
export function createPlot(description) {
  const canvas = el("canvas", { role: "img", ariaLabel: description });
  const legend = el("div", { className: "legend", role: "group", ariaLabel: "Series to show" });
  /** @type {Set<string>} */
  const hidden = new Set();
  /** @type {import("chart.js").Chart<"line", Mark[]> | undefined} */
  let chart;
  /** @type {Drawing} */
  let shown;

  const exports = exportButtons(description, {
    about: () => aboutOf(shown),
    png: () => picture(description, shown, hidden),
    csv: () => [
      ["Series", ...Object.values(axisNames(shown)), "Note"],
      ...shown.series.flatMap(({ label, data }) => data.map(({ x, y, note }) => [label, x, y, note])),
    ],
    json: () => ({
      pertoken_plot: 1,
      title: description,
      caption: aboutOf(shown).caption,
      link: currentLink(),
      ...axisNames(shown),
      series: shown.series.map(({ label, data }) => ({
        label,
        points: data.map(({ x, y, note }) => ({ x, y, note })),
      })),
    }),
  });
  exports.hidden = true;

  function paint() {
    const content = { data: { datasets: datasets(shown, hidden) }, options: options(shown) };
    if (chart) Object.assign(chart, content).update();
    else
      chart = new Chart(canvas, {
        type: "line",
        ...content,
        plugins: [{ id: "notes", afterDatasetsDraw: (drawn) => drawNotes(drawn, shown) }],
      });
  }

  /** @param {Series} series */
  function legendButton(series) {
    const { label } = series;
    const button = el(
      "button",
      { type: "button", ariaPressed: String(!hidden.has(label)) },
      swatch(series, shown.series),
      label,
    );
    button.addEventListener("click", () => {
      if (!hidden.delete(label)) hidden.add(label);
      button.ariaPressed = String(!hidden.has(label));
      paint();
    });
    return button;
  }

  /** @param {Drawing} drawing */
  function draw(drawing) {
    shown = drawing;
    exports.hidden = false;
    if (drawing.onPick) canvas.tabIndex = 0;
    fill(legend, ...drawing.series.filter(({ style }) => style !== "edge").map(legendButton));
    paint();
  }

  canvas.addEventListener("click", (event) => {
    const [nearest] = chart?.getElementsAtEventForMode(event, "nearest", { intersect: false }, false) ?? [];
    if (nearest) shown.onPick?.(shown.series[nearest.datasetIndex].data[nearest.index]);
  });
  const said = el("p", { className: "unseen", ariaLive: "polite" });
  pickByKeys(canvas, said, () => ({ chart, drawing: shown }));
  document.addEventListener("theme-changed", () => chart && paint());

  const head = el("div", { className: "plot-head" }, legend, exports);
  return {
    element: el("div", { className: "plot" }, head, el("div", { className: "plot-area" }, canvas, said)),
    draw,
  };
}
