// The model's sizes, editable for what-ifs. An empty field shows the model's own.
import { controlFor, folded } from "../controls.js";
import { el } from "../dom.js";
import { keyOf, overrideFields } from "../fields.js";
import * as format from "../format.js";
import { OVERRIDES, state, subscribe, update } from "../state.js";

/**
 * Undefined if the model has no such size to change. Latent attention has no one head size.
 * @param {import("../replies.js").Model} model
 * @param {string} key
 * @returns {number | undefined}
 */
export const ownSize = (model, key) =>
  key === "head_dim" && !model.kv_heads ? undefined : Object(model)[key];

/**
 * @param {import("../replies.js").Model} model
 * @param {string} key
 */
function hintOf(model, key) {
  const own = ownSize(model, key);
  if (key === "window" && own) return `${format.number(own)} on ${model.windowed_layers}`;
  if (key === "window_ratio") return model.windowed_layers === model.layers ? "all" : String(own ?? 0);
  if (key === "kv_rank" && !own) return "not latent";
  return String(own || "none");
}

export function createShape() {
  const keys = Object.keys(OVERRIDES);
  const fields = overrideFields().map((size) => ({ key: keyOf(size), field: controlFor(size) }));
  const reset = el(
    "button",
    { className: "wide", onclick: () => update(OVERRIDES) },
    "Restore its own shape",
  );
  const element = folded("Change its shape", keys, ...fields.map(({ field }) => field), reset);
  subscribe(() => {
    reset.disabled = keys.every((key) => !state[key]);
    for (const { key, field } of fields) if (state[key]) field.hidden = false;
  });

  /** @param {import("../replies.js").Model} model */
  function show(model) {
    for (const { key, field } of fields) {
      const own = ownSize(model, key);
      field.hidden = own === undefined && !state[key];
      field.querySelector("input")?.setAttribute("placeholder", hintOf(model, key));
    }
  }
  return { element, show };
}
