// What speculation gains, and the batch from which it gains nothing.
import { post } from "../api.js";
import { createPlot } from "../chart.js";
import { el, fill } from "../dom.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { nameOfDraft } from "../layout.js";
import { scenario } from "../request-fields.js";
import { state } from "../state.js";
import { NO_DRAFT } from "../sweeps.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {import("../replies.js").Speculation} Speculation */
/** @typedef {import("../replies.js").Point} Point */

const POINTS = 48;
const USUAL_END = 512;

/** @param {number} factor */
const times = (factor) => `${format.number(factor)}×`;

/** @param {Speculation} speculation */
function payoffText({ stops_paying_at_batch: losing }) {
  if (losing === null) return "It still pays at the largest batches.";
  return losing > 1 ? `It stops paying from a batch of ${format.number(losing)}.` : "It pays at no batch.";
}

/**
 * @param {Speculation} speculation
 * @param {Estimate} estimate
 */
function gainText(speculation, { decode, scenario: { batch } }) {
  const { kind, draft_tokens, speedup, plain_seconds } = speculation;
  const drafter = kind === "model" ? nameOfDraft(state.draft_model) : `the ${nameOfDraft(kind)}`;
  return [
    `At a batch of ${format.number(batch)}, drafting ${format.counted(draft_tokens, "token")} with ${drafter} makes decoding `,
    el("mark", {}, speedup >= 1 ? `${times(speedup)} as fast` : `${times(1 / speedup)} as slow`),
    `: ${format.seconds(decode.seconds)} a token, against ${format.seconds(plain_seconds)} without. `,
    el("mark", {}, payoffText(speculation)),
  ];
}

/** @param {Speculation} speculation */
function acceptanceText({ acceptance_assumed, acceptance_length, step_seconds }) {
  const step = `A step takes ${format.seconds(step_seconds)} and yields ${format.counted(acceptance_length, "token")} on average`;
  return acceptance_assumed
    ? [
        el("span", { className: "tag" }, "assumed"),
        ` ${step}. That yield depends on the draft and the text: give your own server's as the acceptance length.`,
      ]
    : [`${step}, as you gave it.`];
}

/**
 * @param {Point[]} drafted
 * @param {Point[]} plain at the same batches
 * @param {number | null} losing the batch from which it does not pay
 * @param {number} batch the user's
 * @returns {import("../chart.js").Drawing}
 */
function drawing(drafted, plain, losing, batch) {
  const data = drafted.map(({ value, decode, memory }, index) => ({
    x: value,
    y: plain[index].decode.seconds / decode.seconds,
    ...(!memory.fits && { isOut: true, note: "does not fit" }),
  }));
  return {
    series: [
      { label: "Speed-up; dotted where it does not fit", data, color: 1 },
      { label: "No gain", data: data.map(({ x }) => ({ x, y: 1 })), color: 0, style: "dashed" },
    ],
    xTitle: "Batch (sequences)",
    yTitle: "Speed-up",
    formatY: times,
    logX: true,
    logY: false,
    headroom: 1.15,
    limit: losing ? { x: losing, label: `Stops paying at ${format.number(losing)}` } : undefined,
    guides: [{ x: batch, label: `Your batch: ${format.number(batch)}` }],
  };
}

/** @param {HTMLElement} root */
export function mountSpeculation(root) {
  const [gain, acceptance] = [el("p", { className: "prose" }), el("p", { className: "muted" })];
  const plot = createPlot("Speed-up from speculation against the batch");
  fill(root, el("h2", {}, "What speculation gains"), gain, acceptance, plot.element);

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const { speculation, memory } = estimate;
    root.hidden = !speculation || Boolean(memory.obstacle);
    if (!speculation || root.hidden) return;
    const [losing, { batch }] = [speculation.stops_paying_at_batch, estimate.scenario];
    const to = Math.min(Math.max(USUAL_END, 2 * batch, 4 * (losing ?? 0)), Number(fieldNamed("batch").max));
    const sweep = { field: "batch", from: 1, to, points: POINTS, scale: "log", detail: "lean" };
    const [drafted, plain] = await Promise.all(
      [state, { ...state, ...NO_DRAFT }].map((settings) =>
        post("/sweep", { ...scenario(settings), sweep }, { signal, aside: true }),
      ),
    );
    fill(gain, ...gainText(speculation, estimate));
    fill(acceptance, ...acceptanceText(speculation));
    plot.draw(drawing(drafted.points, plain.points, losing, batch));
  };
}
