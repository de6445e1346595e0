// Runs of a whole token: which of them measured the scenario on screen, and how their points are drawn and named.
import { catalog } from "../catalog.js";
import { useDevice } from "../device-memory.js";
import { byId, el } from "../dom.js";
import * as format from "../format.js";
import { LONE_CARD } from "../machine.js";
import { showProblem } from "../problems.js";
import { SETTINGS, state } from "../state.js";
import * as runs from "./measure-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */
/** @typedef {import("./measure-runs.js").Result} Result */

/** The engine whose forecast a run carries. */
export const ENGINE = "llama.cpp";
export const OWN_KERNELS = "pertoken's own kernels";
export const FORECAST = `forecast for ${ENGINE}`;

/** A run's forecast leaves these at their defaults. */
const PLAIN = ["host", "tensor_parallel", "pipeline_parallel", "expert_parallel", "flash_attention"];

/**
 * Those with results: the compared ones first, and then the newest.
 * @param {import("./history-store.js").RunStore} store
 */
export const tokenRuns = (store) =>
  [...new Set([...store.chosen, ...[...store.runs.values()].sort((a, b) => b.id - a.id)])].filter(
    (run) => runs.isToken(run) && run.results.length,
  );

/**
 * The runs that took the very step of an estimate: those that are compared, and the newest of each other device.
 * @param {import("./history-store.js").RunStore} store
 * @param {import("../api.js").Estimate} estimate
 */
export function runsOfScenario(store, { model, scenario }) {
  if (state.kv_cache === "false") return [];
  const step = { model, kv: scenario.kv, batch: scenario.batch, q_len: 1 };
  const alike = tokenRuns(store).filter((run) => runs.tookStep(run, step));
  const { chosen } = store;
  return alike.filter(
    (run) => chosen.includes(run) || run === alike.find(({ hardware }) => hardware?.id === run.hardware?.id),
  );
}

/**
 * Such as "timed on 3 of 80 layers, scaled up"; empty if every layer ran.
 * @param {Result[]} results
 */
export function scalingOf(results) {
  const scaled = results.filter((result) => result.scaled);
  if (!scaled.length) return "";
  const counts = scaled.map(({ timed_layers = 0 }) => timed_layers);
  const layers = [...new Set([Math.min(...counts), Math.max(...counts)])].join(" to ");
  const where = scaled.length < results.length ? "partly " : "";
  return `${where}timed on ${layers} of ${scaled[0].model_layers} layers, scaled up`;
}

/**
 * What must be said wherever these results of a run are shown.
 * @param {Run} run
 * @param {Result[]} [results]
 */
export const sourceOf = (run, results = run.results) =>
  [OWN_KERNELS, scalingOf(results), runs.isDisturbed(run) && "disturbed"].filter(Boolean).join(", ");

/** @param {Run} run */
export const deviceLabel = (run) =>
  `${runs.tagOf(run)} ${runs.deviceOf(run)}${runs.isSoftware(run) ? " (software)" : ""}`;

/**
 * A run's points, and the forecast for the device that it ran on. Labels and notes say all, since exports have no more.
 * @param {Run} run
 * @param {number} color
 * @param {"seconds" | "rate"} quantity
 * @returns {import("../chart.js").Series[]}
 */
export function tokenSeries(run, color, quantity) {
  /** @type {(kv_len: number, seconds: number, rate: number, ...notes: unknown[]) => import("../chart.js").Mark} */
  const mark = (kv_len, seconds, rate, ...notes) => ({
    x: kv_len,
    y: quantity === "rate" ? rate : seconds,
    note: [quantity === "rate" ? `${format.seconds(seconds)} a step` : format.tokenRate(rate), ...notes]
      .filter(Boolean)
      .join("; "),
  });
  const results = runs.byLength(run);
  const measured = results.map((result) => {
    const notes = [runs.subjectOf(run), scalingOf([result]), runs.isUnsteady(result) && "disturbed"];
    return mark(result.kv_len, result.median_seconds, result.tokens_per_s ?? 0, ...notes);
  });
  const forecast = results.flatMap(({ kv_len, predicted_seconds, predicted_tokens_per_s }) =>
    predicted_seconds ? [mark(kv_len, predicted_seconds, predicted_tokens_per_s ?? 0)] : [],
  );
  /** @type {import("../chart.js").Series[]} */
  const series = [
    { label: `${deviceLabel(run)}: ${sourceOf(run)}`, data: measured, color, style: "points" },
    { label: `${deviceLabel(run)}: ${FORECAST}`, data: forecast, color, style: "dashed" },
  ];
  return series.filter(({ data }) => data.length);
}

/**
 * Makes a run's device the scenario's, as the run's forecast has it, and goes to the main plot.
 * A disturbed probe leaves no profile to choose.
 * @param {Run} run
 */
function forecastButton(run) {
  const profile = !run.file && catalog.hardware.find(({ id }) => id === run.hardware?.id);
  if (!profile) return null;
  const plain = Object.fromEntries(PLAIN.map((key) => [key, SETTINGS[key]]));
  const changes = { ...LONE_CARD, ...plain, engine: ENGINE, tab: "cost", metric: "seconds" };
  const onclick = () => {
    // Under another engine, "auto" may have stood for another cache.
    const kv = state.kv === "auto" && run.request.kv !== "f16" ? run.request.kv : state.kv;
    useDevice(profile.id, { ...changes, kv }).then(() => byId("decode").focus(), showProblem);
  };
  return el("button", { className: "wraps", onclick }, `Plot ${ENGINE} on ${runs.deviceOf(run)}`);
}

/**
 * One for each device.
 * @param {Run[]} some
 */
export const forecastButtons = (some) =>
  [...new Map(some.map((run) => [run.hardware?.id, run])).values()].map(forecastButton);
