// Continuous batching: how many users the devices serve within latency targets, and at what price.
import { post } from "../api.js";
import { createPlot } from "../chart.js";
import { numberField } from "../controls.js";
import { el, fill, showWarnings, tile, toolbar } from "../dom.js";
import * as format from "../format.js";
import { nameOfMachine } from "../machine.js";
import { scenario, state } from "../state.js";
import { showLaunch } from "./launch.js";
import {
  counted,
  createVerdict,
  currency,
  duration,
  hourlyPrice,
  money,
  unusedContext,
} from "./tool-parts.js";

/**
 * @typedef {Record<string, number>} Load the figures at one batch
 * @typedef {Load & {meets: boolean, limited_by: string}} Capacity
 * @typedef {{per_token_seconds: unknown, first_token_seconds: unknown}} Targets
 */

/** @type {Record<string, string>} */
const LIMITS = {
  memory: "Memory for the KV cache is what stops one more.",
  max_sequences: "The engine runs no more at once.",
  per_token_seconds: "One more would miss the target for each token.",
  first_token_seconds: "One more would miss the target for the first token.",
};

/** @param {Targets} targets */
function promised({ per_token_seconds: each, first_token_seconds: first }) {
  const parts = [
    each && `${format.seconds(Number(each))} a token`,
    first && `${format.seconds(Number(first))} to the first token`,
  ].filter(Boolean);
  return parts.length ? ` within ${parts.join(" and ")}` : "";
}

/**
 * @param {any} serving
 * @param {Capacity} capacity
 * @param {Targets} targets
 * @param {{devices: string, model: string, lengths: string}} names
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf(serving, capacity, targets, { devices, model, lengths }) {
  if (serving.obstacle)
    return {
      lead: `${model} does not start on ${devices}.`,
      keys: ["does not start"],
      rest: `The cause: ${serving.obstacle}.`,
    };
  if (!serving.fits)
    return {
      lead: `${devices} cannot hold ${model} and one request.`,
      keys: ["cannot hold"],
      rest: "Add devices or narrow the weights; the Plan tab lists what would serve it.",
    };
  if (!capacity.meets)
    return {
      lead: `${devices} cannot serve even one user of ${model}${promised(targets)}.`,
      keys: ["cannot serve even one user"],
      rest:
        `Alone, a user gets the first token in ${format.seconds(capacity.first_token_seconds)}, and then one ` +
        `every ${format.seconds(capacity.per_token_seconds)}.`,
    };
  const users = counted(capacity.batch, "user");
  const price = capacity.price_per_million_tokens;
  const cost = price ? `${money(price)} per million output tokens` : "";
  return {
    lead: `${devices} can serve ${users} of ${model} at once${promised(targets)}${cost && `, at ${cost}`}.`,
    keys: cost ? [users, cost] : [users],
    rest: [
      LIMITS[capacity.limited_by],
      serving.tight && "Memory is tight: the margin by which it starts is within the forecast's error.",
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
    Object.entries(targets).every(([name, target]) => !target || load[`${name}_high`] <= Number(target));
  return (isSafe(capacity) ? capacity : curve.findLast(isSafe))?.batch ?? 0;
}

/**
 * @param {Capacity} capacity
 * @param {number} safe
 */
