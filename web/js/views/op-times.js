// A measured token's time by op, beside the forecast for the same device, at one of the run's lengths.
import { setChoices } from "../controls.js";
import { cardHead, el, field, fill, refill, table, tableRow, toolbar } from "../dom.js";
import { exportButtons } from "../export.js";
import * as format from "../format.js";
import { state, subscribe, update } from "../state.js";
import { byLength, deviceOf, isDisturbed, isSoftware, subjectOf, tagOf } from "./measure-runs.js";
import { deviceLabel, ENGINE, FORECAST, runsOfScenario, sourceOf } from "./token-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */
/** @typedef {import("./measure-runs.js").Result} Result */
/** @typedef {import("./measure-runs.js").OpTime} OpTime */

const HEADINGS = ["Op", "Measured", `Forecast for ${ENGINE}`, "Speed against it", "Bytes", "FLOPs"];
const FIELDS = /** @type {const} */ (["name", "seconds", "predicted_seconds", "bytes", "flops"]);

/**
 * @param {OpTime} op
 * @param {Run} run
 * @param {Result} result
 */
function row({ name, seconds, predicted_seconds: forecast, bytes, flops }, run, result) {
  const share = (/** @type {number | null} */ part, /** @type {number | null} */ whole) =>
    part && whole
      ? el(
          "span",
          { className: "share" },
          format.seconds(part),
          " ",
          el("small", {}, format.percent(part / whole)),
        )
      : "–";
  return tableRow(name, [
    share(seconds, result.median_seconds),
    share(forecast, result.predicted_seconds),
    seconds && forecast && !isDisturbed(run) ? `${format.number(forecast / seconds)}×` : "–",
    bytes ? format.bytes(bytes) : "–",
    flops ? format.flops(flops) : "–",
  ]);
}

/**
 * @param {Run} run
 * @param {Result} result
 */
function opTable(run, result) {
  const total = row({ ...result, name: "total", seconds: result.median_seconds }, run, result);
  total.className = "group";
  return table(HEADINGS, [...(result.ops ?? []).map((op) => row(op, run, result)), total]);
}

/**
 * What an export needs in order to stand on its own.
 * @param {Run} run
 * @param {Result} result
 */
const contextOf = (run, result) => ({
  case: subjectOf(run),
  kv_len: result.kv_len,
  device: deviceOf(run) + (isSoftware(run) ? " (software)" : ""),
  measured_with: sourceOf(run, [result]),
  predicted_for: ENGINE,
});

/**
 * Returns a function that shows one of some runs of a whole token, or hides the card if there are none.
 * @param {HTMLElement} root
 */
export function mountOpTimes(root) {
  /** @type {Run[]} */
  let runs = [];
  const chosen = () => {
    const run = runs.find((one) => tagOf(one) === state.op_run) ?? runs[0];
    const results = byLength(run);
    return {
      run,
      result: results.find(({ kv_len }) => String(kv_len) === state.op_length) ?? results.at(-1),
    };
  };
  const [runChoice, lengthChoice] = ["op_run", "op_length"].map((name) => {
    const select = el("select", { name, onchange: () => update({ [name]: select.value }) });
    return select;
  });
  const [runField, about, holder] = [field("Run", runChoice), el("p", { className: "muted" }), el("div")];
  /** @type {{context: object, ops: OpTime[]}} */
  let shown = { context: {}, ops: [] };
  const exports = exportButtons("measured ops", {
    csv: () => [
      [...FIELDS, ...Object.keys(shown.context)],
      ...shown.ops.map((op) => [...FIELDS.map((key) => op[key]), ...Object.values(shown.context)]),
    ],
    json: () => ({ ...shown.context, ops: shown.ops }),
  });
  fill(
    root,
    cardHead("Where the measured time went", exports),
    toolbar(runField, field("Sequence length", lengthChoice)),
    about,
    holder,
  );

  function draw() {
    root.hidden = !runs.length;
    if (root.hidden) return;
    const { run, result } = chosen();
    if (!result) return;
    const lengths = byLength(run).map(({ kv_len }) => ({ value: `${kv_len}`, label: format.tokens(kv_len) }));
    setChoices(
      runChoice,
      runs.map((one) => ({ value: tagOf(one), label: deviceLabel(one) })),
    );
    setChoices(lengthChoice, lengths);
    [runChoice.value, lengthChoice.value] = [tagOf(run), String(result.kv_len)];
    runField.hidden = runs.length < 2;
    about.textContent =
      `${subjectOf(run)}, on ${deviceLabel(run)}: ${sourceOf(run, [result])}, beside the ${FORECAST} on that ` +
      "same device. A dash marks an op that only one of the two has.";
    shown = { context: contextOf(run, result), ops: result.ops ?? [] };
    refill(holder, opTable(run, result));
  }

  let choices = "";
  subscribe(() => {
    const before = choices;
    choices = `${state.op_run} ${state.op_length}`;
    if (choices !== before) draw();
  });
  return (/** @type {Run[]} */ given) => {
    runs = given;
    draw();
  };
}

/**
 * Under the predicted ops, for the runs that measured the same step.
 * @param {HTMLElement} root
 * @param {import("./history-store.js").RunStore} store
 */
export function mountScenarioOpTimes(root, store) {
  const show = mountOpTimes(root);
  /** @type {import("../api.js").Estimate | undefined} */
  let estimate;
  const draw = () => estimate && show(runsOfScenario(store, estimate));
  store.addEventListener("change", draw);
  return (/** @type {import("../api.js").Estimate} */ given) => {
    estimate = given;
    draw();
  };
}
