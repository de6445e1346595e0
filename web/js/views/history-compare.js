// The chosen runs side by side: each one's share of its roofline, one plot and one table.
import { catalog } from "../catalog.js";
import { createPlot } from "../chart.js";
import { useDevice } from "../device-memory.js";
import { el, fill, notice, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { swatch } from "../plot/marks.js";
import { showProblem } from "../problems.js";
import { saveRun } from "./history-file.js";
import { nearnessOf, speedUp, speedWords } from "./history-verdict.js";
import { softwareTag } from "./measure-backends.js";
import { useHost } from "./machine-panel.js";
import * as runs from "./measure-runs.js";
import { ENGINE, forecastButtons, scalingOf, tokenSeries } from "./token-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */

const SOFTWARE_WARNING =
  "A software adapter emulates a GPU on the CPU. It stays far from its roofline, and says nothing about a real GPU.";

/**
 * Files often share a name, so a legend tells them apart by their place in the comparison.
 * @param {Run} run
 * @param {number} index
 */
const labelOf = (run, index) =>
  `${run.file ? `File ${index + 1}` : `#${run.id}`} ${runs.placeOf(run)}${runs.isSoftware(run) ? " (software)" : ""}`;

/**
 * @param {Run} run
 * @param {number} index
 * @returns {import("../chart.js").Series[]}
 */
function seriesOf(run, index) {
  const [label, color] = [labelOf(run, index), index + 1];
  if (runs.isToken(run)) return tokenSeries(run, color, "seconds");
  const points = (/** @type {typeof runs.predicted} */ y) =>
    runs.byLength(run).map((result) => ({ x: result.kv_len, y: y(result) ?? 0 }));
  return [
    {
      label: `${label}, ${runs.isDisturbed(run) ? "disturbed" : "measured"}`,
      data: points(runs.measured),
      color,
      style: "points",
    },
    { label: `${label}, predicted`, data: points(runs.predicted), color, style: "dashed" },
  ];
}

/**
 * @param {Run} run
 * @param {number} index
 */
function gauge(run, index) {
  const { share, words, tone, kv_len } = nearnessOf(run);
  const isJudged = !runs.isDisturbed(run);
  const reached = el("i");
  reached.style.width = isJudged ? `${100 * Math.min(share, 1)}%` : "0";
  reached.style.background = `var(--series-${index + 1})`;
  return el(
    "li",
    {},
    el(
      "span",
      {},
      swatch({ color: index + 1, style: "points" }),
      el("b", {}, labelOf(run, index)),
      ` ${runs.deviceOf(run)}`,
    ),
    el("span", { className: "track", ariaHidden: "true" }, reached),
    isJudged
      ? el(
          "span",
          {},
          el("b", {}, format.percent(share)),
          ` at ${format.tokens(kv_len)} tokens, `,
          el("span", { className: tone }, words),
        )
      : el("span", { className: "warn" }, "disturbed, so not judged"),
  );
}

/** @param {Run[]} chosen */
function sideBySide(chosen) {
  const lengths = new Set(chosen.flatMap(({ results }) => results.map(({ kv_len }) => kv_len)));
  const cell = (/** @type {Run} */ run, /** @type {number} */ length) => {
    const result = run.results.find(({ kv_len }) => kv_len === length);
    if (!result) return "–";
    const factor = run === chosen[0] ? undefined : speedUp(run, chosen[0], length);
    const share = runs.isDisturbed(run)
      ? "disturbed"
      : `${format.percent(result.roofline_share)} of roofline`;
    const notes = [share, factor && speedWords(factor)];
    return el(
      "span",
      {},
      result.tokens_per_s ? format.tokenRate(result.tokens_per_s) : format.seconds(runs.measured(result)),
      el("small", { className: "muted" }, ` ${notes.filter(Boolean).join(", ")}`),
    );
  };
  const row = (/** @type {number} */ length) =>
    tableRow(
      format.tokens(length),
      chosen.map((run) => cell(run, length)),
    );
  const heading = (/** @type {Run} */ run, /** @type {number} */ index) =>
    labelOf(run, index) + (runs.differences(run, chosen[0]).length ? ", other work" : "");
  return table(["Tokens", ...chosen.map(heading)], [...lengths].sort((a, b) => a - b).map(row));
}

/** @param {number | null} seconds */
const timeOrDash = (seconds) => (seconds ? format.seconds(seconds) : "–");

/** @param {import("./measure-runs.js").Result} result */
const resultRow = (result) =>
  tableRow(format.tokens(result.kv_len), [
    ...(result.tokens_per_s ? [format.number(result.tokens_per_s)] : []),
    el("span", {}, format.seconds(runs.measured(result)), el("small", {}, scalingOf([result]))),
    timeOrDash(runs.predicted(result)),
    format.percent(result.roofline_share),
    format.number(result.gb_s),
    format.number(result.gflop_s),
    format.percent(result.spread) + (runs.isUnsteady(result) ? ", disturbed" : ""),
    result.max_abs_error.toExponential(1),
  ]);

/**
 * A run's device and figures, folded.
 * @param {Run} run
 * @param {number} index
 */
function detailsOf(run, index) {
  const { hardware, file } = run;
  if (!hardware) return null;
  const times = runs.isToken(run)
    ? ["Tokens/s", "A step", `Forecast for ${ENGINE}`]
    : ["Measured", "Predicted"];
  const headings = ["Tokens", ...times, "Of roofline", "GB/s", "GFLOP/s", "Spread", "Error"];
  const roofline =
    `${runs.subjectOf(run)}. The device's probes reached ${format.number(hardware.bandwidth_gb_s)} GB/s and ` +
    `${format.number(1000 * hardware.tflops.f32)} GFLOP/s.`;
  // A disturbed probe leaves no profile, and a user may have deleted or renamed one.
  const isStored = catalog.hardware.some(({ id }) => id === hardware.id);
  const actions = [
    isStored &&
      el("button", { onclick: () => useDevice(hardware.id).catch(showProblem) }, "Use as the device"),
    catalog.hosts.some(({ id }) => id === hardware.id) &&
      el("button", { onclick: () => useHost(hardware.id) }, "Use as the host"),
    el("button", { onclick: () => saveRun(run) }, "Save as a file"),
  ];
  return el(
    "details",
    { id: file ? `file-${index}` : `run-${run.id}` },
    el("summary", {}, `${labelOf(run, index)}: all figures `, runs.isSoftware(run) && softwareTag()),
    toolbar(el("p", { className: "muted" }, roofline), ...(file ? [] : actions)),
    table(headings, runs.byLength(run).map(resultRow)),
  );
}

/** @param {Run[]} chosen */
function warningsOf(chosen) {
  const unlike = chosen.flatMap((run, index) => {
    const ways = runs.differences(run, chosen[0]).join(", ");
    return ways
      ? `${labelOf(run, index)} and ${labelOf(chosen[0], 0)} did different work, so their times are not compared. They differ in ${ways}.`
      : [];
  });
  const software = chosen.some(runs.isSoftware) ? [SOFTWARE_WARNING] : [];
  return [...new Set([...unlike, ...chosen.flatMap(({ warnings }) => warnings), ...software])];
}

/**
 * Whole tokens are plotted as speeds, unless attention, which has none, is among them.
 * @param {Run[]} chosen
 */
function quantityOf(chosen) {
  if (chosen.every(runs.isToken))
    return {
      series: chosen.flatMap((run, index) => tokenSeries(run, index + 1, "rate")),
      yTitle: "Decode speed",
      formatY: format.tokenRate,
      logY: chosen.length > 1,
    };
  const ofLayers = chosen.every(({ request }) => request.model)
    ? "Attention time in a step, all layers"
    : "Attention time";
  return {
    series: chosen.flatMap(seriesOf),
    yTitle: chosen.some(runs.isToken) ? "Time" : ofLayers,
    formatY: format.seconds,
    logY: true,
  };
}

export function createComparison() {
  const caption = el("h3");
  const gauges = el("ul", { className: "gauges", ariaLabel: "Each run's share of its roofline" });
  const [warnings, figures, details] = [0, 1, 2].map(() => el("div", { className: "stack" }));
  const plot = createPlot("Measured and predicted against sequence length");
  const actions = toolbar();
  const element = el(
    "div",
    { className: "comparison", hidden: true },
    ...[caption, warnings, gauges, plot.element, actions, figures, details],
  );

  /** @param {Run[]} chosen each with results */
  function draw(chosen) {
    element.hidden = !chosen.length;
    if (!chosen.length) return;
    caption.textContent = [...new Set(chosen.map(runs.subjectOf))].join(" · ");
    fill(warnings, ...warningsOf(chosen).map((text) => notice(text)));
    fill(gauges, ...chosen.map(gauge));
    fill(actions, ...forecastButtons(chosen.filter(runs.isToken)));
    fill(figures, chosen.length > 1 && sideBySide(chosen));
    const opened = [...details.querySelectorAll("details[open]")].map(({ id }) => id);
    fill(details, ...chosen.map(detailsOf));
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    plot.draw({
      about: { caption: caption.textContent, columns: { measured: caption.textContent } },
      xTitle: "Sequence length (tokens)",
      logX: true,
      ...quantityOf(chosen),
    });
  }

  return { element, draw };
}
