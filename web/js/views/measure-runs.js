// What a benchmark run is, how it is named, and which runs did the same work.

/**
 * @typedef {object} Layer
 * @property {number} [count]
 * @property {number} [q_heads]
 * @property {number} [kv_heads]
 * @property {number} [head_dim]
 * @property {number} [v_dim]
 * @property {number} [window]
 * @property {number} [hidden]
 *
 * @typedef {object} OpTime null where only the forecast has such an op, or only the measurement
 * @property {string} name
 * @property {number | null} seconds
 * @property {number | null} predicted_seconds
 * @property {number | null} [bytes]
 * @property {number | null} [flops]
 *
 * @typedef {object} Result
 * @property {number} kv_len
 * @property {number} median_seconds
 * @property {number | null} predicted_seconds a whole token may have no forecast
 * @property {number} [tokens_per_s] this and the next five are a whole token's
 * @property {number | null} [predicted_tokens_per_s]
 * @property {boolean} [scaled]
 * @property {number} [timed_layers]
 * @property {number} [model_layers]
 * @property {OpTime[]} [ops]
 * @property {number} [model_seconds]
 * @property {number} [model_predicted_seconds]
 * @property {Layer[]} [layers]
 * @property {number} gb_s
 * @property {number} gflop_s
 * @property {number} roofline_share
 * @property {number} spread
 * @property {boolean} [disturbed]
 * @property {number} max_abs_error
 *
 * @typedef {object} Run
 * @property {number} id
 * @property {string} [file] the name of the file that it came from, if it is not this server's
 * @property {string} status
 * @property {string} created
 * @property {string} [error]
 * @property {boolean} [unsaved] the disk refused it, so it lasts until the server stops
 * @property {boolean} [disturbed]
 * @property {number} progress
 * @property {Layer & {backend: string, model?: string, batch: number, q_len?: number, kernel: string,
 *   phase?: string, scope?: string, weights?: string, kv: string, causal?: boolean, kv_len: number[]}} request
 * @property {{id: string, name: string, bandwidth_gb_s: number, tflops: {f32: number},
 *   measured: {software: boolean}} | null} hardware
 * @property {Model} [model] of a whole token, as an estimate describes it
 * @property {Result[]} results
 * @property {string[]} warnings
 *
 * @typedef {import("../replies.js").Model} Model
 * @typedef {{model?: Model, kv: string, batch: number, q_len?: number}} Step
 */

/** @type {Record<string, string>} */
export const PLACES = { cpu: "CPU", webgpu: "Native WebGPU", browser: "Browser" };

/** @param {Run} run */
export const isActive = ({ status }) => status === "queued" || status === "running";

/** @param {Run} run */
export const isToken = ({ request }) => request.scope === "token";

/** Release 0.1.0 did not judge its runs, so their spread stands in. */
const MAX_SPREAD = 0.25;

/** @param {Result} result */
export const isUnsteady = ({ disturbed, spread }) => disturbed ?? spread > MAX_SPREAD;

/** @param {Run} run */
export const isDisturbed = ({ disturbed, results }) => disturbed ?? results.some(isUnsteady);

/**
 * How far a run came before it ended early; empty for any other.
 * @param {Run} run
 */
export function shortfallOf(run) {
  const { status, results, request } = run;
  if (status === "done" || isActive(run)) return "";
  const how = status === "failed" ? status : `was ${status}`;
  return request.kv_len?.length ? `${how} after ${results.length} of ${request.kv_len.length} lengths` : how;
}

/** @param {Run} run */
export const isSoftware = ({ hardware }) => Boolean(hardware?.measured.software);

/** @param {Run} run */
export const placeOf = ({ request }) => PLACES[request.backend] ?? "A run";

/** @param {Run} run */
export const deviceOf = (run) => run.hardware?.name ?? placeOf(run);

/** @param {Run} run */
export const tagOf = ({ id, file }) => file ?? `#${id}`;

/** @param {Result} result */
export const measured = (result) => result.model_seconds ?? result.median_seconds;

/** @param {Result} result */
export const predicted = (result) => result.model_predicted_seconds ?? result.predicted_seconds;

/** @param {Run} run */
export const byLength = ({ results }) => [...results].sort((a, b) => a.kv_len - b.kv_len);

/** @param {Run} run */
const layersOf = ({ request, results }) => results[0]?.layers ?? [request];

