// The cost of training the chosen model on the chosen device.
import { post } from "../api.js";
import { nameOfDevice, NO_GPU } from "../catalog.js";
import { createPlot } from "../chart.js";
import { controlFor, numberField } from "../controls.js";
import { el, field, fill, showWarnings, table, tableRow, tile, toolbar } from "../dom.js";
import { titleOf, trainingFields } from "../fields.js";
import * as format from "../format.js";
import { scenario, state, subscribe, trainingRun, update } from "../state.js";
import { createVerdict, decimal, duration, fraction, hourlyPrice, money } from "./tool-parts.js";

const CONVENTIONS = {
  causal: "Exact pairs",
  half: "Half the square",
  full: "The full square",
  none: "No attention",
  "6n": "6 × parameters",
};
const MEMORY = {
  weight_bytes: "Weights",
  gradient_bytes: "Gradients",
  optimiser_bytes: "Optimiser",
  activation_bytes: "Activations",
};

/** Runs are told apart by tenths of a point of MFU. */
const share = (/** @type {number} */ value) => `${(100 * value).toFixed(1)}%`;

/** The ways of giving a speed, under the API's names. The state holds one, and the reply gives the others. */
const SPEEDS = {
  tokens_per_s: { label: "Tokens a second, in all", read: decimal, show: format.number },
  step_seconds: { label: "or time for a step", read: duration, show: format.seconds },
  mfu: { label: "or assume an MFU", read: fraction, show: share },
};

/** @param {unknown} unit */
const isSpeed = (unit) => Object.hasOwn(SPEEDS, String(unit));

function givenSpeed() {
  if (!isSpeed(state.speed_unit))
    throw new Error(`The link's speed_unit must be one of ${Object.keys(SPEEDS).join(", ")}. Type a speed`);
  const unit = /** @type {keyof typeof SPEEDS} */ (state.speed_unit);
  return { [unit]: SPEEDS[unit].read(state.speed) };
}

/** Typing in one of these fields empties the others, which then show what follows from it. */
function createSpeeds() {
  const speeds = Object.entries(SPEEDS).map(([name, { label, show }]) => {
    const input = el("input", { name, autocomplete: "off", spellcheck: false });
    input.addEventListener("input", () => update({ speed_unit: name, speed: input.value }, { typing: true }));
    subscribe(() => {
      const value = state.speed_unit === name ? state.speed : "";
      if (input.value !== value) input.value = value;
      input.name = state.speed_unit === name ? "speed" : name; // so that a refusal finds it
    });
    const hint = (/** @type {any} */ reply) => (input.placeholder = reply[name] ? show(reply[name]) : "");
    return { element: field(label, input), hint };
  });
  return {
    elements: speeds.map(({ element }) => element),
    show: (/** @type {any} */ reply) => speeds.forEach(({ hint }) => hint(reply)),
  };
}

/**
 * @param {any} reply
 * @param {Record<string, unknown>} run as it was asked
 * @param {string} device
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf(reply, run, device) {
  const ask = "Type your run's tokens a second, or its step time, to get its MFU.";
  if (!reply.mfu)
    return {
      lead: ask,
      rest: `Training ${reply.model.name} takes ${format.flops(reply.flops_per_token)} a token.`,
    };
  const mfu = share(reply.mfu);
  const devices = run.devices ? `${run.devices} × ${device}` : device;
  const rate = `${format.number(reply.tokens_per_s)} tokens a second`;
  const pace = `${devices} can train ${reply.model.name} at ${rate}`;
  if (run.mfu) return { lead: `At an assumed MFU of ${mfu}, ${pace}.`, keys: [rate], rest: ask };
  return {
    lead:
      reply.mfu > 1
        ? `These figures give an MFU of ${mfu}, which no run can reach.`
        : `Your run's MFU is ${mfu}.`,
    keys: [mfu],
    rest:
      `${reply.model.name} at ${rate} on ${devices} is ${format.flopRate(reply.flops_per_s_per_device)} ` +
      `on each device, against a dense ${run.precision} peak of ${format.flopRate(reply.peak_flops_per_s)}.`,
  };
}

/** @param {any} reply */
function tiles(reply) {
  const { memory, mfu, days } = reply;
  const price = reply.price ? `, costing ${money(reply.price)}` : "";
  return [
    tile(
      "MFU",
      mfu ? share(mfu) : "–",
      mfu ? `HFU, with recomputation: ${share(reply.hfu)}` : "needs a speed",
      mfu > 1 ? "bad" : "",
    ),
    tile("Each token", format.flops(reply.flops_per_token), `${format.flops(reply.flops_per_step)} a step`),
    tile(
      "The whole run",
      days ? `${format.number(days)} days` : "–",
      days ? `${format.number(reply.device_hours)} device-hours${price}` : "needs a speed and a budget",
    ),
    tile(
      "Memory",
      memory.fits ? "Fits" : "Does not fit",
      `${format.bytes(memory.total_bytes)} of ${format.bytes(memory.budget_bytes)}`,
      memory.fits ? "good" : "bad",
    ),
  ];
}

