// The Training tab: whether a run can happen, how long it takes, and how to lay it out.
import { post } from "../api.js";
import { NO_GPU } from "../catalog.js";
import { el, fill, showWarnings } from "../dom.js";
import { state } from "../state.js";
import { addToSubject } from "../subject.js";
import { createVerdict } from "./tool-parts.js";
import { createControls } from "./training-controls.js";
import { createConventions } from "./training-conventions.js";
import { createFinder } from "./training-layouts.js";
import { memoryParts, stepParts } from "./training-parts.js";
import { trainingRun } from "./training-run.js";
import { givenSpeed } from "./training-speed.js";
import { tilesOf } from "./training-tiles.js";
import { ABOVE_PEAK, remediesOf, verdictOf } from "./training-verdict.js";
import { forThePage, splitWords } from "./training-words.js";

/** @typedef {import("../replies.js").Training} Training */
/** @typedef {(signal: AbortSignal, showModel: (reply: Training) => void) => Promise<void>} TrainingView */

/**
 * @param {HTMLElement} root
 * @returns {TrainingView}
 */
export function mountTraining(root) {
  const [verdict, controls] = [createVerdict(), createControls()];
  const [finder, conventions] = [createFinder(), createConventions()];
  const [remedies, tiles] = [el("div", { className: "stack" }), el("div", { className: "tiles" })];
  const warnings = el("div", { className: "stack" });
  const [step, memory] = ["step-parts", "memory-parts"].map((id) =>
    el("div", { id, className: "card parts" }),
  );
  const details = el(
    "div",
    { className: "details", hidden: true },
    warnings,
    el("div", { className: "plots" }, step, memory),
    finder.element,
    conventions.element,
  );
  const lead = el(
    "div",
    { id: "training-verdict", className: "card", tabIndex: -1 },
    verdict.element,
    remedies,
  );
  fill(root, el("div", {}, lead, tiles), controls.element, details);

  return async (signal, showModel) => {
    if (state.hardware === NO_GPU) {
      details.hidden = tiles.hidden = true;
      fill(remedies);
      return verdict.show({
        lead: "Training is costed on an accelerator.",
        rest: "Choose a device in the side panel.",
      });
    }
    const run = trainingRun();
    /** @type {Training} */
    const reply = await post("/training", { ...run, ...givenSpeed(), curve: true }, { signal });
    details.hidden = tiles.hidden = false;
    showModel(reply);
    const { devices, global_batch, framework } = reply.forecast;
    addToSubject({ ...run, devices, global_batch, framework }, `${devices} devices`, splitWords(run));
    verdict.show(verdictOf(reply));
    fill(remedies, ...remediesOf(reply));
    fill(tiles, ...tilesOf(reply));
    controls.show(reply);
    showWarnings(warnings, reply.warnings.filter((text) => !ABOVE_PEAK.test(text)).map(forThePage));
    fill(step, ...(reply.possible ? stepParts(reply) : []));
    fill(memory, ...memoryParts(reply));
    conventions.show(reply, Number(run.sequence));
    await finder.show(run, reply.forecast, signal);
  };
}
