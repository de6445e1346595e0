// Requests that arrive at a rate, drawn or from a trace: the highest rate that keeps the targets, and overload.
import { createPlot } from "../chart.js";
import { el, tile } from "../dom.js";
import * as format from "../format.js";
import { paceText, rateText, tokenTarget } from "./demand.js";
import { isJustOver, percentilesOf, priceTiles, timeTile } from "./serving-load.js";
import { plotCard, sentences } from "./tool-parts.js";

/** @typedef {import("./demand.js").Targets} Targets */
/** @typedef {Record<string, any>} Serving */

/** @type {Record<string, string>} */
const LIMITS = {
  first_token_seconds: "Any more would miss the target for the first token.",
  per_token_seconds: "Any more would miss the target for each token.",
  throughput: "Any more would be too near to overload.",
};
/** The plots reach this far past the overload, so that it shows. */
const PAST_OVERLOAD = 1.1;

/**
 * Such as "95% of first tokens within 1 s"; empty without targets.
 * @param {Targets} targets
 */
function promised(targets) {
  const [{ first_token_seconds: first, percentile }, pace] = [targets, paceText(targets)];
  return [
    first &&
      `${percentile ? `${percentile}% of first tokens` : "the mean first token"} within ${format.seconds(first)}`,
    pace && `${percentile ? `${percentile}% of replies` : "the mean pace"} ${pace}`,
  ]
    .filter(Boolean)
    .join(" and ");
}

/**
 * Null for a trace whose requests all come at once.
 * @param {Serving} load
 */
const offeredRate = (load) => load.traffic.requests_per_s;

/**
 * Such as "at 40 requests a second".
 * @param {Serving} serving
 */
const loadText = (serving) =>
  offeredRate(serving) === null ? "with all requests at once" : `at ${rateText(offeredRate(serving))}`;

/**
 * What qualifies the highest rate.
 * @param {Serving} serving
 */
function capacityText(serving) {
  const { capacity, meets = true } = serving;
  if (!capacity.meets)
    return (
      `Alone, a request gets its first token in ${format.seconds(capacity.first_token_seconds)}, and then one ` +
      `every ${format.seconds(capacity.per_token_seconds)}.`
    );
  return sentences(
    capacity.speedup && `That is ${format.number(capacity.speedup)} times the trace's own.`,
    LIMITS[capacity.limited_by],
    `Your rate of ${format.number(offeredRate(serving))} is ${meets ? "within that" : "too high"}.`,
  );
}

/**
 * @param {Serving} serving
 * @param {Targets} targets
 * @param {import("./serving.js").Names} names
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf(serving, targets, { devices, model, lengths }) {
  const { capacity, overloaded, near_overload, meets = true } = serving;
  const [keep, are] = serving.devices === 1 ? ["keeps", "is"] : ["keep", "are"];
  const [subject, promise] = [`Serving ${model}, ${devices}`, promised(targets)];
  const highest = capacity?.meets ? rateText(offeredRate(capacity)) : "";
  if (overloaded || isJustOver(serving))
    return {
      lead: `${subject} ${are} ${overloaded ? "" : "probably "}overloaded ${loadText(serving)}.`,
      keys: ["overloaded"],
      rest: sentences(
        highest && `The highest rate that ${promise ? `keeps ${promise}` : "is sustained"} is ${highest}.`,
        "Add replicas, or ask the Plan tab what would serve this rate.",
        lengths,
      ),
    };
  const [keeps, fails] = promise
    ? [`${keep} ${promise}`, `cannot keep ${promise}`]
    : [`${keep} up`, "cannot keep up"];
  if (!capacity)
    return { lead: `${subject} ${meets ? keeps : fails} ${loadText(serving)}.`, keys: ["cannot keep"] };
  return {
    lead: `${subject} ${highest ? `${keeps}${promise ? ", up to" : " with"} ${highest}` : `${fails} at any rate`}.`,
    keys: [highest || "cannot keep"],
    rest: sentences(capacityText(serving), near_overload && "It is near overload.", lengths),
  };
}

/** @param {Serving} serving */
function tiles(serving) {
  const { capacity, overloaded, within_targets: share } = serving;
  const most = format.number(serving.max_requests_per_s);
  const highest = !capacity
    ? tile("At the most", `${most}/s`, "requests finish")
    : tile(
        "Highest rate",
        capacity.meets ? `${format.number(offeredRate(capacity))}/s` : "None",
        `overloaded beyond ${most}`,
        capacity.meets ? "" : "bad",
      );
  const atRate =
    offeredRate(serving) === null ? "All at once" : `At ${format.number(offeredRate(serving))}/s`;
  if (overloaded || isJustOver(serving))
    return [
      highest,
      tile(
        atRate,
        "Overloaded",
        overloaded ? "the queue grows without end" : "within the forecast's error",
        "bad",
      ),
    ];
  return [
    highest,
    share === undefined
      ? tile(atRate, "Keeps up", "there are no targets")
      : tile(atRate, format.percent(share), "keep the targets", serving.meets ? "" : "bad"),
    timeTile("Mean first token", serving, "first_token_seconds"),
    timeTile("Mean token", serving, "per_token_seconds"),
    ...priceTiles(serving),
  ];
}

