// Every op of a phase, on the roofline and in a table. Choosing one in either shows it in both.
import { createPlot } from "../chart.js";
import { checkField, segments } from "../controls.js";
import { cardHead, el, fill, refill, table, tableRow } from "../dom.js";
import { exportButtons } from "../export.js";
import * as format from "../format.js";
import { swatch } from "../plot/marks.js";
import { allowOnly, state, update } from "../state.js";
import { colorOf, rooflineDrawing } from "./roofline.js";

/** @typedef {import("../replies.js").Work & {name?: string}} Work */
/** @typedef {import("../replies.js").Op} Op */
/** @typedef {import("../replies.js").Step} Step */

const PHASES = { decode: "One decode step", prefill: "Prefill", generation: "Whole generation" };

/** @type {{key: keyof Work, title: string, format?: (value: number) => string}[]} */
const COLUMNS = [
  { key: "name", title: "Op" },
  { key: "seconds", title: "Time", format: format.seconds },
  { key: "bound", title: "Bound" },
  { key: "flops", title: "FLOPs", format: format.flops },
  { key: "weight_bytes", title: "Weights", format: format.bytes },
  { key: "kv_bytes", title: "KV cache", format: format.bytes },
  { key: "activation_bytes", title: "Activations", format: format.bytes },
  { key: "intensity", title: "FLOP/byte", format: format.number },
];

/** @param {string} name */
const toggle = (name) => update({ op: state.op === name ? "" : name });

/**
 * @param {import("../dom.js").Child} heading
 * @param {Work} work
 * @param {Step} step
 * @param {string} className
 */
function row(heading, work, step, className) {
  const cells = COLUMNS.slice(1).map(({ key, format: spell }) => {
    const value = work[key];
    const text = typeof value === "string" ? value : (value && spell?.(value)) || "–";
    if (key !== "seconds" || !step.seconds) return text;
    return el(
      "span",
      { className: "share" },
      text,
      " ",
      el("small", {}, format.percent(work.seconds / step.seconds)),
    );
  });
  return Object.assign(tableRow(heading, cells), { className });
}

/**
 * @param {Op} op
 * @param {Step} step
 */
function opRows(op, step) {
  const isSelected = op.name === state.op;
  const isOpen = isSelected || state.formulas === "true";
  const opener = el(
    "button",
    {
      id: `op-${op.name}`,
      className: "opener",
      ariaExpanded: String(isOpen),
      onclick: () => toggle(op.name),
    },
    swatch({ color: colorOf(op.group), style: "rings" }),
    op.name,
  );
  const tone = isSelected ? " selected" : "";
  const formula = el("td", { colSpan: COLUMNS.length }, el("code", {}, op.formula.replace("; ", "\n")));
  return [
    row(opener, op, step, `op${tone}`),
    ...(isOpen ? [el("tr", { className: `formula${tone}` }, formula)] : []),
  ];
}

/** The column of `state.sort`, where a leading minus means the largest first. */
const order = () => ({
  column: COLUMNS.find(({ key }) => key === state.sort.replace("-", "")),
  sign: state.sort.startsWith("-") ? -1 : 1,
});

/** @param {Step} step */
function rows(step) {
  const { column, sign } = order();
  if (column) {
    const { key } = column;
    const sorted = step.ops.toSorted((a, b) => sign * (Number(a[key] > b[key]) - Number(a[key] < b[key])));
    return sorted.flatMap((op) => opRows(op, step));
  }
  return step.groups.flatMap((group) => [
    row(group.name, group, step, "group"),
    ...step.ops.filter((op) => op.group === group.name).flatMap((op) => opRows(op, step)),
  ]);
}

/** @param {Step} step */
function opTable(step) {
  const sorters = COLUMNS.map(({ key, title, format: isNumber }) => {
    // One way, the other way, and back to the groups.
    const turns = isNumber ? [`-${key}`, key, ""] : [key, `-${key}`, ""];
    const onclick = () => update({ sort: turns[(turns.indexOf(state.sort) + 1) % turns.length] });
    return el(
      "button",
      { id: `sort-${key}`, className: "sorter", title: `Sort by ${title}`, onclick },
      title,
    );
  });
  const element = table(sorters, [...rows(step), row("total", step, step, "group")]);
  const { column, sign } = order();
  const heading = column && sorters[COLUMNS.indexOf(column)].parentElement;
  if (heading) heading.ariaSort = sign > 0 ? "ascending" : "descending";
  return element;
}

/** @param {HTMLElement} root */
export function mountOps(root) {
  /** @type {Op[]} */
  let ops = [];
  const plot = createPlot("Roofline with each op");
  const [holder, none] = [
    el("div"),
    el("p", { className: "empty", hidden: true }, "This phase has no steps."),
  ];
  const fields = /** @type {(keyof Op)[]} */ (["group", ...COLUMNS.map(({ key }) => key), "formula"]);
  const exports = exportButtons("ops", {
    csv: () => [fields, ...ops.map((op) => fields.map((key) => op[key]))],
    json: () => ops,
  });
  const hint = "A larger mark takes more of the time. Choose a mark or a row to see its formula.";
  allowOnly(
    "sort",
    COLUMNS.flatMap(({ key }) => [key, `-${key}`]),
  );
  const body = el(
    "div",
    { className: "stack" },
    plot.element,
    el(
      "div",
      { className: "card-head" },
      el("p", { className: "muted" }, hint),
      checkField("formulas", "All formulas"),
      exports,
    ),
    holder,
  );
  const share = el(
    "p",
    { className: "muted", hidden: true },
    "With speculation a step drafts and checks several tokens. These figures are one token's share of it.",
  );
  fill(root, cardHead("Where the time goes", segments("phase", "Phase", PHASES)), share, none, body);

  /** @param {import("../api.js").Estimate} estimate */
  return (estimate) => {
    const step = estimate[/** @type {keyof typeof PHASES} */ (state.phase)];
    ops = step.ops;
    share.hidden = !estimate.speculation || state.phase !== "decode";
    body.hidden = !step.seconds;
    none.hidden = !body.hidden;
    if (body.hidden) return;
    refill(holder, opTable(step));
    plot.draw({
      ...rooflineDrawing(step, estimate.explanation.roofline, state.op, toggle),
    });
  };
}
