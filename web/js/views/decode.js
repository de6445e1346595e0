// Decode cost against sequence length, split by what it is spent on.
import { createPlot } from "../chart.js";
import { numberField, segments } from "../controls.js";
import { cardHead, el, fill } from "../dom.js";
import * as format from "../format.js";
import { isRoofline, publishedDecodes } from "../evidence.js";
import { axes, curve, defaultEnd, metric, scaleSwitches, sweepContext } from "../sweeps.js";

/**
 * Areas cannot be compared on a log axis, so there each part is a line of its own.
 * @param {import("../replies.js").Point[]} points
 * @param {boolean} stacked
 * @returns {import("../chart.js").Series[]}
 */
function split(points, stacked) {
  const { key, parts } = metric();
  const style = stacked ? "area" : "line";
  const [first, second] = Object.keys(parts);
  const rest = curve(points, (decode) => Math.max(0, decode[key] - decode[first] - decode[second]));
  return [
    ...Object.entries(parts).map(([name, label], index) => ({
      label,
      data: curve(points, (decode) => decode[name]),
      color: index + 1,
      style: /** @type {typeof style} */ (style),
    })),
    { label: "The rest", data: rest, color: 3, style },
    { label: "Total", data: curve(points, (decode) => decode[key]), color: 0 },
  ];
}

/**
 * What stands around an engine's forecast: its band, the ideal line, and published timings of the same scenario.
 * @param {import("../replies.js").Point[]} points
 * @param {import("../api.js").Estimate} estimate
 * @param {AbortSignal} signal
 * @returns {Promise<import("../chart.js").Series[]>}
 */
async function evidence(points, estimate, signal) {
  if (metric().key !== "seconds" || isRoofline(estimate)) return [];
  const [first, last] = [points[0].value, points[points.length - 1].value];
  const published = (await publishedDecodes(estimate, signal)).filter(({ x }) => x >= first && x <= last);
  return [
    { label: "80% band", data: curve(points, (decode) => decode.seconds_high), color: 0, style: "band" },
    {
      label: "80% band, low end",
      data: curve(points, (decode) => decode.seconds_low),
      color: 0,
      style: "edge",
    },
    { label: "Ideal", data: curve(points, (decode) => decode.ideal_seconds), color: 0, style: "dashed" },
    ...(published.length
      ? [{ label: "Published", data: published, color: 5, style: /** @type {const} */ ("points") }]
      : []),
  ];
}

/** @param {import("../api.js").Estimate} estimate */
function landmarks({ memory, scenario, explanation }) {
  const most = memory.max_context;
  const never = memory.obstacle ? "Does not start" : "Out of memory at any length";
  const label = most ? `Out of memory beyond ${format.number(most)}` : never;
  const guides = [{ x: scenario.context, label: `Your context: ${format.tokens(scenario.context)}` }];
  const { key } = metric();
  const crossover = explanation.crossovers[key];
  const heavier = key === "flops" ? "Attention" : "Cache";
  if (crossover)
    guides.push({ x: crossover, label: `${heavier} outweighs weights: ${format.number(crossover)}` });
  return { limit: { x: most, label }, guides };
}

/** @param {HTMLElement} root */
export function mountDecode(root) {
  const plot = createPlot("Decode cost against sequence length");
  const end = numberField("to", "To");
  fill(
    root,
    cardHead(
      "Each token's cost as the sequence grows",
      segments("metric", "Quantity", { seconds: "Time", bytes: "Bytes", flops: "FLOPs" }),
    ),
    plot.element,
    el("div", { className: "toolbar axes" }, numberField("from", "From", "1"), end, ...scaleSwitches()),
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    end.querySelector("input")?.setAttribute("placeholder", format.tokens(defaultEnd(estimate)));
    const points = await sweepContext(estimate, signal);
    const series = [...split(points, !axes().logY), ...(await evidence(points, estimate, signal))];
    plot.draw({ ...axes(), ...landmarks(estimate), series });
  };
}
