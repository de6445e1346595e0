// Why decode slows with length, and what each usual remedy would do about it.
import { post } from "../api.js";
import { createPlot } from "../chart.js";
import { el, fill, messageOf, refill, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { swatch } from "../plot/marks.js";
import { scenario, SETTINGS, state, update } from "../state.js";
import { axes, curve, metric, sweepContext } from "../sweeps.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {import("../replies.js").Point} Point */
/** @typedef {{key: "kv" | "kv_heads" | "window" | "weights", value: string, label: string, color: number}} Remedy */
/** @typedef {{estimate: Estimate, points: Point[]}} Outcome */

const WINDOW = 4096;
const WIDE_CACHES = ["f32", "f16", "bf16"];
/** Less than this is called no change. */
const NOTICEABLE = 1.005;

/**
 * Those that the model allows. One that is already applied is offered in reverse.
 * @param {Estimate} estimate
 * @returns {Remedy[]}
 */
function remedies({ model, scenario: { engine, kv } }) {
  const [narrowCache, narrowWeights] = engine === "llama.cpp" ? ["q8_0", "q4_k_m"] : ["fp8", "int4"];
  const { heads = 0, kv_heads: kvHeads = 0, windowed_layers: windowed = 0, blocks = {} } = model;
  const fewer = Array.from({ length: kvHeads >> 1 }, (_, i) => i + 1).findLast(
    (count) => heads % count === 0,
  );
  const window = Math.min(model.window || WINDOW, WINDOW);
  const isWider =
    windowed < (blocks.attention ?? 0) + (blocks.latent_attention ?? 0) || window !== model.window;
  // llama.cpp ignores a window that every layer has.
  const canNarrow = heads && isWider && engine !== "llama.cpp";
  const offers = {
    kv: !WIDE_CACHES.includes(kv)
      ? [
          state.kv === SETTINGS.kv ? "f16" : SETTINGS.kv,
          state.kv === SETTINGS.kv ? "16-bit cache" : "Back to its own cache",
        ]
      : heads && [narrowCache, narrowCache === "fp8" ? "FP8 cache" : `8-bit cache (${narrowCache})`],
    kv_heads: state.kv_heads.trim()
      ? ["", "Back to its own KV heads"]
      : fewer && [String(fewer), `${fewer} KV head${fewer > 1 ? "s" : ""}, not ${kvHeads}`],
    window: state.window.trim()
      ? ["", "Back to its own window"]
      : canNarrow && [String(window), `${format.tokens(window)} window on all layers`],
    weights:
      state.weights !== SETTINGS.weights
        ? [SETTINGS.weights, "Back to its own weights"]
        : model.bits_per_weight > 6 && [narrowWeights, `4-bit weights (${narrowWeights})`],
  };
  return Object.entries(offers).flatMap(([key, offer], index) =>
    offer
      ? [{ key: /** @type {Remedy["key"]} */ (key), value: offer[0], label: offer[1], color: index + 1 }]
      : [],
  );
}

/** @param {Point[]} points */
const last = (points) => points[points.length - 1];

/** @param {Outcome} outcome */
function reason({ estimate, points }) {
  const [short, long] = [points[0], last(points)];
  const times =
    `A token takes ${format.seconds(short.decode.seconds)} at a length of ${format.tokens(short.value)} and ` +
    `${format.seconds(long.decode.seconds)} at ${format.tokens(long.value)}.`;
  if (state.kv_cache === "false") return `${times} With no cache, each step recomputes the whole sequence.`;
  if (!estimate.model.heads) return `${times} This model has no attention, so nothing grows with the length.`;
  return (
    `${times} ${estimate.speculation ? "A token's share of a step" : "Every step"} reads ${format.bytes(long.decode.weight_bytes)} of weights, whatever the length. It also ` +
    `reads the KV cache, which goes from ${format.bytes(short.decode.kv_bytes)} to ${format.bytes(long.decode.kv_bytes)}.`
  );
}

/**
 * @param {number} seconds
 * @param {number} [before]
 */
function timeCell(seconds, before) {
  if (!before) return format.seconds(seconds);
  const [gain, tone, word] =
    seconds < before ? [before / seconds, "good", "faster"] : [seconds / before, "bad", "slower"];
  const change =
    gain < NOTICEABLE
      ? el("small", { className: "muted" }, "no change")
      : el("small", { className: tone }, `${gain.toFixed(2)}× ${word}`);
  return el("span", { className: "effect" }, el("span", {}, format.seconds(seconds)), " ", change);
}

/**
 * @param {Outcome} outcome
 * @param {Outcome} [base]
 */
const cells = ({ estimate: { decode, memory }, points }, base) => [
  timeCell(decode.seconds, base?.estimate.decode.seconds),
  timeCell(last(points).decode.seconds, base && last(base.points).decode.seconds),
  memory.obstacle
    ? "does not start"
    : memory.longest_context_limited_by === "none"
      ? "any"
      : format.length(memory.longest_context),
];

/**
 * @param {Remedy} remedy
 * @param {PromiseSettledResult<Outcome>} result
 * @param {Outcome} base
 */
function row({ key, value, label, color }, result, base) {
  const heading = el("span", {}, swatch({ color }), label);
  if (result.status === "rejected") {
    const refusal = el("td", { colSpan: 4, className: "prose muted" }, messageOf(result.reason));
    return el("tr", {}, el("th", { scope: "row" }, heading), refusal);
  }
  const verb = value === SETTINGS[key] ? "Undo" : "Apply";
  const onclick = () => update({ [key]: value });
  const button = el("button", { id: `what-if-${key}`, ariaLabel: `${verb}: ${label}`, onclick }, verb);
  return tableRow(heading, [...cells(result.value, base), button]);
}

/** @param {HTMLElement} root */
export function mountWhatIfs(root) {
  const [why, holder] = [el("p", { className: "prose" }), el("div")];
  const plot = createPlot("Decode cost with each what-if");
  const caveat =
    "Fewer KV heads or a window need a model trained that way. A narrower format costs some quality, which is not estimated.";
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
    /** @param {Remedy} remedy */
    async function outcomeOf({ key, value }) {
      const [changed, points] = await Promise.all([
        post("/estimate", scenario({ ...state, [key]: value }), { signal, aside: true }),
        sweepContext(estimate, signal, { [key]: value }),
      ]);
      return { estimate: changed, points };
    }
    const offered = remedies(estimate);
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
          ...offered.map((remedy, index) => row(remedy, results[index], base)),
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
