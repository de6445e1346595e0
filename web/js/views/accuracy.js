// How well the forecasts match published measurements: first of the chosen device and engine, then of all.
import { post, request } from "../api.js";
import { NO_GPU } from "../catalog.js";
import { createPlot } from "../chart.js";
import { choiceField } from "../controls.js";
import { el, fill, showWarnings, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { splitText, workersText } from "../layout.js";
import { scenario } from "../request-fields.js";
import { state } from "../state.js";
import { setSubject } from "../subject.js";
import { settingsInView } from "../view-settings.js";
import { inWords } from "../wording.js";
import { keysOf, spreadText, standingOut } from "./accuracy-parts.js";
import { rateText } from "./demand.js";
import { createVerdict, sentences } from "./tool-parts.js";

/** @typedef {import("../replies.js").PublishedRow} Timing */
/** @typedef {import("../replies.js").DeviceAccuracy} DeviceAccuracy */

/** @type {Record<string, string>} */
export const FIGURES = {
  decode: "Decode step",
  prefill: "Prefill",
  request: "Whole request",
  per_token: "Serving: each token",
  first_token: "Serving: first token",
};

/** @param {{median: number, p90: number} | undefined} error */
export const errorText = (error) =>
  error ? `${format.percent(error.median)} / ${format.percent(error.p90)}` : "–";

/** @type {[string, (scenario: Timing["scenario"]) => unknown][]} A row is of the first kind that it can be. */
const DEPLOYMENTS = [
  ["At a rate", (scenario) => scenario.requests_per_s],
  ["Speculation", (scenario) => scenario.draft_tokens],
  ["Separate prefill", (scenario) => scenario.prefill_fleet],
  ["Data-parallel attention", (scenario) => scenario.data_parallel_attention],
  ["On a host", (scenario) => scenario.host],
];

/** @param {Timing} row */
function groupOf({ scenario }) {
  if (state.colour_by === "deployment")
    return DEPLOYMENTS.find(([, holds]) => holds(scenario))?.[0] ?? "Plain";
  return scenario.host ? `${scenario.engine} on a host` : scenario.engine;
}

/**
 * A line for each kind of worker; none for a lone device.
 * @param {Timing["scenario"]} scenario
 */
function workerLines(scenario) {
  const [lone, prefill] = [{ replicas: 1, tensor_parallel: 1, pipeline_parallel: 1 }, scenario.prefill_fleet];
  const workers = { ...lone, ...scenario };
  if (prefill)
    return [workersText({ ...lone, ...prefill }, "prefill worker"), workersText(workers, "decode worker")];
  return splitText(workers) || workers.replicas > 1 ? [workersText(workers, "replica")] : [];
}

/** @param {Timing} row */
function noteOf({ scenario, source, age }) {
  const { model, overrides, weights, hardware, host, gpu_layers, cpu_moe_layers, batch = 1 } = scenario;
  const hostName =
    host &&
    `${host.id ?? host}${host.bandwidth_gb_s ? ` at ${format.number(host.bandwidth_gb_s)} GB/s` : ""}`;
  const parts = [
    overrides ? `a variant of ${model}` : model,
    weights,
    hardware === NO_GPU ? `${hostName} alone` : hardware + (host ? ` with ${hostName}` : ""),
    cpu_moe_layers ? `--n-cpu-moe ${cpu_moe_layers}` : gpu_layers !== undefined && `-ngl ${gpu_layers}`,
    scenario.draft_tokens && `${scenario.draft_tokens} drafted`,
    scenario.requests_per_s ? rateText(scenario.requests_per_s) : `batch ${batch}`,
  ];
  const credit = source + (age === "current" ? "" : ", an older release");
  return [parts.filter(Boolean).join(", "), ...workerLines(scenario), credit].join("\n");
}

/**
 * Whether the verdict rests on a row.
 * @param {DeviceAccuracy} device
 * @returns {(row: Timing) => boolean}
 */
const bearsOn =
  ({ published_engine, runs_on, figures: [{ timed_on }] }) =>
  ({ scenario: { engine, hardware, host } }) =>
    engine === published_engine &&
    (!host ? "gpu" : hardware === NO_GPU ? "host" : "gpu_and_host") === runs_on &&
    timed_on.includes(host?.id ?? host ?? hardware);

/**
 * @param {Timing[]} rows
 * @param {DeviceAccuracy} device
 * @returns {import("../chart.js").Series[]}
 */
function scatter(rows, device) {
  const isOwn = bearsOn(device);
  const mark = (/** @type {Timing} */ row) => ({
    x: row.seconds,
    y: row.predicted_seconds,
    note: noteOf(row),
  });
  const times = rows.map(({ seconds }) => seconds);
  const diagonal = [Math.min(...times), Math.max(...times)].map((time) => ({ x: time, y: time }));
  const groups = [...new Set(rows.map(groupOf))].map((group, index) => ({
    label: group,
    color: index + 1,
    style: /** @type {const} */ ("dots"),
    data: rows.filter((row) => groupOf(row) === group && !isOwn(row)).map(mark),
  }));
  // The first is drawn on top, and a large group would bury the others.
  groups.sort((a, b) => a.data.length - b.data.length);
  const like = device.runs_on === "gpu" ? "Its class" : "Other hosts";
  const label = `${device.figures[0].basis === "device" ? device.hardware_name : like}, ${device.published_engine}`;
  return [
    standingOut(label, rows.filter(isOwn).map(mark)),
    ...groups,
    /** @type {const} */ ({ label: "Exactly right", data: diagonal, color: 0, style: "dashed" }),
  ].filter(({ data }) => data.length);
}

/** @param {any} accuracy */
function errorTable({ validation }) {
  const headings = [
    "Error: median / 90th percentile",
    "Measurements",
    "As shipped",
    "On an unseen device",
    "On an unseen class",
  ];
  /** @type {(study: any, where: string) => HTMLTableRowElement[]} */
  const rowsOf = (study, where) =>
    Object.entries(FIGURES)
      .filter(([figure]) => study?.fitted[figure])
      .map(([figure, label]) =>
        tableRow(label + where, [
          format.number(study.fitted[figure].count),
          ...[study.fitted, study.unseen_device, study.unseen_class].map((set) => errorText(set?.[figure])),
        ]),
      );
  return table(headings, [...rowsOf(validation, ""), ...rowsOf(validation.hosts, ", on a host")]);
}

/**
 * @param {any} validation
 * @param {string} figure
 */
function overallText({ unseen_device, unseen_device_within_band, hosts }, figure) {
  const onHosts = hosts?.unseen_device[figure];
  return sentences(
    `${FIGURES[figure]}: on a device that the fit never saw, ${spreadText(unseen_device[figure])}.`,
    onHosts && `With weights on a host that it never saw, ${spreadText(onHosts)}.`,
    `Over all figures, the 80% band holds ${format.percent(unseen_device_within_band)} of such measurements.`,
  );
}

/** @param {HTMLElement} root */
export function mountAccuracy(root) {
  const plot = createPlot("Predicted against measured time");
  const verdict = createVerdict("Loading the measurements…");
  const [overall, errors] = [el("p"), el("div")];
  const warnings = el("div", { className: "stack", hidden: true });
  const note =
    "The unseen columns come from fitting again without each device, or each class of device, and predicting it. " +
    "A run of an older release is predicted with that release's overheads. " +
    "On a host, some or all of the weights were in system memory.";
  fill(
    root,
    verdict.element,
    el(
      "p",
      { className: "muted" },
      "The model and its formats only decide the usual engine, and whether a host holds weights.",
    ),
    warnings,
    toolbar(
      choiceField("figure", "Figure", FIGURES),
      choiceField("colour_by", "Colour by", { engine: "Engine", deployment: "Deployment" }),
    ),
    plot.element,
    el("h2", {}, "Over all devices and engines"),
    overall,
    errors,
    el("p", { className: "muted" }, note),
  );

  /** @type {Map<string, import("../replies.js").Accuracy>} By figure. */
  const fetched = new Map();
  /** @type {import("../main.js").Search} */
  return async (signal) => {
    const figure = Object.hasOwn(FIGURES, state.figure) ? state.figure : "decode";
    /** @type {[DeviceAccuracy, import("../replies.js").Accuracy]} */
    const [device, accuracy] = await Promise.all([
      post("/accuracy/device", { ...scenario(settingsInView()), figure }, { signal }),
      fetched.get(figure) ?? request(`/accuracy?figure=${figure}`, { signal }),
    ]);
    fetched.set(figure, accuracy);
    const [{ verdict: lead, detail }] = device.figures;
    // Each point is of its own model and device, which its note names.
    setSubject({ caption: `${FIGURES[figure]}: published timings of all devices`, columns: { figure } });
    verdict.show({ lead, keys: keysOf(lead), rest: detail });
    showWarnings(
      warnings,
      device.warnings.map((text) => inWords(text)),
    );
    overall.textContent = overallText(accuracy.validation, figure);
    fill(errors, errorTable(accuracy));
    plot.draw({
      series: scatter(accuracy.rows, device),
      xTitle: "Measured time",
      yTitle: "Predicted time",
      formatX: format.seconds,
      formatY: format.seconds,
      logX: true,
      logY: true,
    });
  };
}
