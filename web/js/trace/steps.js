// A trace's reply as cards: the steps of one tile, then the result of them all.
import { el } from "../dom.js";
import { color, heatMap } from "./heat-map.js";

/**
 * @typedef {object} Trace
 * @property {{q_len: number, kv_len: number, tile_queries: number, tile_keys: number, query_tile: number,
 *   key_tile: number, exp: string}} settings
 * @property {number} query_tiles
 * @property {number} key_tiles
 * @property {Record<"max_abs" | "relative" | "max_abs_exp", number | null>} error
 * @property {Record<string, import("./heat-map.js").Tensor>} tensors
 * @property {string[]} warnings
 */

/**
 * The tile's first query and first key.
 * @param {Trace} trace
 */
export const originOf = ({ settings }) => [
  settings.query_tile * settings.tile_queries,
  settings.key_tile * settings.tile_keys,
];

/**
 * @param {string} title
 * @param {string} formula
 * @param {import("./heat-map.js").Map[]} maps
 */
function step(title, formula, maps) {
  const readout = el(
    "p",
    { className: "readout muted", ariaLive: "polite" },
    "Point at a cell for its value.",
  );
  const row = el("div", { className: "maps" }, ...maps.map((map) => heatMap(map, readout)));
  return el(
    "section",
    { className: "card" },
    el("h2", {}, title),
    el("p", { className: "muted" }, formula),
    row,
    readout,
  );
}

/** @param {Trace} trace */
function resultOf({ tensors: { output, exact_output: exact } }) {
  const data = output.data.map((value, i) => (value === null ? null : value - Number(exact.data[i])));
  return step("After the last tile", "O / row sum, for every query, beside softmax(S) V over whole rows.", [
    { title: "Output", tensor: output, peers: [exact] },
    { title: "Exact attention", tensor: exact, peers: [output] },
    { title: "Difference", tensor: { ...output, data } },
  ]);
}

/** @param {Trace} trace */
export function stepsOf(trace) {
  const { tensors } = trace;
  const [query, key] = originOf(trace);
  const byQuery = (/** @type {string} */ title, /** @type {string} */ name) => ({
    title,
    tensor: tensors[name],
    origin: [query, 0],
  });
  const outputs = [tensors.output_before_pv, tensors.output_after_pv];
  return [
    step("1. Scores", "S = scale · Q Kᵀ: queries down, keys across.", [
      byQuery("Q", "q_tile"),
      { title: "K", tensor: tensors.k_tile, origin: [key, 0] },
      { title: "S", tensor: tensors.scores, origin: [query, key] },
    ]),
    step("2. Probabilities", "P = exp(S − max), with the largest score so far.", [
      byQuery("Row max", "row_max"),
      { title: "P", tensor: tensors.probabilities, origin: [query, key] },
    ]),
    step(
      "3. Rescale",
      key
        ? "O and the sum shrink by exp(old max − max). P joins the sum."
        : "The first tile has nothing to rescale. P starts the sum.",
      [
        byQuery("Rescale", "rescale"),
        byQuery("Row sum", "row_sum"),
        { ...byQuery("O before P·V", "output_before_pv"), peers: outputs },
      ],
    ),
    step("4. Values", "O = O + P V. It is not divided by the row sum until the end.", [
      { title: "V", tensor: tensors.v_tile, origin: [key, 0] },
      { ...byQuery("O after P·V", "output_after_pv"), peers: outputs },
    ]),
    resultOf(trace),
  ];
}

/**
 * The score matrix as a grid, with this tile and those that its queries have been through.
 * @param {HTMLCanvasElement} canvas
 * @param {Trace} trace
 */
export function drawTiles(canvas, { settings, query_tiles, key_tiles }) {
  const side = 208;
  const context = Object.assign(canvas, { width: side, height: side }).getContext("2d");
  if (!context) return;
  const [width, height] = [side / key_tiles, side / query_tiles];
  context.fillStyle = color("line");
  context.fillRect(0, 0, side, side);
  context.fillStyle = color("accent");
  context.fillRect(
    settings.key_tile * width,
    settings.query_tile * height,
    Math.max(width, 3),
    Math.max(height, 3),
  );
  context.globalAlpha = 0.35;
  context.fillRect(0, settings.query_tile * height, settings.key_tile * width, Math.max(height, 3));
  for (let x = width; width > 6 && x < side - 1; x += width) context.clearRect(x - 1, 0, 2, side);
  for (let y = height; height > 6 && y < side - 1; y += height) context.clearRect(0, y - 1, side, 2);
}
