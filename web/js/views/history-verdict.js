// The chosen runs in words: how near each is to its limit, and which is the faster.
import * as format from "../format.js";
import {
  byLength,
  deviceOf,
  differences,
  isActive,
  isDisturbed,
  isSoftware,
  isToken,
  measured,
  shortfallOf,
  tagOf,
  weightsOf,
} from "./measure-runs.js";
import { ENGINE, OWN_KERNELS, scalingOf } from "./token-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */

/** The least share of the roofline that earns each description. */
const NEARNESS = [
  { from: 1.1, words: "past its probed limit", tone: "warn" },
  { from: 0.7, words: "near its limit", tone: "good" },
  { from: 0.4, words: "short of its limit", tone: "" },
  { from: 0, words: "far from its limit", tone: "warn" },
];

const ROOFLINE = "A roofline is the least time that a device's measured bandwidth and peak FLOP/s allow.";

/** Times within this factor are called equal, since a repeat of one run can differ as much. */
const TIE = 1.05;

/**
 * A run is judged at its longest sequence, where the fixed cost of a call matters least.
 * @param {Run} run
 */
export function nearnessOf(run) {
  const [{ kv_len, roofline_share: share }] = byLength(run).slice(-1);
  return { kv_len, share, ...(NEARNESS.find(({ from }) => share >= from) ?? NEARNESS[0]) };
}

/**
 * How many times as fast as `base` a run is at one length, if both did the same work there undisturbed.
 * @param {Run} run
 * @param {Run} base
 * @param {number} length
 */
export function speedUp(run, base, length) {
  const [own, bases] = [run, base].map(({ results }) => results.find(({ kv_len }) => kv_len === length));
  const isFair = !differences(run, base).length && ![run, base].some(isDisturbed);
  return own && bases && isFair ? measured(bases) / measured(own) : undefined;
}

/** @param {number} factor */
export function speedWords(factor) {
  if (factor < TIE && 1 / factor < TIE) return "about as fast";
  return factor > 1 ? `${format.number(factor)}× faster` : `${format.number(1 / factor)}× slower`;
}

/** @param {Run} run */
const device = (run) => `${isSoftware(run) ? "the emulated " : ""}${deviceOf(run)}`;

/** @param {Run} run */
const named = (run) => `${run.file ? "The run in" : "Run"} ${tagOf(run)}, on ${device(run)},`;

/**
 * @param {Run} run
 * @param {Run} base
 */
function against(run, base) {
  if (differences(run, base).length)
    return { lead: `${named(run)} did other work, so its time is not compared.`, keys: ["not compared"] };
  for (const { kv_len } of byLength(run).reverse()) {
    const factor = speedUp(run, base, kv_len);
    if (!factor) continue;
    const words = speedWords(factor);
    return { lead: `${named(run)} is ${words} at ${format.tokens(kv_len)} tokens.`, keys: [words] };
  }
  return { lead: `${named(run)} was timed at other lengths, so only the plot compares them.`, keys: [] };
}

/** @param {Run} run */
const caveats = (run) => [
  ...(isDisturbed(run) ? [`${named(run)} was disturbed, so it is not judged.`] : []),
  ...(shortfallOf(run) ? [`${named(run)} ${shortfallOf(run)}.`] : []),
];

/** @param {Run} run */
function attentionVerdict(run) {
  const { words, share, kv_len } = nearnessOf(run);
  const opening =
    run.status === "done"
      ? "Attention"
      : isActive(run)
        ? "So far, attention"
        : "In an unfinished run, attention";
  return {
    lead: `${opening} on ${device(run)} is ${words}: ${format.percent(share)} of its roofline at ${format.tokens(kv_len)} tokens.`,
    keys: [words],
    rest: [],
  };
}

/**
 * The forecast is of another program, so a gap is told as a speed and not as an error.
 * @param {Run} run
 */
function tokenVerdict(run) {
  const results = byLength(run);
  const [shortest, longest] = [results[0], results[results.length - 1]];
  const ends = [...new Set([shortest, longest])];
  const rates = ends.map(({ tokens_per_s = 0 }) => format.tokenRate(tokens_per_s));
  const speeds = ends.map(({ kv_len }, index) => `${rates[index]} at ${format.tokens(kv_len)} tokens`);
  const opening = run.status === "done" ? "" : isActive(run) ? "So far, " : "In an unfinished run, ";
  const { batch, q_len = 1, model } = run.request;
  const { words, share } = nearnessOf(run);
  const forecast = longest.predicted_seconds;
  const scaling = scalingOf(results);
  return {
    lead:
      `${opening}${model}, in ${weightsOf(run)} on ${device(run)}, ${q_len > 1 ? "verifies" : "makes"} ${speeds.join(" and ")}` +
      `${batch > 1 ? `, over a batch of ${batch}` : ""}.`,
    keys: rates,
    rest: [
      `These are ${OWN_KERNELS}${scaling && `, ${scaling}`}.`,
      `At ${format.tokens(longest.kv_len)} tokens a step is ${words}: ${format.percent(share)} of its roofline` +
        (forecast
          ? `, and ${format.number(forecast / measured(longest))}× the speed forecast for ${ENGINE} on that device.`
          : "."),
    ],
  };
}

/**
 * @param {Run[]} runs with results; the first undisturbed one is the one that the others are set against
 * @returns {import("./tool-parts.js").Verdict}
 */
export function verdictOf(runs) {
  const [base, ...others] = runs.filter((run) => !isDisturbed(run));
  if (!base)
    return {
      lead: "No verdict: the machine was busy or the times were unsteady. Measure again when it is idle.",
      keys: ["No verdict"],
      rest: runs.flatMap(caveats).join(" "),
    };
  const own = (isToken(base) ? tokenVerdict : attentionVerdict)(base);
  const comparisons = others.map((run) => against(run, base));
  const [first = { lead: "", keys: [] }] = comparisons;
  return {
    lead: `${own.lead} ${first.lead}`.trimEnd(),
    keys: [...own.keys, ...first.keys],
    rest: [
      ...own.rest,
      ...comparisons.slice(1).map(({ lead }) => lead),
      ...runs.flatMap(caveats),
      ROOFLINE,
    ].join(" "),
  };
}