/** @param {Run} run */
export const weightsOf = ({ request, model }) =>
  (request.weights === "auto" && model?.main_format) || request.weights;

/** @param {Run} run */
function tokenSubjectOf(run) {
  const { request } = run;
  return [
    request.model,
    "whole token",
    `${weightsOf(run)} weights`,
    `${request.kv} cache`,
    request.batch > 1 && `batch ${request.batch}`,
    Number(request.q_len) > 1 && `${request.q_len} new tokens`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** @param {Run} run */
export function subjectOf(run) {
  const { request } = run;
  if (!request.kv_len) return "Unreadable";
  if (!request.kv_len.length) return "The roofline only";
  if (isToken(run)) return tokenSubjectOf(run);
  const [shape] = layersOf(run);
  const layers = layersOf(run).reduce((sum, { count = 0 }) => sum + count, 0);
  return [
    request.model ?? "One layer",
    layers > 0 && `${layers} attention ${layers === 1 ? "layer" : "layers"}`,
    shape.q_heads && `${shape.q_heads}/${shape.kv_heads} heads of ${shape.head_dim}`,
    `${request.kv} cache`,
    request.batch > 1 && `batch ${request.batch}`,
    request.phase === "prefill" && "prefill",
    Number(request.q_len) > 1 && `${request.q_len} new tokens`,
    request.scope === "operator" && `with its ${request.weights} projection`,
    request.kernel !== "flash" && request.kernel,
  ]
    .filter(Boolean)
    .join(", ");
}

/**
 * All that decides the work of a whole step. Two models may have one name, and one format two, so sizes count too.
 * @param {Step} step
 * @returns {Record<string, string>}
 */
const stepWork = ({ model, kv, batch, q_len = 1 }) => ({
  model: String(model?.name),
  parameters: String(model?.parameters.toLocaleString("en")),
  "active parameters": String(model?.active_parameters.toLocaleString("en")),
  layers: String(model?.layers),
  heads: [model?.heads, model?.kv_heads].filter(Boolean).join("/"),
  window: model?.window ? `${model.window} on ${model.windowed_layers} layers` : "none",
  weights: `${model?.main_format} in ${model?.weight_bytes.toLocaleString("en")} bytes`,
  "cache format": kv,
  batch: String(batch),
  "new tokens": String(q_len),
});

/**
 * All that decides the work of a call. The device, the kernel and the model's name are not among it.
 * @param {Run} run
 * @returns {Record<string, string>}
 */
function workOf(run) {
  if (isToken(run)) return stepWork({ ...run.request, model: run.model });
  const { phase = "decode", scope = "core", q_len = 1, causal = true, weights, kv, batch } = run.request;
  const each = (/** @type {(layer: Layer) => unknown} */ trait) => layersOf(run).map(trait).join(" + ");
  return {
    phase,
    layers: each(({ count }) => count ?? 1),
    heads: each(({ q_heads, kv_heads }) => `${q_heads}/${kv_heads}`),
    "head size": each(({ head_dim, v_dim = head_dim }) =>
      v_dim === head_dim ? head_dim : `${head_dim}/${v_dim}`,
    ),
    window: each(({ window }) => window || "none"),
    "cache format": kv,
    batch: String(batch),
    "new tokens": String(q_len),
    mask: causal ? "causal" : "none",
    projection: scope === "operator" ? `${weights} from ${each(({ hidden }) => hidden)}` : "none",
  };
}

/**
 * @param {Record<string, string>} own
 * @param {Record<string, string>} others
 */
const unlike = (own, others) =>
  Object.keys(own)
    .filter((trait) => own[trait] !== others[trait])
    .map((trait) => `${trait} (${own[trait]} against ${others[trait]})`);

/**
 * How the work of one run differs from another's; empty if their times may be compared.
 * @param {Run} run
 * @param {Run} other
 */
export function differences(run, other) {
  if (isToken(run) === isToken(other)) return unlike(workOf(run), workOf(other));
  const [own, others] = [run, other].map((one) => ({ scope: isToken(one) ? "a whole token" : "attention" }));
  return unlike(own, others);
}

/**
 * @param {Run} run
 * @param {Step} step
 */
export const tookStep = (run, step) => isToken(run) && !unlike(workOf(run), stepWork(step)).length;
