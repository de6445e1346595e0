// How well the forecasts of training match the published runs that ship with pertoken.
import { post, request } from "../api.js";
import { nameOfClass, nameOfDevice, nameOfModel, NO_GPU, profileOf } from "../catalog.js";
import { createPlot } from "../chart.js";
import { choiceField } from "../controls.js";
import { el, fill, notice, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { DEFAULTS, scenario, state } from "../state.js";
import { errorText } from "./accuracy.js";
import { createVerdict, sentences } from "./tool-parts.js";
import { nameOfFramework, splitWords } from "./training-words.js";

/** @typedef {import("../replies.js").TrainingAccuracy} Accuracy */
/** @typedef {keyof typeof FIGURES} Figure */
/** @typedef {Record<string, Partial<Record<Figure, import("../replies.js").FigureError>> | undefined>} Study */

const FIGURES = {
  tokens_per_s: { name: "Speed", noun: "speed", show: format.tokenRate },
  peak_bytes: { name: "Peak memory", noun: "peak memory", show: format.bytes },
};

const STUDIES = {
  fitted: "As shipped",
  unseen_model: "Unseen model",
  unseen_device: "Unseen device",
  unseen_source: "Unseen source",
  unseen_class: "Unseen class",
};

/** @param {import("../replies.js").MeasuredRun} row */
function noteOf({ run, source }) {
  const what = `${nameOfModel(run.model)} on ${run.devices} × ${nameOfDevice(run.hardware)}`;
  const how = `${format.tokens(run.sequence)} tokens a sequence`;
  return [what, how, splitWords(run), source].filter(Boolean).join("\n");
}

/**
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @returns {import("../chart.js").Series[]}
 */
function scatter({ rows, frameworks }, figure) {
  const groups = Object.keys(frameworks).map((framework, index) => ({
    label: nameOfFramework(framework),
    color: index + 1,
    style: /** @type {const} */ ("dots"),
    data: rows.flatMap((row) => {
      const [x, y] = [row[figure], row[`predicted_${figure}`]];
      return x && y && row.run.framework === framework ? { x, y, note: noteOf(row) } : [];
    }),
  }));
  const measured = groups.flatMap(({ data }) => data.map(({ x }) => x));
  const diagonal = [Math.min(...measured), Math.max(...measured)].map((x) => ({ x, y: x }));
  return [
    ...groups.filter(({ data }) => data.length),
    { label: "Exactly right", data: diagonal, color: 0, style: "dashed" },
  ];
}

/**
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 */
function errorTable({ validation, frameworks }, figure) {
  /** @type {(label: string, study: Study) => HTMLTableRowElement[]} */
  const rowOf = (label, study) => {
    const count = study.fitted?.[figure]?.count;
    const errors = Object.keys(STUDIES).map((name) => errorText(study[name]?.[figure]));
    return count ? [tableRow(label, [format.number(count), ...errors])] : [];
  };
  const rows = Object.entries(frameworks).flatMap(([framework, classes]) =>
    Object.keys(classes).flatMap((id) =>
      rowOf(`${nameOfFramework(framework)}, ${nameOfClass(id)}`, classes[id].validation),
    ),
  );
  const headings = ["Error: median / 90th percentile", "Runs", ...Object.values(STUDIES)];
  return table(headings, [...rowOf("All", validation), ...rows]);
}

/**
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf({ validation, within_band }, figure) {
  const { median, p90, count } = validation.unseen_device[figure];
  const source = validation.unseen_source[figure];
  return {
    lead:
      `${FIGURES[figure].name} in training: on a device that the fit never saw, half of the forecasts are within ` +
      `${format.percent(median)} of the measurement, and nine in ten within ${format.percent(p90)}.`,
    keys: [`within ${format.percent(median)}`],
    rest: sentences(
      `That is over ${format.counted(count, "run")}.`,
      `With all of a source's runs left out, half are within ${format.percent(source.median)}, and nine in ten within ${format.percent(source.p90)}.`,
      figure === "tokens_per_s" &&
        `The 80% band holds ${format.percent(within_band)} of the runs that it was fitted to.`,
    ),
  };
}

/**
 * How much of this bears on the side panel's device.
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @param {string} framework the one that Training forecasts for
 */
function bearing({ rows, frameworks, validation }, figure, framework) {
  const [device, what] = [
    nameOfDevice(state.hardware),
    `${FIGURES[figure].noun} in ${nameOfFramework(framework)}`,
  ];
  const ofClass =
    frameworks[framework][profileOf(state.hardware)?.class ?? ""]?.validation.fitted[figure]?.count;
  const unseen = validation.unseen_class[figure];
  if (!ofClass)
    return notice(
      sentences(
        `Training's forecast for ${device} rests on no measurement of ${what} on any device of its class, so it may be further off than this.`,
        unseen &&
          `Of ${format.counted(unseen.count, "run")} whose class was left out of the fit, half were within ${format.percent(unseen.median)}.`,
      ),
    );
  const own = rows.filter(
    (row) => row[figure] && row.run.framework === framework && row.run.hardware === state.hardware,
  );
  return el(
    "p",
    {},
    `Training's forecast for ${device} rests on ${format.counted(ofClass, "measurement")} of ${what} on its class ` +
      `of device, ${own.length ? format.number(own.length) : "none"} of them on that very device.`,
  );
}

/**
 * @param {HTMLElement} root
 * @returns {import("./training.js").TrainingView}
 */
export function mountTrainingAccuracy(root) {
  const plot = createPlot("Forecast against measured training runs");
  const verdict = createVerdict("Loading the measurements…");
  const [errors, chosen] = [el("div", { className: "two-deck" }), el("div", { id: "bearing" })];
  const names = Object.fromEntries(Object.entries(FIGURES).map(([key, { name }]) => [key, name]));
  fill(
    root,
    verdict.element,
    chosen,
    toolbar(choiceField("training_figure", "Figure", names)),
    el("h2", {}, "Forecasts against published runs"),
    errors,
    el(
      "p",
      { className: "muted" },
      "The unseen columns come from fitting again without each model, device, source or class of device, and " +
        "predicting it. They skip the runs for which that leaves nothing to fit. The plot is as shipped.",
    ),
    plot.element,
  );

  /** @type {Accuracy | undefined} */
  let loaded;
  return async (signal, showModel) => {
    const accuracy = (loaded ??= /** @type {Accuracy} */ (await request("/training/accuracy")));
    const figure = /** @type {Figure} */ (state.training_figure);
    const { noun, show } = FIGURES[figure];
    verdict.show(verdictOf(accuracy, figure));
    fill(errors, errorTable(accuracy, figure));
    fill(chosen);
    plot.draw({
      series: scatter(accuracy, figure),
      xTitle: `Measured ${noun}`,
      yTitle: `Forecast ${noun}`,
      formatX: show,
      formatY: show,
      logX: true,
      logY: true,
    });
    if (state.hardware === NO_GPU) return;
    // Only the framework is wanted, so a layout that would be refused is left out.
    const { model, overrides, hardware } = scenario();
    const run = {
      model,
      overrides,
      hardware,
      framework: state.framework,
      sequence: Number(DEFAULTS.sequence),
    };
    /** @type {import("../replies.js").Training} */
    const reply = await post("/training", run, { signal, aside: true });
    showModel(reply);
    fill(chosen, bearing(accuracy, figure, reply.forecast.framework));
  };
}
