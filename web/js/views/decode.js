// Decode cost against sequence length, split by what it is spent on, with any tokens that were measured.
import { createPlot } from "../chart.js";
import { numberField, segments } from "../controls.js";
import { cardHead, el, fill } from "../dom.js";
import * as format from "../format.js";
import { isRoofline, publishedDecodes } from "../evidence.js";
import { heldByHost, nameOfMachine } from "../machine.js";
import { state, subscribe } from "../state.js";
import { axes, curve, defaultEnd, metric, NO_DRAFT, scaleSwitches, sweepContext } from "../sweeps.js";
import { areFarApart, explainMeasured, isOnOtherDevice, measuredSeries } from "./decode-measured.js";
import { runsOfScenario } from "./token-runs.js";

/** @typedef {import("../replies.js").Point} Point */
/** @typedef {{estimate: import("../api.js").Estimate, points: Point[], beside: import("../chart.js").Series[]}} Forecast */

const PLACES = { host_seconds: "Host", link_seconds: "Link", gpu_seconds: "GPU" };

/** @param {Point} point */
const heldAt = ({ offload }) => (offload && heldByHost(offload)) || "nothing";

/**
 * A step's time by where it is spent.
 * @param {Point[]} points
 * @param {boolean} stacked
 * @param {string} totalLabel
 * @returns {import("../chart.js").Series[]}
 */
function splitByPlace(points, stacked, totalLabel) {
  const total = points.map((point) => ({
    x: point.value,
    y: point.decode.seconds,
    note: `The host holds ${heldAt(point)}`,
  }));
  return [
    ...Object.entries(PLACES).map(([name, label], index) => ({
      label,
      data: curve(points, (decode) => decode[name]),
      color: index + 1,
      style: /** @type {"area" | "line"} */ (stacked ? "area" : "line"),
    })),
    { label: totalLabel, data: total, color: 0 },
  ];
}

/**
 * Where a longer context pushes more off the card: a guide at the first such length, and the whole way in words.
 * @param {Point[]} points
 */
function pushes(points) {
  const fitting = points.filter(({ memory }) => memory.fits);
  const first = fitting.find((point) => heldAt(point) !== heldAt(fitting[0]));
  if (!first) return { guides: [], words: "" };
  const [before, last] = [fitting[fitting.indexOf(first) - 1], fitting[fitting.length - 1]];
  return {
    guides: [{ x: first.value, label: `More leaves the GPU by ${format.number(first.value)}` }],
    words:
      `A longer cache pushes weights off the GPU. The host holds ${heldAt(before)} up to ` +
      `${format.length(before.value)}, and ${heldAt(last)} at ${format.length(last.value)}.`,
  };
}

/**
 * Areas cannot be compared on a log axis, so there each part is a line of its own.
 * @param {import("../replies.js").Point[]} points
 * @param {boolean} stacked
 * @param {string} totalLabel
 * @returns {import("../chart.js").Series[]}
 */
function split(points, stacked, totalLabel) {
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
    { label: totalLabel, data: curve(points, (decode) => decode[key]), color: 0 },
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
  const published = (await publishedDecodes(estimate, points, signal)).filter(
    ({ x }) => x >= first && x <= last,
  );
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

/**
 * @param {import("../api.js").Estimate} estimate
 * @param {AbortSignal} signal
 * @returns {Promise<import("../chart.js").Series[]>}
 */
async function undrafted(estimate, signal) {
  if (!estimate.speculation) return [];
  const points = await sweepContext(estimate, signal, NO_DRAFT);
  return [{ label: "Without speculation", data: curve(points, (decode) => decode[metric().key]), color: 4 }];
}

/**
 * @param {import("../api.js").Estimate} estimate
 * @param {boolean} isByPlace the cache's share is then not shown, so neither is where it takes the lead
 */
function landmarks({ memory, scenario, explanation }, isByPlace) {
  const most = memory.max_context;
  const never = memory.obstacle ? "Does not start" : "Out of memory at any length";
  const label = most ? `Out of memory beyond ${format.number(most)}` : never;
  const guides = [{ x: scenario.context, label: `Your context: ${format.tokens(scenario.context)}` }];
  const { key } = metric();
  const crossover = explanation.crossovers[key];
  const heavier = key === "flops" ? "Attention" : "Cache";
  if (crossover && !isByPlace)
    guides.push({ x: crossover, label: `${heavier} outweighs weights: ${format.number(crossover)}` });
  return { limit: { x: most, label }, guides };
}

/**
 * @param {HTMLElement} root
 * @param {import("./history-store.js").RunStore} store
 */
export function mountDecode(root, store) {
  const plot = createPlot("Decode cost against sequence length");
  const end = numberField("to", "To");
  const splits = segments("split", "Split", { place: "By place", part: "Weights and cache" });
  const pushed = el("p", { className: "muted", hidden: true });
  const measuredWords = el("div", { className: "toolbar measured" });
  let automaticScale = "linear";
  const [xScale, yScale] = scaleSwitches(() => automaticScale);
  splits.hidden = true;
  fill(
    root,
    cardHead(
      "Each token's cost as the sequence grows",
      splits,
      segments("metric", "Quantity", { seconds: "Time", bytes: "Bytes", flops: "FLOPs" }),
    ),
    plot.element,
    pushed,
    measuredWords,
    el("div", { className: "toolbar axes" }, numberField("from", "From", "1"), end, xScale, yScale),
  );

  /** @param {Forecast} forecast */
  function draw({ estimate, points, beside }) {
    const isTime = metric().key === "seconds";
    const runs = isTime ? runsOfScenario(store, estimate) : [];
    const measured = measuredSeries(runs, beside, points);
    automaticScale = areFarApart(measured, points) ? "log" : "linear";
    yScale.refresh();
    const logY = (state.y_scale || automaticScale) === "log";

    splits.hidden = !isTime || estimate.decode.host_seconds === undefined;
    const isByPlace = !splits.hidden && state.split === "place";
    const total = runs.some(isOnOtherDevice) ? `Total on ${nameOfMachine(state)}` : "Total";
    const series = [...(isByPlace ? splitByPlace : split)(points, !logY, total), ...beside, ...measured];
    const [{ limit, guides }, moves] = [landmarks(estimate, isByPlace), pushes(points)];
    Object.assign(pushed, { textContent: moves.words, hidden: !moves.words });
    measuredWords.hidden = !isTime;
    fill(measuredWords, ...explainMeasured(store, estimate));
    plot.draw({ ...axes(), logY, limit, guides: [...guides, ...moves.guides], series });
  }

  /** @type {Forecast | undefined} for the state as it is now */
  let current;
  subscribe(() => (current = undefined));
  store.addEventListener("change", () => current && draw(current));

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    end.querySelector("input")?.setAttribute("placeholder", format.tokens(defaultEnd(estimate)));
    const [points, plain] = await Promise.all([sweepContext(estimate, signal), undrafted(estimate, signal)]);
    const beside = [...plain, ...(await evidence(points, estimate, signal))];
    draw((current = { estimate, points, beside }));
  };
}
