// What people call the choices and the figures of a training run.
import { captionOf, fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { currency, money } from "../price.js";
import { inWords } from "../wording.js";

/** @type {Record<string, Record<string, string>>} By field, then by value. */
const CHOICES = {
  framework: { auto: "The usual", megatron: "Megatron", fsdp: "PyTorch FSDP", nanotron: "Nanotron" },
  zero_stage: {
    "": "The usual",
    0: "0: no sharding",
    1: "1: the optimiser",
    2: "2: gradients too",
    3: "3: weights too",
  },
  recompute: { none: "Nothing", selective: "Attention", half: "Half the products", full: "Whole layers" },
  trained: { all: "All weights", lora: "LoRA adapters", frozen: "No weights" },
  optimiser: { adam: "Adam", adam_8bit: "8-bit Adam", muon: "Muon" },
  kernels: { auto: "The usual", fused: "Fused", eager: "Not fused" },
  offload: { none: "Nothing", optimiser: "The optimiser", all: "Weights too" },
  attention: {
    causal: "Exact pairs",
    half: "Half the square",
    full: "The full square",
    none: "No attention",
  },
};

/**
 * @param {string} name of a field
 * @param {unknown} value
 */
export const choiceText = (name, value) => CHOICES[name]?.[String(value)] ?? String(value);

/** The fields that say how a model is split among devices. */
export const SPLIT = ["tensor_parallel", "pipeline_parallel", "context_parallel", "expert_parallel"];

/** @param {string} id */
export const nameOfFramework = (id) => choiceText("framework", id);

/** @type {Record<string, (value: any) => string>} Where a label and a value would not read well. */
const PHRASES = {
  devices: (count) => format.counted(count, "device"),
  global_batch: (count) => `${format.counted(count, "sequence")} a step`,
  virtual_stages: (count) => (count > 1 ? `${count} virtual stages` : "no virtual stages"),
  zero_stage: (stage) => `ZeRO stage ${stage}`,
  recompute: (what) => `${choiceText("recompute", what).toLowerCase()} recomputed`,
  trained: (what) => `only ${choiceText("trained", what)} trained`,
  offload: (what) =>
    `${what === "all" ? "the optimiser and weights" : choiceText("offload", what).toLowerCase()} offloaded`,
  weights: (name) => `the frozen weights in ${name}`,
  chunked_loss: () => "a chunked loss",
};

/**
 * Such as "128 devices, tensor parallel 2, whole layers recomputed".
 * @param {Record<string, any>} changes fields of the API
 */
export const changesText = (changes) =>
  Object.entries(changes)
    .map(
      ([name, value]) =>
        PHRASES[name]?.(value) ?? captionOf({ ...fieldNamed(name), caption: undefined }, String(value)),
    )
    .join(", ");

/**
 * Such as "tensor parallel 8, context parallel 2"; empty if the model is whole.
 * @param {Record<string, any>} run
 */
export const splitWords = (run) =>
  changesText(
    Object.fromEntries(
      [...SPLIT, "virtual_stages"].flatMap((name) => (run[name] > 1 ? [[name, run[name]]] : [])),
    ),
  );

/**
 * A sentence of the server's, with the page's words for fields and frameworks.
 * @param {string} text
 */
export const forThePage = (text) =>
  inWords(text)
    .replace(/(?<=\b(?:in|of) )(?:megatron|fsdp|nanotron)\b/g, nameOfFramework)
    .replace(
      /\b(?:recompute|devices)(?= says)|(?<=set )precision\b/,
      (name) => `“${fieldNamed(name).label}”`,
    );

/**
 * Runs are told apart by tenths of a point of MFU.
 * @param {number} value
 */
export const share = (value) => `${(100 * value).toFixed(1)}%`;

/** From here on, the digits of a whole number would claim more than a forecast knows. */
const LARGE = 1e4;

/** @param {number} value */
export const amount = (value) => (value < LARGE ? format.number(value) : format.parameters(value));

/** @param {number} value */
export const cost = (value) => (value < LARGE ? money(value) : currency() + amount(value));

/**
 * The band of one of a forecast's figures, such as "20.1 to 36.9 days".
 * @param {import("../replies.js").TrainingForecast} forecast
 * @param {"step_seconds" | "tokens_per_s" | "mfu" | "days" | "price"} name
 * @param {(value: number) => string} show
 */
export function bandText(forecast, name, show) {
  const [low, high] = [forecast[`${name}_low`], forecast[`${name}_high`]].map((end) => show(end ?? 0));
  const unit = / \S+$/.exec(high)?.[0];
  return `${unit && low.endsWith(unit) ? low.slice(0, -unit.length) : low} to ${high}`;
}
