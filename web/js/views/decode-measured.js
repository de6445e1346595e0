// What the main plot shows of measured tokens: their series, and the words under it that say whose they are.
import { byId, el } from "../dom.js";
import { nameOfMachine } from "../machine.js";
import { state } from "../state.js";
import { deviceOf, isSoftware, subjectOf, tagOf } from "./measure-runs.js";
import {
  ENGINE,
  forecastButtons,
  OWN_KERNELS,
  runsOfScenario,
  tokenRuns,
  tokenSeries,
} from "./token-runs.js";
import { sentences } from "./tool-parts.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {import("../chart.js").Series} Series */
/** @typedef {import("./measure-runs.js").Run} Run */

/** The forecast's parts take the last three. */
const COLORS = [5, 4, 6, 3, 2, 1];

/** Points this many times as high as the forecast, or as low, would flatten one of them on a linear axis. */
const FAR_APART = 4;

/** @param {Series[]} series */
const highest = (series) => Math.max(0, ...series.flatMap(({ data }) => data.map(({ y }) => y)));

/**
 * @param {Series[]} measured
 * @param {import("../replies.js").Point[]} points of the forecast
 */
export function areFarApart(measured, points) {
  const forecast = Math.max(...points.map(({ decode }) => decode.seconds));
  return measured.some((series) => Math.abs(Math.log(highest([series]) / forecast)) > Math.log(FAR_APART));
}

/** @param {Run} run */
export const isOnOtherDevice = ({ hardware }) => hardware?.id !== state.hardware;

/**
 * @param {Run[]} runs
 * @param {Series[]} beside what stands around the forecast, whose colours are taken
 * @param {import("../replies.js").Point[]} points whose range the series keep to
 * @returns {Series[]}
 */
export function measuredSeries(runs, beside, points) {
  const colors = COLORS.filter((color) => !beside.some((series) => series.color === color));
  const [first, last] = [points[0].value, points[points.length - 1].value];
  return runs
    .flatMap((run, index) => tokenSeries(run, colors[index % colors.length], "seconds"))
    .map((series) => ({ ...series, data: series.data.filter(({ x }) => x >= first && x <= last) }))
    .filter(({ data }) => data.length);
}

/**
 * @param {Run[]} runs
 * @param {Estimate} estimate
 */
function wordsOn(runs, estimate) {
  const others = [...new Set(runs.filter(isOnOtherDevice).map(deviceOf))];
  return sentences(
    `The marks of ${runs.map(tagOf).join(" and ")} are ${OWN_KERNELS}, beside the forecast for ${ENGINE} on the device that ran them.`,
    others.length &&
      `Those from ${others.join(" and ")} are no check of the curve for ${nameOfMachine(state)}.`,
    runs.some(isSoftware) && "A software adapter says nothing about a real GPU.",
    estimate.speculation && "They ran without speculation.",
  );
}

/** @param {string} text */
const paragraph = (text) => el("p", { className: "muted" }, text);

function goToMeasure() {
  byId("measure").scrollIntoView();
  /** @type {HTMLElement | null} */ (byId("measure").querySelector("[name=scope]"))?.focus();
}

/**
 * What stands under a plot that has no run on it.
 * @param {Run | undefined} latest
 * @param {Estimate} estimate
 */
function absence(latest, { model, scenario }) {
  const invitation = el("button", { className: "quiet", onclick: goToMeasure }, "Time it on this machine");
  if (!latest) return [paragraph("This is a forecast."), invitation];
  // Engines store some models in formats of their own, and a run stores them as the one of its forecast does.
  const isStoredOtherwise =
    scenario.engine !== ENGINE &&
    latest.request.weights === state.weights &&
    latest.model?.parameters === model.parameters &&
    latest.model.weight_bytes !== model.weight_bytes;
  const opening = `Run ${tagOf(latest)} is not drawn, since it`;
  return isStoredOtherwise
    ? [
        paragraph(
          `${opening} stored the weights as ${ENGINE} does, and ${scenario.engine} stores them otherwise.`,
        ),
        ...forecastButtons([latest]),
      ]
    : [paragraph(`${opening} measured another step: ${subjectOf(latest)}.`), invitation];
}

/**
 * @param {import("./history-store.js").RunStore} store
 * @param {Estimate} estimate
 */
export function explainMeasured(store, estimate) {
  const runs = runsOfScenario(store, estimate);
  if (!runs.length) return absence(tokenRuns(store)[0], estimate);
  const elsewhere = runs.filter((run) => isOnOtherDevice(run) || estimate.scenario.engine !== ENGINE);
  return [paragraph(wordsOn(runs, estimate)), ...forecastButtons(elsewhere)];
}
