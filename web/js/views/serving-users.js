// How many users the devices serve at once within the targets.
import { createPlot } from "../chart.js";
import { el, tile } from "../dom.js";
import * as format from "../format.js";
import { paceText, tokenTarget } from "./demand.js";
import { costText, priceTiles, timeTile } from "./serving-load.js";
import { plotCard } from "./tool-parts.js";

/**
 * @typedef {Record<string, number>} Load the figures at one batch
 * @typedef {Load & {meets: boolean, limited_by: string}} Capacity
 * @typedef {import("./demand.js").Targets} Targets
 */

/** @type {Record<string, string>} */
const LIMITS = {
  memory: "Memory for the KV cache is what stops one more.",
  max_sequences: "The engine runs no more at once.",
  per_token_seconds: "One more would miss the target for each token.",
  first_token_seconds: "One more would miss the target for the first token.",
};

/** @param {Targets} targets */
function promised(targets) {
  const { first_token_seconds: first, percentile } = targets;
  const parts = [paceText(targets), first && `within ${format.seconds(first)} to the first token`].filter(
    Boolean,
  );
  return parts.length ? ` ${parts.join(" and ")}${percentile ? ` for ${percentile}% of requests` : ""}` : "";
}

/**
 * @param {any} serving
 * @param {Targets} targets
 * @param {import("./serving.js").Names} names
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf({ capacity, tight }, targets, { devices, model, lengths }) {
  if (!capacity.meets)
    return {
      lead: `${devices} cannot serve even one user of ${model}${promised(targets)}.`,
      keys: ["cannot serve even one user"],
      rest:
        `Alone, a user gets the first token in ${format.seconds(capacity.first_token_seconds)}, and then one ` +
        `every ${format.seconds(capacity.per_token_seconds)}.`,
    };
  const users = format.counted(capacity.batch, "user");
  const cost = costText(capacity);
  return {
    lead: `${devices} can serve ${users} of ${model} at once${promised(targets)}${cost && `, at ${cost}`}.`,
    keys: cost ? [users, cost] : [users],
    rest: [
      LIMITS[capacity.limited_by],
      tight && "Memory is tight: the margin by which it starts is within the forecast's error.",
      lengths,
      !cost && "Give a device's hourly price to see what tokens cost.",
    ]
      .filter(Boolean)
      .join(" "),
  };
}

/**
 * The capacity holds for the forecast's middle. This is the largest load of the curve that is safe at its slow end.
 * @param {Load[]} curve
 * @param {Capacity} capacity
 * @param {Targets} targets
 */
function safeUsers(curve, capacity, targets) {
  const isSafe = (/** @type {Load} */ load) =>
    load.first_token_seconds_high <= (targets.first_token_seconds ?? Infinity) &&
    load.per_token_seconds_high <= (tokenTarget(targets) ?? Infinity);
  return (isSafe(capacity) ? capacity : curve.findLast(isSafe))?.batch ?? 0;
}

/**
 * @param {Capacity} capacity
 * @param {number} [safe] if there is a curve to tell it
 */
function tiles(capacity, safe) {
  const slowEnd =
    safe === undefined
      ? "at the forecast's middle"
      : `${safe ? `at least ${format.number(safe)}` : "none"} at the band's slow end`;
  return [
    tile(
      "Users at once",
      capacity.meets ? format.number(capacity.batch) : "None",
      capacity.meets ? slowEnd : "the rest is for one user",
      capacity.meets ? "" : "bad",
    ),
    timeTile("Each token", capacity, "per_token_seconds"),
    timeTile("First token", capacity, "first_token_seconds"),
    tile("Output", `${format.number(capacity.tokens_per_s)}/s`, "tokens, of all users together"),
    ...priceTiles(capacity),
  ];
}

/**
 * @param {Capacity} capacity
 * @param {import("../chart.js").Mark} mark
 * @returns {import("../chart.js").Series[]}
 */
const ring = ({ meets }, mark) =>
  meets ? [{ label: "Capacity", data: [{ ...mark, size: 6 }], color: 2, style: "rings" }] : [];

/**
 * @param {Load[]} curve
 * @param {Capacity} capacity
 * @param {number | null} target
 * @returns {import("../chart.js").Drawing}
 */
function latencyDrawing(curve, capacity, target) {
  const loads = [...curve.filter(({ batch }) => batch !== capacity.batch), capacity];
  loads.sort((a, b) => a.batch - b.batch);
  const along = (/** @type {(load: Load) => number} */ y) =>
    loads.map((load) => ({ x: load.batch, y: y(load) }));
  /** @type {import("../chart.js").Series[]} */
  const series = [
    { label: "Predicted", data: along((load) => load.per_token_seconds), color: 1 },
    { label: "80% band", data: along((load) => load.per_token_seconds_high), color: 1, style: "band" },
    { label: "Low end", data: along((load) => load.per_token_seconds_low), color: 1, style: "edge" },
  ];
  series.push(...ring(capacity, { x: capacity.batch, y: capacity.per_token_seconds }));
  if (target)
    series.push({
      label: `Target, ${format.seconds(target)}`,
      data: along(() => target),
      color: 0,
      style: "dashed",
    });
  return {
    series,
    xTitle: "Users at once",
    yTitle: "Time for each token",
    formatX: format.number,
    formatY: format.seconds,
    logX: true,
    logY: false,
    headroom: 1.1,
    limit: {
      x: capacity.batch,
      label: capacity.meets ? `Up to ${format.counted(capacity.batch, "user")}` : "Misses",
    },
  };
}

/**
 * @param {Load[]} curve
 * @param {Capacity} capacity
 * @returns {import("../chart.js").Drawing}
 */
function throughputDrawing(curve, capacity) {
  const mark = (/** @type {Load} */ load) => ({
    x: load.tokens_per_s_per_user,
    y: load.tokens_per_s,
    note: `${format.counted(load.batch, "user")}; first token in ${format.seconds(load.first_token_seconds)}`,
  });
  return {
    series: [
      { label: "From one user to as many as fit", data: curve.map(mark), color: 1 },
      ...ring(capacity, mark(capacity)),
    ],
    xTitle: "Each user's speed (tokens/s)",
    yTitle: "Output in all (tokens/s)",
    formatX: format.number,
    formatY: format.number,
    logX: false,
    logY: false,
  };
}

/** @returns {import("./serving.js").Answer} */
export function createUsersAnswer() {
  const latency = createPlot("Time for each token against the number of users, with the target");
  const throughput = createPlot("Throughput against each user's speed");
  return {
    plots: el(
      "div",
      { className: "plots", hidden: true },
      plotCard("Each token slows as users join", latency),
      plotCard("Throughput against each user's speed", throughput),
    ),
    verdictOf,
    tiles: ({ curve, capacity }, targets) => tiles(capacity, curve && safeUsers(curve, capacity, targets)),
    heading: ({ batch }) => `With ${format.counted(batch, "user")}`,
    launch: ({ capacity }) => [`The command for ${format.counted(capacity.batch, "user")}`, capacity.launch],
    draw({ curve, capacity }, targets, caption) {
      latency.draw({ ...latencyDrawing(curve, capacity, tokenTarget(targets)), caption });
      throughput.draw({ ...throughputDrawing(curve, capacity), caption });
    },
  };
}