function tiles(capacity, safe) {
  const timeTile = (/** @type {string} */ title, /** @type {string} */ name) =>
    tile(
      title,
      format.seconds(capacity[name]),
      format.range(capacity[`${name}_low`], capacity[`${name}_high`]),
    );
  const price = capacity.price_per_million_tokens;
  return [
    tile(
      "Users at once",
      capacity.meets ? format.number(capacity.batch) : "None",
      capacity.meets
        ? `${safe ? `at least ${format.number(safe)}` : "none"} at the band's slow end`
        : "the rest is for one user",
      capacity.meets ? "" : "bad",
    ),
    timeTile("Each token", "per_token_seconds"),
    timeTile("First token", "first_token_seconds"),
    tile("Output", `${format.number(capacity.tokens_per_s)}/s`, "tokens, of all users together"),
    tile(
      "A million tokens",
      price ? money(price) : "–",
      price
        ? `${currency() ? "" : "in your price's currency, "}if always this busy`
        : "needs an hourly price",
    ),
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
 * @param {unknown} target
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
  if (typeof target === "number" && target > 0)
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
      label: capacity.meets ? `Up to ${counted(capacity.batch, "user")}` : "Misses",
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
    note: `${counted(load.batch, "user")}; first token in ${format.seconds(load.first_token_seconds)}`,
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

/** @param {Record<string, any>} scenario */
const lengthsText = ({ prompt_tokens, output_tokens }) =>
  prompt_tokens && output_tokens
    ? `Each request reads ${counted(prompt_tokens, "token")} and writes ${format.number(output_tokens)}.`
    : "";

/** @param {any} serving */
function loadText(serving) {
  const price = serving.price_per_million_tokens;
  return (
    `With ${counted(serving.batch, "user")}, the first token takes ` +
    `${format.seconds(serving.first_token_seconds)} and each other ${format.seconds(serving.per_token_seconds)}: ` +
    `${format.number(serving.tokens_per_s)} tokens/s in all` +
    (price ? `, at ${money(price)} a million. ` : ". ") +
    `Prefill takes ${format.percent(serving.prefill_share)} of the time. With ${serving.engine}, the cache holds ` +
    `${counted(serving.max_running, "such request")}.`
  );
}

/** @param {HTMLElement} root */
export function mountServing(root) {
  const verdict = createVerdict();
  const [figures, load, warnings] = [
    el("div", { className: "tiles" }),
    el("p"),
    el("div", { className: "stack", hidden: true }),
  ];
  const latency = createPlot("Time for each token against the number of users, with the target");
  const throughput = createPlot("Throughput against each user's speed");
  const plots = el(
    "div",
    { className: "plots", hidden: true },
    el("div", { className: "card" }, el("h2", {}, "Each token slows as users join"), latency.element),
    el(
      "div",
      { className: "card" },
      el("h2", {}, "Throughput against each user's speed"),
      throughput.element,
    ),
  );
  const other = el(
    "div",
    { className: "card", hidden: true },
    el("h2", {}, "At another load"),
    toolbar(numberField("batch", "Users at once")),
    load,
  );
  const launch = el("div", { className: "card", hidden: true });
  const controls = toolbar(
    numberField("tensor_parallel", "Devices (tensor parallel)"),
    numberField("per_token_target", "Each token within", "any"),
    numberField("first_token_target", "First token within", "any"),
    numberField("price", "Price a device-hour", "such as $2.50"),
  );
  fill(
    root,
    el("div", { className: "card" }, verdict.element, controls),
    figures,
    warnings,
    launch,
    plots,
    other,
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const targets = {
      per_token_seconds: duration(state.per_token_target),
      first_token_seconds: duration(state.first_token_target),
    };
    const question = {
      ...scenario(),
      ...targets,
      capacity: true,
      context: null,
      price_per_hour: hourlyPrice(),
      curve: true,
    };
    const serving = await post("/serving", question, { signal });
    const { capacity } = serving;
    const names = {
      devices: nameOfMachine(state, estimate.scenario.devices),
      model: estimate.model.name,
      lengths: lengthsText(scenario()),
    };
    verdict.show(verdictOf(serving, capacity, targets, names));
    figures.hidden = plots.hidden = other.hidden = !serving.fits;
    showWarnings(warnings, serving.fits ? [...unusedContext(), ...serving.warnings] : []);
    showLaunch(launch, `The command for ${counted(capacity.batch, "user")}`, serving.fits && capacity.launch);
    if (!serving.fits) return;
    fill(figures, ...tiles(capacity, safeUsers(serving.curve, capacity, targets)));
    load.textContent = loadText(serving);
    latency.draw(latencyDrawing(serving.curve, capacity, targets.per_token_seconds));
    throughput.draw(throughputDrawing(serving.curve, capacity));
  };
}
