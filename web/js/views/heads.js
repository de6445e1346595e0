// The same model with multi-head, grouped and multi-query attention.
import { createPlot } from "../chart.js";
import { el, fill } from "../dom.js";
import { axes, curve, metric, sweepContext } from "../sweeps.js";

/**
 * The model's own grouping if it has one, else the one nearest to eight KV heads.
 * @param {number} heads
 * @param {number} own
 * @returns {[string, number][]}
 */
function variants(heads, own) {
  const grouped =
    own > 1 && own < heads ? own : [8, 7, 6, 5, 4, 3, 2].find((n) => n < heads && heads % n === 0);
  /** @type {[string, number | undefined][]} */
  const all = [
    ["Multi-head", heads],
    ["Grouped", grouped],
    ["Multi-query", heads > 1 ? 1 : undefined],
  ];
  return all.flatMap(([name, count]) => (count ? [[name, count]] : []));
}

/** @param {HTMLElement} root */
export function mountHeads(root) {
  const plot = createPlot("Decode cost with multi-head, grouped and multi-query attention");
  const note = el("p", { className: "muted" });
  fill(root, el("h2", {}, "Multi-head, grouped and multi-query attention"), note, plot.element);

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const { heads, kv_heads: own } = estimate.model;
    plot.element.hidden = !heads || !own;
    if (!heads || !own) {
      note.textContent = "This model has no KV heads to vary: its attention is latent, or it has none.";
      return;
    }
    note.textContent = `The same model with other numbers of KV heads for its ${heads} query heads.`;
    const sweeps = await Promise.allSettled(
      variants(heads, own).map(async ([name, count], index) => ({
        label: `${name}: ${count}${count === own ? " (this model)" : ""}`,
        data: curve(
          await sweepContext(estimate, signal, { kv_heads: String(count) }),
          (decode) => decode[metric().key],
        ),
        color: index + 4,
      })),
    );
    signal.throwIfAborted();
    const series = sweeps.flatMap((sweep) => (sweep.status === "fulfilled" ? [sweep.value] : []));
    if (series.length < sweeps.length) note.append(" One that this scenario does not allow is left out.");
    if (series.length) plot.draw({ ...axes(), series });
  };
}