/** @param {any} reply */
function tables(reply) {
  const conventions = Object.entries(CONVENTIONS).map(([key, label]) => {
    const { flops_per_token, mfu } = reply.conventions[key];
    return tableRow(label, [format.flops(flops_per_token), mfu ? share(mfu) : "–"]);
  });
  const ops = reply.ops.map((/** @type {any} */ op) =>
    tableRow(op.name, [
      format.flops(op.flops_per_token),
      format.percent(op.flops_per_token / reply.flops_per_token),
    ]),
  );
  const memory = Object.entries(MEMORY).map(([key, label]) =>
    tableRow(label, [format.bytes(reply.memory[key])]),
  );
  return [
    table(["Convention", "A token", "MFU"], conventions),
    table(["On the fullest device", "Size"], memory),
    table(["Op", "A token", "Share"], ops),
  ];
}

/** @param {string} panel */
const controlsIn = (panel) =>
  trainingFields()
    .filter((one) => one.panel === panel)
    .map((one) => controlFor(one, titleOf(one)));

/** @param {HTMLElement[]} speeds */
function controls(speeds) {
  return [
    toolbar(...speeds),
    toolbar(...controlsIn("main"), numberField("price", "Price a device-hour", "such as $2.50")),
    el(
      "details",
      {},
      el("summary", {}, "Recomputation, sharding and LoRA"),
      toolbar(...controlsIn("folded")),
    ),
  ];
}

/** @param {HTMLElement} root */
export function mountTraining(root) {
  const [figures, warnings, details] = [
    el("div", { className: "tiles" }),
    el("div", { className: "stack", hidden: true }),
    el("div", { className: "columns" }),
  ];
  const [verdict, speeds] = [createVerdict(), createSpeeds()];
  const plot = createPlot("Training FLOPs for each token against sequence length");
  const conventions = el(
    "div",
    { className: "card" },
    el("h2", {}, "Why tools disagree"),
    el(
      "p",
      { className: "muted" },
      "They count attention in different ways, and the gap grows with the sequence.",
    ),
    plot.element,
    details,
  );
  fill(
    root,
    el(
      "div",
      { className: "card" },
      verdict.element,
      ...controls(speeds.elements),
      el(
        "p",
        { className: "muted" },
        "The model, the device, and tensor and pipeline parallelism come from the side panel. A host and other cards play no part.",
      ),
    ),
    figures,
    warnings,
    conventions,
  );

  return async (/** @type {AbortSignal} */ signal) => {
    figures.hidden = conventions.hidden = state.hardware === NO_GPU;
    if (figures.hidden) {
      showWarnings(warnings, []);
      return verdict.show({
        lead: "Training is costed on an accelerator.",
        rest: "Choose a device in the side panel.",
      });
    }
    const weights = state.trained === "all" ? "" : state.weights;
    /** @type {Record<string, unknown>} */
    const run = {
      ...scenario({ ...state, weights }, "training"),
      ...trainingRun(),
      ...givenSpeed(),
      total_tokens: decimal(state.total_tokens),
      price_per_hour: hourlyPrice(),
      curve: true,
    };
    const reply = await post("/training", run, { signal });
    verdict.show(verdictOf(reply, run, nameOfDevice(state.hardware)));
    speeds.show(reply);
    fill(figures, ...tiles(reply));
    showWarnings(warnings, reply.warnings);
    fill(details, ...tables(reply));
    plot.draw({
      series: Object.entries(CONVENTIONS).map(([key, label], index) => ({
        label,
        color: index + 1,
        style: key === "half" || key === "6n" ? "dashed" : "line",
        data: reply.curve.map((/** @type {any} */ point) => ({
          x: point.sequence,
          y: point[key].flops_per_token,
        })),
      })),
      guides: [{ x: Number(run.sequence), label: "This run" }],
      xTitle: "Sequence length (tokens)",
      yTitle: "FLOPs for each token",
      formatY: format.flops,
      logX: true,
      logY: true,
    });
    return reply;
  };
}
