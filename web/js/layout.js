// How the work is laid out over devices, and what drafts for it, in plain words.
import { nameOfModel } from "./catalog.js";
import { counted } from "./format.js";

/**
 * @typedef {object} Workers of one kind, as the API describes them
 * @property {number} replicas
 * @property {number} tensor_parallel
 * @property {number} pipeline_parallel
 * @property {number} [expert_parallel]
 * @property {boolean} [data_parallel_attention]
 */

/** @type {Record<string, string>} The drafts that are no model of their own. */
export const DRAFT_HEADS = { mtp: "MTP layer", eagle: "EAGLE-style head" };

/** @param {string} draft a kind of head, a preset's id or a spec */
export const nameOfDraft = (draft) =>
  Object.hasOwn(DRAFT_HEADS, draft) ? DRAFT_HEADS[draft] : nameOfModel(draft);

/**
 * How one worker's devices share the model, such as "experts spread over 8, data-parallel attention"; empty for one.
 * @param {Workers} workers
 */
export function splitText({
  tensor_parallel,
  expert_parallel = 1,
  pipeline_parallel,
  data_parallel_attention,
}) {
  const parts = [
    expert_parallel > 1 && `experts spread over ${expert_parallel}`,
    data_parallel_attention && "data-parallel attention",
    tensor_parallel > 1 && !data_parallel_attention && `layers split ${tensor_parallel} ways`,
    pipeline_parallel > 1 && `${pipeline_parallel} pipeline stages`,
  ];
  return parts.filter(Boolean).join(", ");
}

/**
 * Such as "2 decode workers of 8 devices (layers split 8 ways)".
 * @param {Workers} workers
 * @param {string} noun
 */
export function workersText(workers, noun) {
  const split = splitText(workers);
  const each = counted(workers.tensor_parallel * workers.pipeline_parallel, "device");
  return `${counted(workers.replicas, noun)} of ${each}${split && ` (${split})`}`;
}
