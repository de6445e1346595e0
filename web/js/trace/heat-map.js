// A matrix as a heat map: orange above zero, blue below, and grey where there is no number.
import { el } from "../dom.js";

/**
 * @typedef {{dims: number[], data: (number | null)[]}} Tensor
 *
 * @typedef {object} Map
 * @property {string} title
 * @property {Tensor} tensor
 * @property {number[]} [origin] the row and the column of its first cell, in the whole problem
 * @property {Tensor[]} [peers] others that share its colours
 */

/** @type {Record<string, number[] | undefined>} */
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** @param {string} name one of base.css's colours */
export const color = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {string} name */
const channels = (name) => [1, 3, 5].map((at) => parseInt(color(name).slice(at, at + 2), 16));

/** @param {number} value */
export const short = (value) =>
  value && (Math.abs(value) < 0.01 || Math.abs(value) >= 1e4)
    ? value.toExponential(1)
    : String(Number(value.toPrecision(2)));

/**
 * The values that get the fullest colours. Zero is always colourless, and both signs have one scale.
 * @param {Tensor[]} tensors
 */
function rangeOf(tensors) {
  let [low, high] = [0, 0];
  for (const { data } of tensors)
    for (const value of data) [low, high] = [Math.min(low, value ?? 0), Math.max(high, value ?? 0)];
  const size = Math.max(-low, high);
  return { low: low < 0 ? -size : 0, high: size };
}

/**
 * @param {Tensor} tensor
 * @param {number} high
 */
function paint({ dims: [height, width], data }, high) {
  const [below, above, none] = ["series-1", "series-2", "series-6"].map(channels);
  const image = new ImageData(width, height);
  data.forEach((value, i) => {
    image.data.set(value === null ? none : value < 0 ? below : above, 4 * i);
    image.data[4 * i + 3] = value === null ? 110 : (255 * Math.abs(value)) / high;
  });
  const canvas = el("canvas", { width, height, role: "img", tabIndex: 0 });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * The cell under the pointer, when `element` shows a grid of that size.
 * @param {MouseEvent} event
 * @param {HTMLElement} element
 * @param {number[]} dims
 */
export function cellAt({ clientX, clientY }, element, dims) {
  const { top, left, width, height } = element.getBoundingClientRect();
  const shares = [(clientY - top) / height, (clientX - left) / width];
  return dims.map((size, axis) => Math.max(0, Math.min(size - 1, Math.floor(shares[axis] * size))));
}

/**
 * @param {Map} map
 * @param {HTMLElement} readout shows the value under the pointer, or where the arrow keys have led
 */
export function heatMap({ title, tensor, origin = [0, 0], peers = [] }, readout) {
  const { low, high } = rangeOf([tensor, ...peers]);
  const columns = tensor.dims[1];
  const canvas = paint(tensor, high);
  canvas.ariaLabel = `${title}, ${tensor.dims.join(" by ")}, within ${short(low)} and ${short(high)}`;
  let cell = [0, 0];
  const read = (/** @type {number[]} */ [row, column]) => {
    cell = [row, column];
    const index = columns > 1 ? `${origin[0] + row}, ${origin[1] + column}` : origin[0] + row;
    readout.textContent = `${title} [${index}] = ${tensor.data[row * columns + column] ?? "not finite (masked, in the scores)"}`;
  };
  canvas.onpointermove = canvas.onpointerdown = (event) => read(cellAt(event, canvas, tensor.dims));
  canvas.onfocus = () => read(cell);
  canvas.onkeydown = (event) => {
    const move = MOVES[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    read(cell.map((at, axis) => Math.max(0, Math.min(tensor.dims[axis] - 1, at + move[axis]))));
  };
  const ramp = el("div", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${low ? "var(--series-1), " : ""}transparent, var(--series-2))`;
  return el(
    "figure",
    { className: columns > 1 ? "map" : "map column" },
    el("figcaption", { title }, title),
    canvas,
    ramp,
    el("div", { className: "ends" }, el("span", {}, short(low)), el("span", {}, short(high))),
  );
}
