// What the Compare tab can put on each axis.
import { keyOf } from "../fields.js";
import * as format from "../format.js";
import { ownSize } from "./shape.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {Pick<Estimate, "decode" | "request" | "memory">} Totals */

/** @type {Record<string, {title: string, format: (value: number) => string, of: (totals: Totals, batch: number) => number}>} */
export const QUANTITIES = {
  per_token: { title: "Time for each token", format: format.seconds, of: ({ decode }) => decode.seconds },
  speed: { title: "Speed of one sequence", format: format.tokenRate, of: ({ decode }) => 1 / decode.seconds },
  throughput: {
    title: "Speed of the whole batch",
    format: format.tokenRate,
    of: ({ decode }, batch) => batch / decode.seconds,
  },
  first_token: {
    title: "Time to the first token",
    format: format.seconds,
    of: ({ request }) => request.first_token_seconds,
  },
  request: { title: "Time for the request", format: format.seconds, of: ({ request }) => request.seconds },
  memory: { title: "Memory of a device", format: format.bytes, of: ({ memory }) => memory.total_bytes },
  bytes: { title: "Bytes moved in a step", format: format.bytes, of: ({ decode }) => decode.bytes },
  flops: { title: "FLOPs in a step", format: format.flops, of: ({ decode }) => decode.flops },
};

/**
 * Where a sweep starts and ends unless the user says. A size of the model goes from a quarter of its own to four
 * times that.
 * @param {import("../fields.js").Field} field
 * @param {Estimate} estimate
 */
export function defaultRange(field, { model, scenario }) {
  if (field.name === "overrides.kv_heads") return [1, model.heads ?? 1];
  if (field.name === "overrides.window_ratio")
    return [0, Math.max(1, Math.min(model.layers - 1, field.sweep?.to ?? Infinity))];
  if (field.name === "gpu_layers") return [0, model.layers + 1];
  if (field.name === "cpu_moe_layers") return [0, model.layers];
  const own = ownSize(model, keyOf(field)) ?? 1;
  const { from = Math.ceil(own / 4), to = own * 4 } = field.sweep ?? {};
  return [from, field.name === "context" ? Math.max(to, scenario.context) : to];
}
