// How a series looks. Lines and hollow marks are predictions; filled marks are measurements. Each colour has its
// own shape and texture, so that no plot depends on colour alone.
import { el } from "../dom.js";

/** @typedef {import("../chart.js").Series} Series */

/** Chart.js's name for each shape, and its outline for the legend. */
const SHAPES = /** @type {const} */ ([
  { name: "circle", rotation: 0, path: "M7 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0" },
  { name: "triangle", rotation: 0, path: "M11 1.5l4.5 8.5h-9z" },
  { name: "rect", rotation: 0, path: "M7.5 2.5h7v7h-7z" },
  { name: "rectRot", rotation: 0, path: "M11 1l5 5-5 5-5-5z" },
  { name: "triangle", rotation: 180, path: "M11 10.5l4.5-8.5h-9z" },
  { name: "triangle", rotation: 90, path: "M15.5 6l-8.5 4.5v-9z" },
]);
const DASH = [6, 4];
const DOTS = [2, 3];
const MARKS_ON_A_LINE = 4;

/** @type {Map<string, string>} To read a style makes the browser restyle all that has changed on the page. */
const themed = new Map();
document.addEventListener("theme-changed", () => themed.clear());

/** @param {string} name */
export function cssValue(name) {
  const value =
    themed.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  themed.set(name, value);
  return value;
}

/** @param {number} color */
const inkName = (color) => (color ? `series-${((color - 1) % SHAPES.length) + 1}` : "text");

/** @param {number} color */
const shapeOf = (color) => SHAPES[Math.max(0, color - 1) % SHAPES.length];

/**
 * Every second colour is hatched, which tells neighbours in a stack apart.
 * @param {number} color
 */
function areaFill(color) {
  const ink = cssValue(inkName(color));
  const context = el("canvas", { width: 7, height: 7 }).getContext("2d");
  if (color % 2 || !context) return `${ink}66`;
  context.fillStyle = `${ink}55`;
  context.fillRect(0, 0, 7, 7);
  context.fillStyle = ink;
  for (let i = 0; i < 7; i++) context.fillRect(i, 6 - i, 1, 1);
  return context.createPattern(context.canvas, "repeat") ?? ink;
}

/** @param {Series} series */
const isColoredLine = ({ color, style = "line" }) => color > 0 && (style === "line" || style === "dashed");

/**
 * A line needs its shape only among other coloured lines.
 * @param {Series} series
 * @param {Series[]} all
 */
const isMarked = (series, all) =>
  isColoredLine(series) && all.some((other) => isColoredLine(other) && other.color !== series.color);

/**
 * @param {Series} series
 * @param {Series[]} all
 * @returns {number | number[]}
 */
function radii(series, all) {
  const { data, color, style } = series;
  if (style === "dots") return 2.5;
  if (style === "points" || style === "rings" || data.length === 1)
    return data.map(({ size }) => size ?? 4.5);
  if (!isMarked(series, all)) return 0;
  // Staggered by colour, so that lines that coincide all show.
  const every = Math.ceil(data.length / MARKS_ON_A_LINE);
  const offset = Math.floor((every * ((color - 0.5) % SHAPES.length)) / SHAPES.length);
  return data.map((_, index) => (index % every === offset ? 4 : 0));
}

/**
 * @param {Series} series
 * @param {number} index areas come first
 * @param {Series[]} all
 */
export function dataset(series, index, all) {
  const { label, data, color, style = "line" } = series;
  const ink = cssValue(inkName(color));
  const isArea = style === "area";
  const isOutline = style === "band" || style === "edge";
  const isFilled = style === "points" || style === "dots";
  const shape = shapeOf(color);
  return {
    label,
    data,
    borderColor: ink,
    backgroundColor: isArea ? areaFill(color) : isOutline ? `${ink}1c` : ink,
    borderWidth: isOutline ? 0 : isArea ? 1 : style === "dashed" ? 1.5 : 2,
    borderDash: style === "dashed" ? DASH : [],
    segment: data.some(({ isOut }) => isOut)
      ? {
          borderDash: (/** @type {{p1DataIndex: number}} */ { p1DataIndex }) =>
            data[p1DataIndex]?.isOut ? DOTS : undefined,
        }
      : undefined,
    fill: isArea ? (index ? "-1" : "origin") : style === "band" && "+1",
    stack: isArea ? "areas" : `${index}`,
    order: isArea ? 2 : isFilled || style === "rings" ? 0 : 1,
    showLine: !isFilled && style !== "rings",
    pointStyle: shape.name,
    pointRotation: shape.rotation,
    pointRadius: radii(series, all),
    pointHoverRadius: isOutline || isArea ? 0 : data.map(({ size }) => (size ?? 4) + 2),
    pointBorderWidth: style === "dots" ? 0 : 1.5,
    pointBackgroundColor: style === "dots" ? `${ink}b0` : isFilled ? ink : `${cssValue("card")}b0`,
  };
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * A series in small, for a legend or a table.
 * @param {Pick<Series, "color" | "style">} series
 * @param {Series[]} [all] those on its plot; without them a line always has its shape
 */
export function swatch({ color, style = "line" }, all) {
  const picture = svg("svg", { class: "swatch", viewBox: "0 0 22 12", "aria-hidden": "true" });
  picture.style.color = `var(--${inkName(color)})`;
  const draw = (/** @type {string} */ d, /** @type {Record<string, string>} */ paint) =>
    picture.appendChild(svg("path", { d, stroke: "currentColor", "stroke-width": "1.5", ...paint }));
  const box = "M2 1h18v10H2z";
  if (style === "band") draw(box, { fill: "currentColor", stroke: "none", opacity: "0.16" });
  else if (style === "area") {
    draw(box, { fill: "currentColor", "fill-opacity": "0.4", "stroke-width": "1" });
    if (color % 2 === 0) draw("M3 11l10-10M9 11l10-10M2 6l5-5M15 11l5-5", { "stroke-width": "1" });
  } else if (style === "points" || style === "dots") draw(shapeOf(color).path, { fill: "currentColor" });
  else {
    if (style !== "rings") draw("M0 6h22", style === "dashed" ? { "stroke-dasharray": "5 3" } : {});
    if (style === "rings" || !all || isMarked({ label: "", data: [], color, style }, all))
      draw(shapeOf(color).path, {}).style.fill = "var(--card)";
  }
  return picture;
}
