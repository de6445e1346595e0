// The Training tab's settings, in groups.
import { choiceField, controlFor, foldHeading, numberField, setHint, shownIf } from "../controls.js";
import { byId, el, toolbar } from "../dom.js";
import { fieldNamed, titleOf, trainingFields } from "../fields.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { questionRow } from "./demand.js";
import { idleInTraining, runKey } from "./training-run.js";
import { createSpeeds } from "./training-speed.js";
import { choiceText, SPLIT } from "./training-words.js";

const RUN = ["devices", "sequence", "global_batch", "total_tokens", "precision", "framework"];
const LAYOUT = [...SPLIT, "virtual_stages", "zero_stage", "micro_batch", "recompute", "sequence_parallel"];
const MEMORY = [
  ...["trained", "weights", "lora_rank", "optimiser", "offload", "kernels", "memory_fraction"],
  ...["offload_activations", "master_weights", "flash_attention", "chunked_loss", "dropout"],
];
/** @type {Record<string, string>} Where a field's own label is about serving. */
const LABELS = { weights: "Frozen weights" };

/** @param {string} name */
export function runControl(name) {
  const [described, key] = [fieldNamed(name), runKey(name)];
  const label = LABELS[name] ?? (described.unit === "tokens" ? titleOf(described) : described.label);
  const values = name === "zero_stage" ? ["0", "1", "2", "3", ""] : described.choices;
  const element = values
    ? choiceField(key, label, Object.fromEntries(values.map((one) => [one, choiceText(name, one)])))
    : controlFor(described, label, key);
  if (name === "memory_fraction") setHint(element, "all of it");
  return shownIf(() => !(key in idleInTraining()), element);
}

/**
 * @param {string} title
 * @param {string[]} names
 */
const fold = (title, names) =>
  el("details", {}, foldHeading(title, names.map(runKey), idleInTraining), toolbar(...names.map(runControl)));

export function createControls() {
  const speeds = createSpeeds();
  const run = RUN.map(runControl);
  const counting = trainingFields()
    .map(({ name }) => name)
    .filter((name) => ![...RUN, ...LAYOUT, ...MEMORY].includes(name));
  const element = el(
    "div",
    { className: "card settings" },
    questionRow(
      "Run",
      toolbar(...run.toSpliced(4, 0, numberField("price", "Price a device-hour", "such as $2.50"))),
    ),
    questionRow(
      "Layout",
      toolbar(
        ...LAYOUT.map(runControl),
        el("button", { onclick: () => byId("layouts").focus() }, "Find a layout"),
      ),
    ),
    questionRow("Your speed", toolbar(...speeds.elements)),
    el(
      "div",
      { className: "folds" },
      fold("Memory and fine-tuning", MEMORY),
      fold("How FLOPs are counted", counting),
    ),
  );

  /**
   * An empty field shows what was taken for it.
   * @param {import("../replies.js").Training} reply
   */
  function show(reply) {
    speeds.show(reply);
    for (const name of /** @type {const} */ (["devices", "global_batch"]))
      setHint(
        run[RUN.indexOf(name)],
        state[name].trim() ? "auto" : `auto: ${format.number(reply.forecast[name])}`,
      );
  }
  return { element, show };
}
