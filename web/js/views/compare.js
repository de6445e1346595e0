// The pinned scenarios and the one being edited, on one plot along any numeric field.
import { explainedEstimate, fieldOf, post, ServerGone } from "../api.js";
import { createPlot } from "../chart.js";
import { choiceField, numberField, setChoices } from "../controls.js";
import {
  cardHead,
  el,
  field,
  fill,
  messageOf,
  refill,
  showWarnings,
  table,
  tableRow,
  toolbar,
} from "../dom.js";
import { exportButtons } from "../export.js";
import { fieldNamed, sweepFields, titleOf } from "../fields.js";
import * as format from "../format.js";
import { MAX_PINS } from "../link.js";
import { idle } from "../machine.js";
import { editPin } from "../opened.js";
import { compared } from "../pins.js";
import { swatch } from "../plot/marks.js";
import { FieldError } from "../problems.js";
import { scenario } from "../request-fields.js";
import { allowOnly, pins, state, subscribe, update } from "../state.js";
import { setSubject } from "../subject.js";
import { typed } from "../typed.js";
import { scaleSwitches } from "../sweeps.js";
import { inWords } from "../wording.js";
import { defaultRange, QUANTITIES } from "./compare-axes.js";
import { csvRows, sharedSubject } from "./compare-exports.js";
import { pinButton } from "./pinboard.js";
import { fitOf } from "./memory.js";

/**
 * @typedef {import("../api.js").Estimate} Estimate
 * @typedef {object} Findings
 * @property {Estimate} [estimate]
 * @property {(import("./compare-axes.js").Totals & {value: number})[]} [points]
 * @property {string} [refusal] of the estimate, or else of the sweep
 * @property {string[]} warnings
 * @typedef {import("../pins.js").Entry & Findings} Result
 */

const POINTS = 96;
const HEADINGS = ["Scenario", "Context", "Memory", "Each token", "Speed", "First token", ""];
/** @type {Record<string, string>} */
const NEEDS = { acceptance_length: "draft tokens" };
/** The dots on the plot say so. */
const MISFITS = /points do not fit/;

/**
 * One scenario's refusal leaves the others on the plot.
 * @param {import("../pins.js").Entry} entry
 * @param {object} sweep
 * @param {{signal: AbortSignal, aside: boolean}} options
 * @returns {Promise<Result>}
 */
async function study(entry, sweep, options) {
  const body = scenario(entry.settings);
  /** @type {Result} */
  const result = { ...entry, warnings: [] };
  try {
    result.estimate = await explainedEstimate(body, options);
    if (state.sweep in idle(entry.settings))
      return {
        ...result,
        refusal: `${fieldNamed(state.sweep).label} plays no part here: it needs ${NEEDS[state.sweep] ?? "a host that can take those layers"}.`,
      };
    const { points, warnings } = await post("/sweep", { ...body, sweep }, options);
    Object.assign(result, { points, warnings: [...result.estimate.warnings, ...warnings] });
  } catch (error) {
    if (error instanceof ServerGone || options.signal.aborted || fieldOf(error).startsWith("sweep"))
      throw error;
    result.refusal = inWords(messageOf(error));
  }
  return result;
}

/** @param {Result} result */
function seriesOf({ label, number, estimate, points }) {
  if (!estimate || !points) return [];
  const data = points.map((point) => ({
    x: point.value,
    y: QUANTITIES[state.show].of(point, state.sweep === "batch" ? point.value : estimate.scenario.batch),
    ...(!point.memory.fits && { isOut: true, note: "does not fit" }),
  }));
  return [{ label, color: number, data }];
}

/** @param {Result} result */
function row({ label, number, estimate, refusal }) {
  const heading = el(
    "span",
    {},
    swatch({ color: number }, number ? undefined : []),
    label,
    !number && el("small", {}, " not pinned"),
  );
  if (!estimate)
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, heading),
      el("td", { colSpan: HEADINGS.length - 1, className: "prose bad" }, refusal),
    );
  const { memory, decode, request, explanation } = estimate;
  const size = `${format.bytes(memory.total_bytes)} of ${format.bytes(memory.budget_bytes)}`;
  const times = [
    format.seconds(decode.seconds),
    format.tokenRate(explanation.tokens_per_s),
    format.seconds(request.first_token_seconds),
  ];
  return tableRow(heading, [
    format.length(estimate.scenario.context),
    el(
      "span",
      { className: memory.fits ? "" : "bad", title: memory.obstacle ?? "" },
      memory.fits ? size : `✕ ${size}`,
      (memory.tight || memory.obstacle) && el("small", {}, ` ${fitOf(memory).word.toLowerCase()}`),
    ),
    ...times.map((text) => (memory.fits ? text : "–")),
    number > 0 &&
      el(
        "button",
        {
          id: `edit-pin-${number}`,
          className: "quiet",
          ariaLabel: `Edit ${label}`,
          onclick: () => editPin(number),
        },
        "Edit",
      ),
  ]);
}