/**
 * @param {Serving} serving
 * @param {string} name of a time
 * @param {string} title
 * @param {number | null} target
 * @returns {import("../chart.js").Drawing}
 */
function drawing(serving, name, title, target) {
  const { capacity, max_requests_per_s: most } = serving;
  /** @type {Serving[]} */
  const curve = serving.curve.filter((/** @type {Serving} */ load) => load[name] !== null);
  const along = (/** @type {(load: Serving) => number} */ y) =>
    curve.map((load) => ({ x: offeredRate(load), y: y(load) }));
  const ends = [0, PAST_OVERLOAD * most];
  return {
    series: [
      { label: "Mean", data: along((load) => load[name]), color: 0 },
      ...percentilesOf(serving).map(([key, label], index) => ({
        label,
        data: along((load) => load.percentiles[name][key]),
        color: index + 1,
      })),
      ...(target
        ? [
            {
              label: `Target, ${format.seconds(target)}`,
              data: ends.map((x) => ({ x, y: target })),
              color: 0,
              style: /** @type {const} */ ("dashed"),
            },
          ]
        : []),
    ],
    xTitle: "Requests a second",
    yTitle: title,
    formatX: format.number,
    formatY: format.seconds,
    logX: false,
    logY: name === "first_token_seconds",
    headroom: name === "first_token_seconds" ? 2 : 1.15,
    limit: { x: most, label: "Overloaded" },
    guides: [
      { x: offeredRate(serving), label: `Yours: ${format.number(offeredRate(serving))}` },
      ...(capacity?.meets
        ? [{ x: offeredRate(capacity), label: `Highest: ${format.number(offeredRate(capacity))}` }]
        : []),
    ],
  };
}

/** @returns {import("./serving.js").Answer} */
export function createRateAnswer() {
  const first = createPlot("Time to the first token against the rate of requests");
  const each = createPlot("Time for each token against the rate of requests");
  return {
    plots: el(
      "div",
      { className: "plots", hidden: true },
      plotCard("The first token, up to overload", first),
      plotCard("Each token, up to overload", each),
    ),
    verdictOf,
    tiles,
    heading: (serving) =>
      isJustOver(serving)
        ? `At ${rateText(serving.requests_per_s)}, the most that it sustains`
        : loadText(serving).replace(/^./, (letter) => letter.toUpperCase()),
    launch: (serving) => ["The command", serving.launch],
    draw(serving, targets) {
      first.draw(
        drawing(serving, "first_token_seconds", "Time to the first token", targets.first_token_seconds),
      );
      each.draw(drawing(serving, "per_token_seconds", "Time for each token", tokenTarget(targets)));
    },
  };
}
