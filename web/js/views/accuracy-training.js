// How well the forecasts of training match the published runs that ship with pertoken.
import { post, request } from "../api.js";
import { nameOfClass, nameOfDevice, nameOfModel, NO_GPU, profileOf } from "../catalog.js";
import { createPlot } from "../chart.js";
import { choiceField } from "../controls.js";
import { el, fill, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { scenario } from "../request-fields.js";
import { DEFAULTS, state } from "../state.js";
import { setSubject } from "../subject.js";
import { errorText } from "./accuracy.js";
import { keysOf, spreadText, standingOut } from "./accuracy-parts.js";
import { createVerdict, sentences } from "./tool-parts.js";
import { runControl } from "./training-controls.js";
import { nameOfFramework, splitWords } from "./training-words.js";

/** @typedef {import("../replies.js").TrainingAccuracy} Accuracy */
/** @typedef {keyof typeof FIGURES} Figure */
/** @typedef {Record<string, Partial<Record<Figure, import("../replies.js").FigureError>> | undefined>} Study */
/** @typedef {import("../replies.js").MeasuredRun} Run */
/** @typedef {{lead: string, rest: string, label: string, holds: (row: Run) => boolean}} Bearing it holds the runs that it rests on */

const NOTHING = { label: "", holds: () => false };

const FIGURES = {
  tokens_per_s: { name: "Speed", noun: "speed", unit: " (tokens/s)", show: format.parameters },
  peak_bytes: { name: "Peak memory", noun: "peak memory", unit: "", show: format.bytes },
};

const STUDIES = {
  fitted: "As shipped",
  unseen_model: "Unseen model",
  unseen_device: "Unseen device",
  unseen_source: "Unseen source",
  unseen_class: "Unseen class",
};

/** @param {Run} row */
function noteOf({ run, source }) {
  const what = `${nameOfModel(run.model)} on ${run.devices} × ${nameOfDevice(run.hardware)}`;
  const how = `${format.tokens(run.sequence)} tokens a sequence`;
  return [what, how, splitWords(run), source].filter(Boolean).join("\n");
}

/**
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @param {Bearing} bearing
 * @returns {import("../chart.js").Series[]}
 */
function scatter({ rows, frameworks }, figure, { label, holds }) {
  /** @param {(row: Run) => boolean} isWanted */
  const marks = (isWanted) =>
    rows.flatMap((row) => {
      const [x, y] = [row[figure], row[`predicted_${figure}`]];
      return x && y && isWanted(row) ? { x, y, note: noteOf(row) } : [];
    });
  const groups = Object.keys(frameworks).map((framework, index) => ({
    label: nameOfFramework(framework),
    color: index + 1,
    style: /** @type {const} */ ("dots"),
    data: marks((row) => row.run.framework === framework && !holds(row)),
  }));
  const measured = marks(() => true).map(({ x }) => x);
  const diagonal = [Math.min(...measured), Math.max(...measured)].map((x) => ({ x, y: x }));
  return [
    ...[standingOut(label, marks(holds)), ...groups].filter(({ data }) => data.length),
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
 */
const overallText = ({ validation, within_band }, figure) =>
  sentences(
    `${FIGURES[figure].name}: on a device that the fit never saw, ${spreadText(validation.unseen_device[figure])}.`,
    `With all of a source's runs left out, ${spreadText(validation.unseen_source[figure])}.`,
    figure === "tokens_per_s" &&
      `The 80% band holds ${format.percent(within_band)} of the runs that it was fitted to.`,
  );

/**
 * The runs that are nearest to the side panel's device, and what they say.
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @param {string} framework the one that Training forecasts for
 * @param {import("../replies.js").FigureError} [own] the error of that very device and framework
 * @returns {Bearing}
 */
function bearingOf({ frameworks, validation, shapes }, figure, framework, own) {
  const [device, name] = [nameOfDevice(state.hardware), nameOfFramework(framework)];
  const subject = `${FIGURES[figure].name} in training with ${name} on ${device}:`;
  /** @param {string} id */
  function classOf(id) {
    const profile = profileOf(id) ?? shapes[id];
    return profile?.kernel_class ?? profile?.class ?? "";
  }
  /** @type {Study | undefined} */
  const study = frameworks[framework][classOf(state.hardware)]?.validation;
  const ofClass = study?.fitted?.[figure];
  if (!ofClass) {
    const unseen = validation.unseen_class[figure];
    const rest = sentences(
      `No run in ${name} on this class of device gives its ${FIGURES[figure].noun}.`,
      unseen && `Over all frameworks, on a class that was left out of the fit, ${spreadText(unseen)}.`,
    );
    return { ...NOTHING, lead: `${subject} nothing like it was measured.`, rest };
  }
  const unseen = study.unseen_device?.[figure];
  const runs = format.counted((own ?? ofClass).count, "published run");
  return {
    lead: own
      ? `${subject} over ${runs} of this very device and framework, ${spreadText(own)}.`
      : `${subject} this device was not timed. Over ${runs} of this framework on other devices of its class, ${spreadText(ofClass)}.`,
    rest: sentences(
      "The constants were fitted to those runs, which flatters them.",
      unseen
        ? `In this class and framework, on a device that was left out of the fit, ${spreadText(unseen)}.`
        : `Over all frameworks, on a device that was left out of the fit, ${spreadText(validation.unseen_device[figure])}.`,
    ),
    label: `${own ? device : "Its class"}, ${name}`,
    holds: ({ run }) =>
      run.framework === framework &&
      (own ? run.hardware === state.hardware : classOf(run.hardware) === classOf(state.hardware)),
  };
}

/**
 * @param {Accuracy} accuracy
 * @param {Figure} figure
 * @param {Parameters<import("./training.js").TrainingView>} view
 * @returns {Promise<Bearing>}
 */
async function askBearing(accuracy, figure, ...[signal, showModel]) {
  if (state.hardware === NO_GPU)
    return { ...NOTHING, lead: "Training without a GPU: nothing like it was measured.", rest: "" };
  // Only the framework is wanted, so a layout that would be refused is left out.
  const { model, overrides, hardware } = scenario();
  const run = { model, overrides, hardware, framework: state.framework, sequence: Number(DEFAULTS.sequence) };
  /** @type {import("../replies.js").Training} */
  const reply = await post("/training", run, { signal, aside: true });
  showModel(reply);
  const { framework } = reply.forecast;
  // A profile of the user's may have a built-in one's id.
  const isTimed =
    !profileOf(state.hardware)?.stored && accuracy.rows.some((row) => row.run.hardware === hardware);
  const query = new URLSearchParams({ hardware: state.hardware, framework });
  const own = isTimed ? await request(`/training/accuracy?${query}`, { signal }) : undefined;
  return bearingOf(accuracy, figure, framework, own?.errors[figure]);
}

/**
 * @param {HTMLElement} root
 * @returns {import("./training.js").TrainingView}
 */
export function mountTrainingAccuracy(root) {
  const plot = createPlot("Forecast against measured training runs");
  const verdict = createVerdict("Loading the measurements…");
  const [overall, errors] = [el("p"), el("div")];
  const names = Object.fromEntries(Object.entries(FIGURES).map(([key, { name }]) => [key, name]));
  fill(
    root,
    verdict.element,
    toolbar(choiceField("training_figure", "Figure", names), runControl("framework")),
    plot.element,
    el("h2", {}, "Over all devices and frameworks"),
    overall,
    errors,
    el(
      "p",
      { className: "muted" },
      "The unseen columns come from fitting again without each model, device, source or class of device, and " +
        "predicting it. They skip the runs for which that leaves nothing to fit. The plot is as shipped.",
    ),
  );

  /** @type {Accuracy | undefined} */
  let loaded;
  return async (signal, showModel) => {
    const accuracy = (loaded ??= /** @type {Accuracy} */ (await request("/training/accuracy")));
    const figure = /** @type {Figure} */ (state.training_figure);
    setSubject({ caption: `${FIGURES[figure].name}: published runs on all devices`, columns: { figure } });
    const { noun, unit, show } = FIGURES[figure];
    overall.textContent = overallText(accuracy, figure);
    fill(errors, errorTable(accuracy, figure));
    const bearing = await askBearing(accuracy, figure, signal, showModel);
    verdict.show({ ...bearing, keys: keysOf(bearing.lead) });
    plot.draw({
      series: scatter(accuracy, figure, bearing),
      xTitle: `Measured ${noun}${unit}`,
      yTitle: `Forecast ${noun}${unit}`,
      formatX: show,
      formatY: show,
      logX: true,
      logY: true,
    });
  };
}
