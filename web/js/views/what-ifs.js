// Why decode slows with length, and what each usual remedy would do about it.
import { post } from "../api.js";
import { createPlot } from "../chart.js";
import { el, fill, messageOf, refill, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { swatch } from "../plot/marks.js";
import { scenario } from "../request-fields.js";
import { state, update } from "../state.js";
import { axes, curve, metric, sweepContext } from "../sweeps.js";
import { inWords } from "../wording.js";
import { offersFor } from "./what-if-offers.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {import("../replies.js").Point} Point */
/** @typedef {import("./what-if-offers.js").Offer} Offer */
/** @typedef {{estimate: Estimate, points: Point[]}} Outcome */

/** Less than this is called no change. */
const NOTICEABLE = 1.005;

/** @param {Point[]} points */
const last = (points) => points[points.length - 1];

/** @param {Outcome} outcome */
function reason({ estimate, points }) {
  const [short, long] = [points[0], last(points)];
  const times =
    `A token takes ${format.seconds(short.decode.seconds)} at a length of ${format.tokens(short.value)} and ` +
    `${format.seconds(long.decode.seconds)} at ${format.tokens(long.value)}` +
    (long.memory.fits === false ? ", if it ran there." : ".");
  if (state.kv_cache === "false") return `${times} With no cache, each step recomputes the whole sequence.`;
  if (!estimate.model.heads) return `${times} This model has no attention, so nothing grows with the length.`;
  return (
    `${times} ${estimate.speculation ? "A token's share of a step" : "Every step"} reads ${format.bytes(long.decode.weight_bytes)} of weights, whatever the length. It also ` +
    `reads the KV cache, which goes from ${format.bytes(short.decode.kv_bytes)} to ${format.bytes(long.decode.kv_bytes)}.`
  );
}

/**
 * @param {number} seconds
 * @param {number} before
 */
function changeOf(seconds, before) {
  const [gain, tone, word] =
    seconds < before ? [before / seconds, "good", "faster"] : [seconds / before, "bad", "slower"];
  return gain < NOTICEABLE
    ? el("small", { className: "muted" }, "no change")
    : el("small", { className: tone }, `${gain.toFixed(2)}× ${word}`);
}

/**
 * @param {{decode: {seconds: number}, memory: {fits: boolean | null}}} step
 * @param {string} misfit what to say beside the time of one that cannot run
 * @param {number} [before]
 */
function timeCell({ decode: { seconds }, memory }, misfit, before) {
  const remark =
    memory.fits === false
      ? el("small", { className: "bad" }, misfit)
      : before
        ? changeOf(seconds, before)
        : null;
  return el("span", { className: "effect" }, el("span", {}, format.seconds(seconds)), remark && " ", remark);
}

/**
 * @param {Outcome} outcome
 * @param {Outcome} [base]
 */
function cells({ estimate, points }, base) {
  const { obstacle, longest_context: longest, longest_context_limited_by: limit } = estimate.memory;
  const misfit = obstacle ? "does not start" : "does not fit";
  return [
    timeCell(estimate, misfit, base?.estimate.decode.seconds),
    timeCell(last(points), misfit, base && last(base.points).decode.seconds),
    obstacle ? "none" : limit === "none" ? "any" : format.length(longest),
  ];
}

/**
 * @param {Offer} offer
 * @param {PromiseSettledResult<Outcome>} result
 * @param {Outcome} base
 */
function row({ key, changes, label, undoes, color }, result, base) {
  const heading = el("span", {}, swatch({ color }), label);
  if (result.status === "rejected") {
    const refusal = el("td", { colSpan: 4, className: "prose muted" }, inWords(messageOf(result.reason)));
    return el("tr", {}, el("th", { scope: "row" }, heading), refusal);
  }
  const verb = undoes ? "Undo" : "Apply";
  const onclick = () => update(changes);
  const button = el("button", { id: `what-if-${key}`, ariaLabel: `${verb}: ${label}`, onclick }, verb);
  return tableRow(heading, [...cells(result.value, base), button]);
}

/** @param {HTMLElement} root */
export function mountWhatIfs(root) {
  const [why, holder] = [el("p", { className: "prose" }), el("div")];
  const plot = createPlot("Decode cost with each what-if");
  const caveat =
    "Fewer KV heads, latent attention or a window need a model trained that way. A narrower format costs some quality, which is not estimated.";
  fill(
    root,
    el("h2", {}, "Why it slows down, and what would help"),
    why,
    holder,
    plot.element,
    el("p", { className: "muted" }, caveat),
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    /** @param {Offer} offer */
    async function outcomeOf({ changes }) {
      const [changed, points] = await Promise.all([
        post("/estimate", scenario({ ...state, ...changes }), { signal, aside: true }),
        sweepContext(estimate, signal, changes),
      ]);
      return { estimate: changed, points };
    }
    const offered = offersFor(estimate);
    const [points, results] = await Promise.all([
      sweepContext(estimate, signal, {}),
      Promise.allSettled(offered.map(outcomeOf)),
    ]);
    signal.throwIfAborted();

    const base = { estimate, points };
    const at = (/** @type {number} */ length) => `A token at ${format.tokens(length)}`;
    why.textContent = reason(base);
    refill(
      holder,
      table(
        ["What if", at(estimate.scenario.context), at(last(points).value), "Longest that fits", ""],
        [
          tableRow(el("span", {}, swatch({ color: 0 }, []), "As it is"), [...cells(base), ""]),
          ...offered.map((offer, index) => row(offer, results[index], base)),
        ],
      ),
    );
    const line = (/** @type {Point[]} */ some) => curve(some, (decode) => decode[metric().key]);
    const lines = offered.flatMap(({ label, color }, index) => {
      const result = results[index];
      return result.status === "fulfilled" ? [{ label, color, data: line(result.value.points) }] : [];
    });
    plot.draw({ ...axes(), series: [{ label: "As it is", color: 0, data: line(points) }, ...lines] });
  };
}
