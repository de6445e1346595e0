// A token's FLOPs under each way of counting them, NeMo's among them, and op by op.
import { createPlot } from "../chart.js";
import { el, fill, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { capitalised } from "../wording.js";
import { sentences } from "./tool-parts.js";
import { choiceText, share } from "./training-words.js";

/** @typedef {import("../replies.js").Training} Training */

/** @type {Record<string, string>} The others are ways of counting attention. */
const FORMULAS = { "6n": "6 × parameters", nemo: "NeMo's formula" };
/** These lie on or near another's line. */
const DASHED = ["half", "6n", "nemo"];

/** @param {string} key */
const labelOf = (key) => FORMULAS[key] ?? choiceText("attention", key);

/** @param {Training} reply */
function conventionTable({ conventions, possible, mfu: given }) {
  const rows = Object.entries(conventions).map(([key, { flops_per_token, mfu, forecast_mfu }]) => {
    const shares = [possible && forecast_mfu, mfu].flatMap((value) => (value ? share(value) : []));
    const row = tableRow(labelOf(key), [format.flops(flops_per_token), ...shares]);
    return Object.assign(row, { className: key === state.attention ? "selected" : "" });
  });
  return table(
    ["Convention", "Each token", ...(possible ? ["Forecast MFU"] : []), ...(given ? ["Your MFU"] : [])],
    rows,
  );
}

/** @param {Training} reply */
const nemoText = ({ conventions: { nemo }, model }) =>
  nemo
    ? sentences(
        `NeMo's figure is by its formula for the ${nemo.family?.replaceAll("_", "-")} family.`,
        ...(nemo.warnings ?? []),
      )
    : `NeMo has no formula for ${model.name}.`;

/** @param {Training} reply */
const opTable = ({ ops, flops_per_token: whole }) =>
  table(
    ["Op", "Each token", "Share"],
    ops.map(({ name, flops_per_token: flops }) =>
      tableRow(capitalised(name.replaceAll("_", " ")), [format.flops(flops), format.percent(flops / whole)]),
    ),
  );

export function createConventions() {
  const plot = createPlot("Training FLOPs for each token against sequence length");
  const [figures, ops] = [el("div", { className: "stack" }), el("div")];
  const element = el(
    "div",
    { id: "conventions", className: "card" },
    el("h2", {}, "Why tools disagree on FLOPs"),
    el(
      "p",
      { className: "muted" },
      "They count attention in different ways, and the gap grows with the sequence. This tab uses the marked one.",
    ),
    el("div", { className: "plots" }, figures, plot.element),
    el("details", {}, el("summary", {}, "FLOPs by op"), ops),
  );

  /**
   * @param {Training} reply
   * @param {number} sequence
   */
  function show(reply, sequence) {
    fill(figures, conventionTable(reply), el("p", { className: "muted" }, nemoText(reply)));
    fill(ops, opTable(reply));
    plot.draw({
      series: Object.keys(reply.conventions).map((key, index) => ({
        label: labelOf(key),
        color: index + 1,
        style: DASHED.includes(key) ? "dashed" : "line",
        data: (reply.curve ?? []).flatMap((point) =>
          point[key] ? { x: point.sequence, y: point[key].flops_per_token } : [],
        ),
      })),
      guides: [{ x: sequence, label: "This run" }],
      xTitle: "Sequence length (tokens)",
      yTitle: "FLOPs for each token",
      formatY: format.flops,
      logX: true,
      logY: true,
    });
  }
  return { element, show };
}
