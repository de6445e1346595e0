// How well the forecasts match the published measurements that ship with pertoken.
import { request } from "../api.js";
import { NO_GPU } from "../catalog.js";
import { createPlot } from "../chart.js";
import { choiceField } from "../controls.js";
import { el, fill, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { createVerdict } from "./tool-parts.js";

/** @typedef {import("../replies.js").PublishedRow} Timing */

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

/** @param {Timing} row */
const groupOf = ({ scenario: { engine, host } }) => (host ? `${engine} on a host` : engine);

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
    `batch ${batch}`,
  ];
  return `${parts.filter(Boolean).join(", ")}\n${source}${age === "current" ? "" : ", an older release"}`;
}

/**
 * @param {Timing[]} rows
 * @returns {import("../chart.js").Series[]}
 */
function scatter(rows) {
  const times = rows.map(({ seconds }) => seconds);
  const diagonal = [Math.min(...times), Math.max(...times)].map((time) => ({ x: time, y: time }));
  return [
    ...[...new Set(rows.map(groupOf))].map((group, index) => ({
      label: group,
      color: index + 1,
      style: /** @type {const} */ ("dots"),
      data: rows
        .filter((row) => groupOf(row) === group)
        .map((row) => ({ x: row.seconds, y: row.predicted_seconds, note: noteOf(row) })),
    })),
    { label: "Exactly right", data: diagonal, color: 0, style: "dashed" },
  ];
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

/** @param {HTMLElement} root */
export function mountAccuracy(root) {
  const plot = createPlot("Predicted against measured time");
  const verdict = createVerdict("Loading the measurements…");
  const [errors, note] = [el("div"), el("p", { className: "muted" })];
  fill(
    root,
    verdict.element,
    el("h2", {}, "Forecasts against published measurements"),
    errors,
    note,
    toolbar(choiceField("figure", "Show", FIGURES)),
    plot.element,
  );

  /** @type {any} */
  let accuracy;
  return async () => {
    accuracy ??= await request("/accuracy");
    fill(errors, errorTable(accuracy));
    note.textContent =
      "The unseen columns come from fitting again without each device, or each class of device, and predicting it. " +
      "A run of an older release is predicted with that release's overheads. " +
      "On a host, some or all of the weights were in system memory.";
    const figure = Object.hasOwn(FIGURES, state.figure) ? state.figure : "decode";
    const { unseen_device, unseen_device_within_band, hosts } = accuracy.validation;
    const onHosts = hosts?.unseen_device[figure];
    const { median, p90 } = unseen_device[figure];
    verdict.show({
      lead:
        `${FIGURES[figure]}: on a device that the fit never saw, half of the forecasts are within ` +
        `${format.percent(median)} of the measurement, and nine in ten within ${format.percent(p90)}.`,
      keys: [`within ${format.percent(median)}`],
      rest:
        `Over all figures, the 80% band holds ${format.percent(unseen_device_within_band)} of such measurements.` +
        (onHosts
          ? ` With weights on a host that it never saw, half are within ${format.percent(onHosts.median)}, and nine in ten within ${format.percent(onHosts.p90)}.`
          : ""),
    });
    plot.draw({
      series: scatter(accuracy.rows.filter((/** @type {Timing} */ row) => row.figure === figure)),
      xTitle: "Measured time",
      yTitle: "Predicted time",
      formatX: format.seconds,
      formatY: format.seconds,
      logX: true,
      logY: true,
    });
  };
}
