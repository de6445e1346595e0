// How the work is laid out over devices, and what drafts for it, in plain words.
import { nameOfModel } from "./catalog.js";

/** @type {Record<string, string>} The drafts that are no model of their own. */
export const DRAFT_HEADS = { mtp: "MTP layer", eagle: "EAGLE-style head" };

/** @param {string} draft a kind of head, a preset's id or a spec */
export const nameOfDraft = (draft) =>
  Object.hasOwn(DRAFT_HEADS, draft) ? DRAFT_HEADS[draft] : nameOfModel(draft);

/**
 * How one worker's devices share the model, such as "experts spread over 8, data-parallel attention"; empty for one.
 * @param {{tensor_parallel: number, expert_parallel: number, pipeline_parallel: number, data_parallel_attention?: boolean}} worker
 */
export function splitText({ tensor_parallel, expert_parallel, pipeline_parallel, data_parallel_attention }) {
  const parts = [
    expert_parallel > 1 && `experts spread over ${expert_parallel}`,
    data_parallel_attention && "data-parallel attention",
    tensor_parallel > 1 && !data_parallel_attention && `layers split ${tensor_parallel} ways`,
    pipeline_parallel > 1 && `${pipeline_parallel} pipeline stages`,
  ];
  return parts.filter(Boolean).join(", ");
}
