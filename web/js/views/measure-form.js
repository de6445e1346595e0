// The Measure card's own settings, and the benchmark that they and the side panel ask of a device.
import { post } from "../api.js";
import { el, field } from "../dom.js";
import { captionOf, fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { inEffect } from "../machine.js";
import { scenario } from "../request-fields.js";
import { SETTINGS, state } from "../state.js";
import { sentences } from "./tool-parts.js";

/** Batch times new tokens, in a whole step. */
export const MAX_STEP_TOKENS = 16;

/**
 * The shortest length, and the usual longest. A prefill's work grows with the square of its own, and each length
 * of a whole token takes seconds.
 */
const LENGTHS = {
  token: { real: [256, 16_384], software: [256, 512] },
  decode: { real: [256, 32_768], software: [256, 4096] },
  prefill: { real: [64, 2048], software: [8, 32] },
};

/** The settings that would change a token's forecast, and that no measurement follows. */
const UNUSED = ["tensor_parallel", "pipeline_parallel", "flash_attention", "kv_cache"];

const ALL = new Intl.ListFormat("en-GB");
const ANY = new Intl.ListFormat("en-GB", { type: "disjunction" });

/**
 * @param {string} name
 * @param {[string | number, string][]} options each value, and its label
 */
const choice = (name, options) =>
  el("select", { name }, ...options.map(([value, label]) => el("option", { value: String(value) }, label)));

/**
 * @param {number} shortest
 * @param {number} longest
 */
function lengthsBetween(shortest, longest) {
  const lengths = [];
  for (let length = shortest; length <= longest; length *= 2) lengths.push(length);
  return lengths;
}

export class MeasureForm {
  scope = choice("scope", [
    ["token", "Whole token"],
    ["core", "Attention alone"],
    ["operator", "With its QKV projection"],
  ]);
  phase = choice("measured_phase", Object.entries({ decode: "Decode", prefill: "Prefill" }));
  kernel = choice("kernel", Object.entries({ flash: "Flash", unfused: "Unfused" }));
  newTokens = choice(
    "new_tokens",
    Array.from({ length: MAX_STEP_TOKENS }, (_, index) => [index + 1, String(index + 1)]),
  );
  longest = choice("longest", [
    ["", "automatic"],
    ...[256, 1024, 4096, 16_384, 32_768, 131_072].map(
      (length) => /** @type {[number, string]} */ ([length, format.tokens(length)]),
    ),
  ]);
  probe = el("input", { type: "checkbox" });
  fields = {
    scope: field("Scope", this.scope),
    phase: field("Phase", this.phase),
    kernel: field("Kernel", this.kernel),
    newTokens: field("New tokens", this.newTokens),
    longest: field("Longest sequence", this.longest),
  };

  /** @param {() => void} onChange */
  constructor(onChange) {
    // A whole token is a decode step, so each of these choices can move the other.
    this.phase.onchange = () => this.isPrefill && this.isToken && (this.scope.value = "core");
    this.scope.onchange = () => this.isToken && (this.phase.value = "decode");
    for (const control of Object.values(this.fields)) control.addEventListener("change", onChange);
  }

  get isToken() {
    return this.scope.value === "token";
  }

  get isPrefill() {
    return this.phase.value === "prefill";
  }

  draw() {
    this.fields.kernel.hidden = this.isToken;
    this.fields.newTokens.hidden = this.isPrefill;
  }

  /** What a press would take from the side panel, and what it would not. */
  get uses() {
    const settings = inEffect(state);
    const unused = UNUSED.filter((key) => settings[key].trim() && settings[key] !== SETTINGS[key]).map(
      (key) => `“${captionOf(fieldNamed(key), settings[key])}”`,
    );
    const drafted = Number(settings.draft_tokens);
    const taken = ["model", "shape", ...(this.isToken ? ["weights"] : []), "cache format", "batch"];
    const left = ["device", "engine", "context", ...(this.isToken ? [] : ["weights"]), ...unused];
    return sentences(
      `It takes the side panel's ${ALL.format(taken)}, but not its ${ANY.format(left)}.`,
      drafted > 0 &&
        !this.isPrefill &&
        `No draft runs: to time the step that verifies ${format.counted(drafted, "drafted token")}, ` +
          `choose ${drafted + 1} new tokens.`,
    );
  }

  /**
   * Resolves to a function that gives the fields of POST /benchmarks for a device, less the back end's.
   * An estimate says which cache "auto" stands for, and how long the model's sequences may be. A scenario that
   * has none may still be measured, since most of its settings play no part.
   */
  async benchmark() {
    const asked = scenario();
    const { model, overrides, weights, batch } = asked;
    /** @type {import("../replies.js").Estimate | undefined} */
    const estimate = this.isToken
      ? await post("/estimate", asked, { aside: true }).catch(() => {})
      : undefined;
    const kv = estimate?.scenario.kv ?? asked.kv;
    const fields = {
      scope: this.scope.value,
      model,
      overrides,
      ...(this.isToken ? { weights } : { phase: this.phase.value, kernel: this.kernel.value }),
      kv: kv === "auto" ? undefined : kv,
      batch,
      q_len: this.isPrefill ? undefined : Number(this.newTokens.value),
      probe: this.probe.checked,
    };
    const lengths = LENGTHS[this.isToken ? "token" : this.isPrefill ? "prefill" : "decode"];
    const chosen = Number(this.longest.value);
    return (/** @type {boolean} */ software) => {
      const [shortest, usual] = lengths[software ? "software" : "real"];
      const longest = chosen || Math.min(usual, estimate?.model.trained_context || usual);
      return { ...fields, kv_len: lengthsBetween(Math.min(shortest, longest), longest) };
    };
  }
}
