// How many users the devices serve at once within the targets.
import { createPlot } from "../chart.js";
import { el, tile } from "../dom.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { paceText, tokenTarget } from "./demand.js";
import { costText, priceTiles, timeTile } from "./serving-load.js";
import { plotCard, sentences } from "./tool-parts.js";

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
 * The load that the answer leads with: the users that were asked about, or else as many as keep the targets.
 * @param {any} serving
 */
const leading = (serving) => (state.in_flight.trim() || serving.batch > 1 ? serving : serving.capacity);

/** @type {import("./serving.js").Answer["verdictOf"]} */
function verdictOf(serving, targets, names) {
  const { batch, capacity, per_token_seconds: each, first_token_seconds: first } = serving;
  if (leading(serving) === capacity) return capacityVerdict(serving, targets, names);
  const most = capacityVerdict(serving, targets, { ...names, devices: "It" }, { withCost: false });
  const [users, pace] = [format.counted(batch, "user"), `${format.seconds(each)} a token`];
  const meets = serving.meets ?? (capacity.meets && batch <= capacity.batch);
  const outcome = promised(targets) ? `, which ${meets ? "keeps" : "misses"} the targets` : "";
  return {
    lead:
      `With ${users} of ${names.model}, ${names.devices} would take ${pace} and ${format.seconds(first)} ` +
      `to the first${outcome}.`,
    keys: [users, pace, "misses"],
    rest: sentences(most.lead, most.rest),
  };
}

/**
 * @param {any} serving
 * @param {Targets} targets
 * @param {import("./serving.js").Names} names
 * @returns {import("./tool-parts.js").Verdict}
 */
function capacityVerdict(
  { capacity, tight },
  targets,
  { devices, model, lengths },
  { withCost = true } = {},
) {
  if (!capacity.meets)
    return {
      lead: `${devices} cannot serve even one user of ${model}${promised(targets)}.`,
      keys: ["cannot serve even one user"],
      rest:
        `Alone, a user gets the first token in ${format.seconds(capacity.first_token_seconds)}, and then one ` +
        `every ${format.seconds(capacity.per_token_seconds)}.`,
    };
  const users = format.counted(capacity.batch, "user");
  const cost = withCost ? costText(capacity) : "";
  return {
    lead: `${devices} can serve ${users} of ${model} at once${promised(targets)}${cost && `, at ${cost}`}.`,
    keys: cost ? [users, cost] : [users],
    rest: [
      LIMITS[capacity.limited_by],
      tight && "Memory is tight: the margin by which it starts is within the forecast's error.",
      lengths,
      !costText(capacity) && "Give a device's hourly price to see what tokens cost.",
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
 * @param {Load} load that the times and prices are for
 * @param {Capacity} capacity
 * @param {number} [safe] if there is a curve to tell it
 */
function tiles(load, capacity, safe) {
  const slowEnd =
    safe === undefined
      ? "at the forecast's middle"
      : `${safe ? `at least ${format.number(safe)}` : "none"} at the band's slow end`;
  return [
    tile(
      "Most users",
      capacity.meets ? format.number(capacity.batch) : "None",
      capacity.meets ? slowEnd : "that keep the targets",
      capacity.meets ? "" : "bad",
    ),
    timeTile("Each token", load, "per_token_seconds"),
    timeTile("First token", load, "first_token_seconds"),
    tile(
      "Output",
      `${format.number(load.tokens_per_s)}/s`,
      `tokens, for ${format.counted(load.batch, "user")}`,
    ),
    ...priceTiles(load),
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
    tiles(serving, targets) {
      const { curve, capacity } = serving;
      return tiles(leading(serving), capacity, curve && safeUsers(curve, capacity, targets));
    },
    heading: ({ batch }) => `With ${format.counted(batch, "user")}`,
    launch(serving) {
      const { batch, launch } = leading(serving);
      return [`The command for ${format.counted(batch, "user")}`, launch];
    },
    draw({ curve, capacity }, targets) {
      latency.draw(latencyDrawing(curve, capacity, tokenTarget(targets)));
      throughput.draw(throughputDrawing(curve, capacity));
    },
  };
}
