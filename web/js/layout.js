// How the work is laid out over devices, and what drafts for it, in plain words.
import { nameOfModel } from "./catalog.js";

/** @type {Record<string, string>} The drafts that are no model of their own. */
export const DRAFT_HEADS = { mtp: "MTP layer", eagle: "EAGLE-style head" };

/** @param {string} draft a kind of head, a preset's id or a spec */
export const nameOfDraft = (draft) =>
  Object.hasOwn(DRAFT_HEADS, draft) ? DRAFT_HEADS[draft] : nameOfModel(draft);
