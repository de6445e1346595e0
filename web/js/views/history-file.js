// A run as a file, for a teammate on another server. An opened file is checked, and only known members are kept.
import { readText, saveJson } from "../json-files.js";
import { PLACES } from "./measure-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */
/** @typedef {(value: any, path: string) => any} Check returns the value to keep, or throws */

const FORMAT = "pertoken-run";
const VERSION = 1;
const MAX_FILE_MIB = 8;
const MAX_TEXT_LENGTH = 1000;
const ENDINGS = ["done", "failed", "cancelled", "interrupted"];

/**
 * @param {string} wanted
 * @param {(value: any) => boolean} holds
 * @returns {Check}
 */
const being = (wanted, holds) => (value, path) => {
  if (!holds(value)) throw new Error(`${path} ${value === undefined ? "is missing" : `must be ${wanted}`}`);
  return value;
};

/** @type {(check: Check) => Check} */
const optional = (check) => (value, path) => (value === undefined ? value : check(value, path));

/** @type {(check: Check) => Check} */
const nullable = (check) => (value, path) => (value === null ? value : check(value, path));

/** @type {(check: Check, least: number, most: number) => Check} */
const list = (check, least, most) => (value, path) => {
  const fits = (/** @type {unknown} */ all) =>
    Array.isArray(all) && all.length >= least && all.length <= most;
  being(`a list of ${least} to ${most}`, fits)(value, path);
  return value.map((/** @type {unknown} */ item, /** @type {number} */ i) => check(item, `${path}[${i}]`));
};

/** @type {(members: Record<string, Check>) => Check} */
const object = (members) => (value, path) => {
  being("an object", (given) => given?.constructor === Object)(value, path);
  return Object.fromEntries(
    Object.entries(members).map(([name, check]) => [name, check(value[name], `${path}.${name}`)]),
  );
};

/** @type {(least: number, most: number) => Check} */
const within = (least, most) =>
  being(
    `a number from ${least} to ${most}`,
    (value) => typeof value === "number" && value >= least && value <= most,
  );

const text = being(
  `text of at most ${MAX_TEXT_LENGTH} characters`,
  (value) => typeof value === "string" && value.length <= MAX_TEXT_LENGTH,
);
const flag = being("true or false", (value) => typeof value === "boolean");
const count = being("a whole number above 0", (value) => Number.isSafeInteger(value) && value > 0);
const amount = within(0, 1e12);
const seconds = within(1e-12, 1e9);

const LAYER = {
  q_heads: optional(count),
  kv_heads: optional(count),
  head_dim: optional(count),
  v_dim: optional(count),
  window: optional(amount),
  hidden: optional(count),
};

const size = within(0, 1e21);

const OP = {
  name: text,
  seconds: nullable(amount),
  predicted_seconds: nullable(amount),
  bytes: optional(nullable(size)),
  flops: optional(nullable(size)),
};

/** What tells the model of a whole token from others. */
const MODEL = {
  name: text,
  parameters: size,
  active_parameters: size,
  weight_bytes: size,
  main_format: text,
  layers: count,
  heads: optional(amount),
  kv_heads: optional(amount),
  window: optional(amount),
  windowed_layers: optional(amount),
};

const RESULT = {
  kv_len: count,
  median_seconds: seconds,
  predicted_seconds: seconds,
  model_seconds: optional(seconds),
  model_predicted_seconds: optional(seconds),
  layers: optional(list(object({ count, ...LAYER }), 1, 8)),
  gb_s: amount,
  gflop_s: amount,
  roofline_share: amount,
  spread: amount,
  disturbed: optional(flag),
  max_abs_error: amount,
};

const TOKEN_RESULT = {
  ...RESULT,
  predicted_seconds: nullable(seconds),
  tokens_per_s: amount,
  predicted_tokens_per_s: nullable(amount),
  scaled: flag,
  timed_layers: count,
  model_layers: count,
  bytes: size,
  flops: size,
  ops: list(object(OP), 1, 128),
};

const RUN = {
  status: optional(text),
  disturbed: optional(flag),
  created: being("a date", (value) => typeof value === "string" && !Number.isNaN(Date.parse(value))),
  request: object({
    backend: being("cpu, webgpu or browser", (value) => Object.keys(PLACES).includes(value)),
    model: optional(text),
    ...LAYER,
    batch: count,
    q_len: optional(count),
    kernel: text,
    phase: optional(text),
    scope: optional(text),
    weights: optional(text),
    kv: text,
    causal: optional(flag),
    kv_len: list(count, 1, 64),
  }),
  hardware: object({
    id: text,
    name: text,
    bandwidth_gb_s: amount,
    tflops: object({ f32: amount }),
    measured: object({ software: flag }),
  }),
  results: list(object(RESULT), 1, 64),
  warnings: list(text, 0, 64),
};

const TOKEN_RUN = { ...RUN, model: object(MODEL), results: list(object(TOKEN_RESULT), 1, 64) };

/** @type {Check} */
const checkRun = (run, path) => object(run?.request?.scope === "token" ? TOKEN_RUN : RUN)(run, path);

/** @param {Run} run */
export const saveRun = (run) =>
  saveJson(`${FORMAT}-${run.id}-${run.hardware?.id}.json`, { format: FORMAT, version: VERSION, run });

/** @param {File} file */
export const isNamedAsRun = ({ name }) => name.startsWith(FORMAT);

/**
 * A reply of GET /benchmarks/{id} is taken as well as a saved file.
 * @param {string} content
 */
function unwrap(content) {
  let given;
  try {
    given = JSON.parse(content);
  } catch {
    throw new Error("it is not JSON");
  }
  if (given?.request && given.results) return given;
  if (given?.format !== FORMAT)
    throw new Error("it is not a saved run. A model's file goes on the side panel");
  if (count(given.version, "version") > VERSION)
    throw new Error(`it is of version ${given.version}, and this pertoken reads version ${VERSION}`);
  return given.run;
}

/**
 * @param {File} file
 * @returns {Promise<Run>}
 */
export async function readRun(file) {
  const content = await readText(file, MAX_FILE_MIB);
  try {
    const { status = "done", ...run } = checkRun(unwrap(content), "run");
    // One that was saved while it ran will go no further here.
    return {
      ...run,
      id: 0,
      file: file.name,
      status: ENDINGS.includes(status) ? status : "saved",
      progress: 1,
    };
  } catch (error) {
    throw new Error(`${file.name} cannot be opened: ${/** @type {Error} */ (error).message}`, {
      cause: error,
    });
  }
}
