// Speed against how much of the model is moved to the host.
import { post } from "../api.js";
import { createPlot } from "../chart.js";
import { cardHead, el, fill } from "../dom.js";
import { isRoofline } from "../evidence.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { heldByHost, idle, inEffect, OPEN_PLACEMENT } from "../machine.js";
import { scenario, settingsOf } from "../request-fields.js";
import { state, update } from "../state.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {import("../replies.js").Point & Pick<Estimate, "decode" | "prefill" | "offload">} Point */
/** @typedef {"decode" | "prefill"} Phase */

const MOST_POINTS = 128;
const HEADROOM = 1.4;
const TITLES = {
  cpu_moe_layers: "Layers with their experts on the host (--n-cpu-moe)",
  gpu_layers: "Layers on the GPU (-ngl)",
};

/**
 * @param {Point[]} points
 * @param {Phase} phase
 * @param {number} tokens that each sequence gets through in that phase
 * @param {Estimate} estimate
 * @param {number} chosen
 * @returns {import("../chart.js").Series[]}
 */
function seriesOf(points, phase, tokens, estimate, chosen) {
  const color = phase === "decode" ? 1 : 3;
  const [fitting, others] = [true, false].map((fits) => points.filter(({ memory }) => memory.fits === fits));
  /** @type {(some: Point[], time?: "seconds" | "seconds_low" | "seconds_high") => import("../chart.js").Mark[]} */
  const speeds = (some, time = "seconds") =>
    some.map((one) => ({
      x: one.value,
      y: tokens / one[phase][time],
      note: Object(one.memory).tight ? "within the forecast's error of the limit" : undefined,
    }));
  const y = tokens / estimate[phase].seconds;
  const ring = { x: chosen, y, name: format.tokenRate(y), isSelected: true };
  /** @type {import("../chart.js").Series[]} */
  const band = [
    { label: "80% band", data: speeds(fitting, "seconds_low"), color, style: "band" },
    { label: "80% band, low end", data: speeds(fitting, "seconds_high"), color, style: "edge" },
  ];
  /** @type {import("../chart.js").Series[]} */
  const all = [
    { label: "Fits", data: speeds(fitting), color },
    ...(isRoofline(estimate) ? [] : band),
    {
      label: "Does not fit",
      data: speeds(others).map((mark) => ({ ...mark, size: 2 })),
      color: 0,
      style: "rings",
    },
    { label: "Chosen", data: estimate.memory.fits ? [ring] : [], color, style: "rings" },
  ];
  return all.filter(({ data }) => data.length);
}

/**
 * Speeds that nobody can have are cut off, or they would flatten the rest.
 * @param {import("../chart.js").Series[]} series
 */
function ceilingOf(series) {
  const highest = (/** @type {typeof series} */ some) =>
    Math.max(0, ...some.flatMap(({ data }) => data.map(({ y }) => y)));
  const ceiling = HEADROOM * highest(series.filter(({ style }) => style !== "rings"));
  return ceiling && ceiling < highest(series) ? ceiling : undefined;
}

/**
 * The ends of the plot where nothing fits.
 * @param {Point[]} points
 * @param {boolean} cardFirst whether the card is the fuller at the left end
 */
function shading(points, cardFirst) {
  const fitting = points.filter(({ memory }) => memory.fits).map(({ value }) => value);
  const [left, right] = cardFirst ? ["GPU", "Host"] : ["Host", "GPU"];
  if (!fitting.length) return { limit: { x: 0, label: "None of these fits" } };
  return {
    floor: { x: Math.min(...fitting), label: `← ${left} full` },
    limit: { x: Math.max(...fitting), label: `${right} full →` },
  };
}

/**
 * @param {Estimate} estimate
 * @param {boolean} isOwn whether the user placed the layers
 */
function placementOf({ offload, memory, model }, isOwn) {
  const held = heldByHost(offload);
  const now = held ? `the host holds ${held} (of ${model.layers})` : "everything is on the GPU";
  const chunks = `prompts are read ${format.number(offload.chunk_tokens)} tokens at a time`;
  const lead = isOwn ? "With your settings" : "In the fastest placement that leaves a margin";
  return [
    `${lead}, ${now}, and ${memory.fits ? chunks : "that does not fit"}.`,
    model.experts &&
      offload.gpu_layers < offload.all_layers &&
      `Only experts move along the plot: the layers on the GPU stay at ${offload.gpu_layers}.`,
    "Click the plot to try another.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {HTMLElement} root */
export function mountOffload(root) {
  const plots = {
    decode: createPlot("Decode speed against the layers moved"),
    prefill: createPlot("Prefill speed against the layers moved"),
  };
  const words = el("p", { className: "prose" });
  const reopen = el(
    "button",
    { onclick: () => update({ ...OPEN_PLACEMENT, chunk_tokens: "" }) },
    "Back to the fastest that fits",
  );
  fill(
    root,
    cardHead("Speed against the layers moved to the host", reopen),
    words,
    el("div", { className: "plots" }, plots.decode.element, plots.prefill.element),
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const { offload, scenario: settled, model, memory } = estimate;
    const own = inEffect(state);
    const isOwn = Object.keys(OPEN_PLACEMENT).some((key) => own[key].trim());
    // If the search found nothing that fits, every speed here would be one that nobody can have.
    root.hidden = !offload || !settled.host || "gpu_layers" in idle(state) || !(memory.fits || isOwn);
    if (root.hidden) return;
    const field = model.experts ? "cpu_moe_layers" : "gpu_layers";
    const to = model.experts ? model.layers : offload.all_layers;
    // What was chosen is held, so that the chosen point lies on the line.
    const { gpu_layers, chunk_tokens } = offload;
    const held = { gpu_layers, chunk_tokens };
    const sweep = {
      field,
      from: 0,
      to,
      points: Math.min(to + 1, MOST_POINTS),
      scale: "linear",
      detail: "full",
    };
    const asked = scenario();
    /** @type {{points: Point[]}} */
    const { points } = await post("/sweep", { ...asked, ...held, sweep }, { signal, aside: true });

    reopen.hidden = !isOwn;
    words.textContent = placementOf(estimate, isOwn);
    const tokens = { decode: 1, prefill: Number(asked.prompt_tokens ?? fieldNamed("prompt_tokens").default) };
    for (const phase of /** @type {Phase[]} */ (["decode", "prefill"])) {
      const series = seriesOf(points, phase, tokens[phase], estimate, offload[field]);
      plots[phase].draw({
        series,
        ...shading(points, field === "cpu_moe_layers"),
        xTitle: TITLES[field],
        yTitle: phase === "decode" ? "Decode (tokens/s)" : "Prefill (tokens/s)",
        formatY: format.number,
        logX: false,
        logY: false,
        ceiling: ceilingOf(series),
        onPick: ({ x }) => update(settingsOf({ ...held, [field]: x })),
      });
    }
  };
}
