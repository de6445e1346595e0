// What fills the fullest device's memory, against what it may use.
import { cardHead, el, fill } from "../dom.js";
import * as format from "../format.js";

/** @type {Record<string, string>} */
const CULPRITS = {
  weights: "the weights",
  kv: "the KV cache",
  state: "recurrent state",
  activations: "activations",
};

/**
 * @param {string} what
 * @param {string} most
 * @param {string} limitedBy
 */
const capacity = (what, most, limitedBy) =>
  limitedBy === "none"
    ? `Memory does not limit the ${what}.`
    : `Largest ${what}: ${most}, limited by ${CULPRITS[limitedBy]}.`;

/**
 * Parts side by side in a frame that is the budget, so that what does not fit sticks out of it.
 * @param {number[]} sizes
 * @param {number} budget
 * @param {number} [full] what the whole width stands for
 */
export function memoryBar(
  sizes,
  budget,
  full = Math.max(
    budget,
    sizes.reduce((sum, size) => sum + size),
  ),
) {
  const span = (/** @type {string} */ className, /** @type {number} */ size) => {
    const part = el("span", { className });
    part.style.width = `${(100 * size) / full}%`;
    return part;
  };
  const parts = sizes.map((size, index) => span(`part-${index + 1}`, size));
  return el("span", { className: "bar", ariaHidden: "true" }, span("budget", budget), ...parts);
}

/** @param {HTMLElement} root */
export function mountMemory(root) {
  /** @param {import("../api.js").Estimate} estimate */
  return ({ memory, scenario }) => {
    const parts = Object.entries({
      Weights: memory.weight_bytes,
      "KV cache": memory.kv_bytes,
      Activations: memory.activation_bytes,
      "Recurrent state": memory.state_bytes,
    });
    const keys = parts.map(
      ([label, size], index) =>
        size > 0 &&
        el("span", {}, el("i", { className: `part-${index + 1}` }), `${label} ${format.bytes(size)}`),
    );
    const room = format.bytes(Math.abs(memory.budget_bytes - memory.total_bytes));
    const facts = [
      capacity(
        "batch",
        memory.max_batch ? format.number(memory.max_batch) : "none",
        memory.max_batch_limited_by,
      ),
      capacity("context", format.length(memory.max_context), memory.max_context_limited_by),
      memory.kv_reserved_bytes > memory.kv_bytes
        ? `An engine that does not shrink windowed layers reserves ${format.bytes(memory.kv_reserved_bytes)} of cache.`
        : "",
    ];
    fill(
      root,
      cardHead(
        scenario.devices > 1 ? `Memory of the fullest of ${scenario.devices} devices` : "Memory",
        el(
          "p",
          { className: memory.fits ? "muted" : "bad" },
          `${room} ${memory.fits ? "free of" : "over"} the ${format.bytes(memory.budget_bytes)} that it may use`,
        ),
      ),
      memoryBar(
        parts.map(([, size]) => size),
        memory.budget_bytes,
      ),
      el("div", { className: "legend" }, ...keys),
      el("p", { className: "muted" }, facts.join(" ")),
    );
  };
}
