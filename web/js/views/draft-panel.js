// The side panel's speculation: how much is drafted, by what, and how much of it is accepted.
import { modelChoices } from "../catalog.js";
import { boundSelect, controlFor, folded, setHint } from "../controls.js";
import { field } from "../dom.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { DRAFT_HEADS, nameOfDraft } from "../layout.js";
import { subscribe } from "../state.js";
import { notCounted } from "../view-settings.js";

/** The settings that this part of the panel shows. */
export const DRAFT_KEYS = ["draft_tokens", "acceptance_length", "draft_model"];

function draftPicker() {
  const choices = [
    { value: "", label: "auto: MTP if it has that, else EAGLE" },
    ...Object.entries(DRAFT_HEADS).map(([value, label]) => ({ value, label })),
    ...modelChoices().map((choice) => ({ ...choice, group: "A smaller model of the same family" })),
  ];
  return field(fieldNamed("draft_model").label, boundSelect("draft_model", choices, nameOfDraft), "wide");
}

export function createDraftPanel() {
  const controls = {
    draft_tokens: controlFor(fieldNamed("draft_tokens")),
    acceptance_length: controlFor(fieldNamed("acceptance_length")),
    draft_model: draftPicker(),
  };
  setHint(controls.draft_tokens, "none; try 3");
  subscribe(() => {
    const unused = notCounted();
    for (const [key, control] of Object.entries(controls)) control.hidden = key in unused;
  });
  return {
    element: folded("Speculation", DRAFT_KEYS, ...Object.values(controls)),
    /** @param {import("../api.js").Estimate} estimate */
    show({ speculation }) {
      if (speculation?.acceptance_assumed)
        setHint(controls.acceptance_length, `assumed: ${format.number(speculation.acceptance_length)}`);
    },
  };
}
