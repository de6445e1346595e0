// The figures of one load: its times and their percentiles, what it does to the workers, and its prices.
import { el, fill, table, tableRow, tile } from "../dom.js";
import { exportButtons } from "../export.js";
import * as format from "../format.js";
import { money } from "../price.js";
import { handoverText } from "./serving-fleet.js";
import { sentences } from "./tool-parts.js";

/** @typedef {Record<string, any>} Load */

const TIMES = {
  first_token_seconds: "First token",
  per_token_seconds: "Each token",
  request_seconds: "Whole request",
};
const PERCENTILES = [50, 95, 99];

/**
 * The usual percentiles and the one that the targets are on: each one's member of a reply, and its name.
 * @param {Load} serving
 */
export const percentilesOf = ({ percentile }) =>
  [...new Set([...PERCENTILES, percentile ?? PERCENTILES[0]])]
    .sort((a, b) => a - b)
    .map((value) => [PERCENTILES.includes(value) ? `p${value}` : "judged", `${value}th`]);

/** @param {Load} serving */
const columnsOf = (serving) => ["Mean", ...percentilesOf(serving).map(([, name]) => name)];

/**
 * @param {string} title
 * @param {Load} load
 * @param {string} name of a time
 */
export const timeTile = (title, load, name) =>
  tile(title, format.seconds(load[name]), format.range(load[`${name}_low`], load[`${name}_high`]));

/** @param {Load} load */
export const costText = ({ price_per_million_tokens: price }) =>
  price ? `${money(price)} per million output tokens, prompts included` : "";

/** @param {Load} load */
export function priceTiles({
  price_per_million_tokens: price,
  input_price_per_million,
  output_price_per_million,
}) {
  if (!price) return [tile("A million tokens", "–", "needs an hourly price")];
  return [
    tile("A million tokens", money(price), "of output with its prompts, if always this busy"),
    tile(
      "Or priced apart",
      money(output_price_per_million),
      `a million out; ${money(input_price_per_million)} in`,
    ),
  ];
}

/**
 * The rate is above the most that it finishes, but by less than the forecast's error. The reply's times are then
 * those of a lower rate. A trace ends, so it may be above that and still be absorbed.
 * @param {Load} serving
 */
export const isJustOver = ({ near_overload, trace, traffic, max_requests_per_s }) =>
  near_overload && !trace && traffic.requests_per_s > max_requests_per_s;

/** @param {Load} serving */
function meansText(serving) {
  const { first_token_seconds: first, per_token_seconds: each, price_per_million_tokens: price } = serving;
  return sentences(
    `On average the first token takes ${format.seconds(first)} and each other ${format.seconds(each)}:`,
    `${format.number(serving.tokens_per_s)} tokens/s in all${price ? `, at ${money(price)} a million` : ""}.`,
    serving.within_targets !== undefined &&
      !isJustOver(serving) &&
      `${format.percent(serving.within_targets)} of the requests keep the targets.`,
  );
}

/** @param {Load} serving */
const workersText = (serving) =>
  sentences(
    handoverText(/** @type {any} */ (serving)) ||
      `Prefill takes ${format.percent(serving.prefill_share)} of the time.`,
    `With ${serving.engine}, there is room for ${format.counted(serving.max_running, "such request")} at once.`,
    serving.speculation &&
      `Speculation makes decoding ${format.number(serving.speculation.speedup)}× as fast here, ` +
        `${serving.speculation.acceptance_assumed ? "assuming" : "with"} ${format.number(serving.speculation.acceptance_length)} tokens a step.`,
  );

/** @param {Record<string, number>} traffic */
const trafficText = ({ requests, mean_running, preemptions, prefix_hit_rate }) =>
  sentences(
    `Of ${format.counted(requests, "simulated request")}, ${format.number(mean_running)} ran at once on average.`,
    preemptions > 0 && `The cache ran out, which caused ${format.counted(preemptions, "preemption")}.`,
    prefix_hit_rate > 0 &&
      `${format.percent(prefix_hit_rate)} of the prompts' tokens were found in the cache.`,
  );

/**
 * Each time's label, its mean and its percentiles.
 * @param {Load} serving
 * @returns {[string, ...number[]][]}
 */
const spreads = (serving) =>
  Object.entries(TIMES).map(([name, label]) => [
    label,
    serving[name],
    ...percentilesOf(serving).map(([key]) => serving.percentiles[name][key]),
  ]);

export function createLoadCard() {
  /** @type {Load} */
  let shown;
  const [title, body] = [el("h2"), el("div", { className: "stack" })];
  const exports = exportButtons("latencies", {
    csv: () => [["Seconds, by percentile", ...columnsOf(shown)], ...spreads(shown)],
    json: () => shown,
  });
  const element = el(
    "div",
    { className: "card", hidden: true },
    el("div", { className: "card-head" }, title, exports),
    body,
  );

  /**
   * @param {string} load such as "With 40 users"
   * @param {Load} serving
   */
  function show(load, serving) {
    shown = serving;
    title.textContent = load;
    exports.hidden = !serving.percentiles;
    element.hidden = Boolean(serving.overloaded);
    if (element.hidden) return;
    const row = (/** @type {[string, ...number[]]} */ [label, ...times]) =>
      tableRow(label, times.map(format.seconds));
    fill(
      body,
      el("p", { className: "prose" }, meansText(serving)),
      serving.percentiles && table(["Percentile", ...columnsOf(serving)], spreads(serving).map(row)),
      el(
        "p",
        { className: "prose muted" },
        sentences(workersText(serving), serving.traffic && trafficText(serving.traffic)),
      ),
    );
  }
  return { element, show };
}
