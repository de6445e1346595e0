// The Training tab's settings, in groups.
import { nameOfHost } from "../catalog.js";
import { choiceField, controlFor, foldHeading, numberField, setHint, shownIf } from "../controls.js";
import { byId, el, toolbar } from "../dom.js";
import { fieldNamed, titleOf, trainingFields } from "../fields.js";
import * as format from "../format.js";
import { isCard } from "../machine.js";
import { state, subscribe } from "../state.js";
import { questionRow } from "./demand.js";
import { idleInTraining, inTraining } from "./training-run.js";
import { createSpeeds } from "./training-speed.js";
import { choiceText } from "./training-words.js";

const RUN = ["devices", "sequence", "global_batch", "total_tokens", "precision", "framework"];
const LAYOUT = [
  "zero_stage",
  "micro_batch",
  "recompute",
  "context_parallel",
  "virtual_stages",
  "sequence_parallel",
];
const MEMORY = [
  ...["trained", "lora_rank", "optimiser", "offload", "kernels"],
  ...["offload_activations", "master_weights", "chunked_loss", "dropout"],
];

/** @param {string} name */
function control(name) {
  const described = fieldNamed(name);
  const values = name === "zero_stage" ? ["0", "1", "2", "3", ""] : described.choices;
  const element = values
    ? choiceField(
        name,
        described.label,
        Object.fromEntries(values.map((one) => [one, choiceText(name, one)])),
      )
    : controlFor(described, described.unit === "tokens" ? titleOf(described) : described.label);
  return shownIf(() => !(name in idleInTraining(state)), element);
}

/** @param {string} name of a control in the side panel, which may be folded away */
function goToPanel(name) {
  const input = document.querySelector(`aside [name=${name}]`);
  byId("fold").ariaExpanded = "true";
  input?.closest("details")?.setAttribute("open", "");
  if (input instanceof HTMLElement) input.focus();
}

/**
 * Those of the side panel's settings that count, each with its value and a way to it.
 * @param {Record<string, () => unknown>} settings by name, whether each counts
 */
function fromPanel(settings) {
  const valueOf = (/** @type {string} */ name) => {
    if (name === "host") return state.host ? nameOfHost(state.host) : "assumed";
    return { true: "on", false: "off" }[state[name]] ?? (state[name] || "not set");
  };
  const buttons = Object.entries(settings).map(([name, counts]) => {
    const button = el("button", { className: "quiet", onclick: () => goToPanel(name) });
    subscribe(() => (button.textContent = `${fieldNamed(name).label}: ${valueOf(name)}`));
    return shownIf(() => Boolean(counts()), button);
  });
  return el("p", { className: "from-panel muted" }, "From the side panel", ...buttons);
}

/**
 * @param {string} title
 * @param {string[]} names
 * @param {...HTMLElement} more
 */
const fold = (title, names, ...more) =>
  el(
    "details",
    {},
    foldHeading(title, names, inTraining),
    el("div", { className: "stack" }, toolbar(...names.map(control)), ...more),
  );

export function createControls() {
  const speeds = createSpeeds();
  const run = RUN.map(control);
  const counting = trainingFields()
    .map(({ name }) => name)
    .filter((name) => ![...RUN, ...LAYOUT, ...MEMORY].includes(name));
  const offloads = () => state.offload !== "none" || state.offload_activations === "true";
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
        ...LAYOUT.map(control),
        shownIf(
          () => !("training_experts" in idleInTraining(state)),
          numberField("training_experts", "Expert parallel", "1"),
        ),
        el("button", { onclick: () => byId("layouts").focus() }, "Find a layout"),
      ),
      fromPanel({
        tensor_parallel: () => true,
        pipeline_parallel: () => true,
      }),
    ),
    questionRow("Your speed", toolbar(...speeds.elements)),
    el(
      "div",
      { className: "folds" },
      fold(
        "Memory and fine-tuning",
        MEMORY,
        fromPanel({
          weights: () => state.trained !== "all",
          host: () => offloads() && isCard(state.hardware),
          flash_attention: () => true,
          memory_fraction: () => true,
        }),
      ),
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