/**
 * Each warning once, with the scenarios that it is about unless it is about all.
 * @param {Result[]} results
 */
function warningsOf(results) {
  const own = results.map(({ warnings, estimate, refusal }) =>
    estimate && refusal
      ? [`Not plotted, as ${refusal}`]
      : warnings.filter((text) => !MISFITS.test(text)).map((text) => inWords(text)),
  );
  return [...new Set(own.flat())].map((text) => {
    const labels = results.filter((_, index) => own[index].includes(text)).map(({ label }) => label);
    return labels.length === results.length ? text : `${labels.join("; ")}: ${text}`;
  });
}

/** Another field has another range. */
function fieldPicker() {
  const select = el("select", { name: "sweep" });
  const groupOf = (/** @type {string} */ name) =>
    ({ overrides: "The model", hardware: "The device" })[name.split(".")[0]] ?? "The scenario";
  const choices = sweepFields().map((one) => ({
    value: one.name,
    label: titleOf(one),
    group: groupOf(one.name),
  }));
  setChoices(select, choices);
  select.onchange = () => update({ sweep: select.value, sweep_from: "", sweep_to: "" });
  allowOnly(
    "sweep",
    choices.map(({ value }) => value),
  );
  subscribe(() => (select.value = state.sweep));
  return field("Against", select);
}

/** @param {HTMLElement} root */
export function mountCompare(root) {
  /** @type {Result[]} */
  let shown = [];
  const plot = createPlot("Scenarios compared");
  const ends = [numberField("sweep_from", "From"), numberField("sweep_to", "To")];
  const titles = Object.fromEntries(Object.entries(QUANTITIES).map(([key, { title }]) => [key, title]));
  const invitation = el(
    "p",
    { className: "empty" },
    `Nothing is pinned yet. Pin this scenario, change its model, device or anything else, and pin again: up to ${MAX_PINS}.`,
  );
  const dotted = el(
    "p",
    { className: "muted", hidden: true },
    "A line is dotted where its scenario does not fit in memory.",
  );
  const [warnings, holder] = [el("div", { className: "stack", hidden: true }), el("div")];
  const shared = el("p", { className: "muted" });
  const exports = exportButtons("scenarios", {
    csv: () => csvRows(shown),
    json: () =>
      shown.map(({ label, settings, estimate }) => ({ label, request: scenario(settings), estimate })),
  });
  fill(
    root,
    el(
      "div",
      { className: "card" },
      cardHead("Compare scenarios, and sweep any field", pinButton()),
      toolbar(choiceField("show", "Plot", titles), fieldPicker(), ...ends),
      plot.element,
      el("div", { className: "toolbar axes" }, dotted, ...scaleSwitches()),
      warnings,
    ),
    el(
      "div",
      { className: "card" },
      cardHead("Each at its own settings", exports),
      shared,
      holder,
      invitation,
    ),
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const varied = fieldNamed(state.sweep);
    const isWhole = varied.type === "integer";
    const range = defaultRange(varied, estimate);
    ends.forEach((end, index) =>
      end
        .querySelector("input")
        ?.setAttribute("placeholder", isWhole ? format.tokens(range[index]) : String(range[index])),
    );
    const from = state.sweep_from.trim() ? typed(state.sweep_from) : range[0];
    const to = state.sweep_to.trim() ? typed(state.sweep_to) : Math.max(range[1], Number(from) || 0);
    const sweep = { field: state.sweep, from, to, points: POINTS, scale: state.x_scale, detail: "full" };
    const entries = compared();
    const results = await Promise.all(
      entries.map((entry, index) => study(entry, sweep, { signal, aside: index < entries.length - 1 })),
    );
    const series = results.flatMap(seriesOf);
    if (!series.length) throw new FieldError("sweep", results[results.length - 1].refusal ?? "");

    shown = results;
    const about = sharedSubject(results);
    setSubject(about);
    Object.assign(shared, { textContent: `${about.caption}.`, hidden: !about.caption });
    invitation.hidden = pins.size > 0;
    dotted.hidden = !series.some(({ data }) => data.some(({ isOut }) => isOut));
    refill(holder, table(HEADINGS, results.map(row)));
    showWarnings(warnings, warningsOf(results));
    plot.draw({
      series,
      xTitle: titleOf(varied),
      yTitle: QUANTITIES[state.show].title,
      formatX: isWhole ? undefined : format.number,
      formatY: QUANTITIES[state.show].format,
      logX: state.x_scale === "log" && from !== 0,
      logY: state.y_scale === "log",
    });
  };
}
