// A speed that the user has measured, or wants assumed.
import { el, field } from "../dom.js";
import * as format from "../format.js";
import { state, subscribe, update } from "../state.js";
import { decimal, duration, fraction } from "./tool-parts.js";
import { share } from "./training-words.js";

/** @typedef {import("../replies.js").Training} Training */

/** The ways of giving a speed, under the API's names. The state holds one, and the reply gives the others. */
const SPEEDS = {
  tokens_per_s: { label: "Tokens a second, in all", read: decimal, show: format.number },
  step_seconds: { label: "or time for a step", read: duration, show: format.seconds },
  mfu: { label: "or assume an MFU", read: fraction, show: share },
};
const UNITS = /** @type {(keyof typeof SPEEDS)[]} */ (Object.keys(SPEEDS));

/** An MFU of exactly 100% may come back a rounding above it. */
const PEAK = 1 + 1e-9;

export const isAbovePeak = (/** @type {number} */ share = 0) => share > PEAK;

/** As the API takes it. */
export function givenSpeed() {
  if (!state.speed.trim()) return {};
  const unit = UNITS.find((one) => one === state.speed_unit);
  if (!unit) throw new Error(`The link's speed_unit must be one of ${UNITS.join(", ")}. Type a speed`);
  return { [unit]: SPEEDS[unit].read(state.speed) };
}

export const isAssumed = () => state.speed_unit === "mfu";

/**
 * Of the speed that was given. Without a batch, the reply's step is of one sequence, which is not the forecast's.
 * @param {Training} reply
 */
export const givenStep = (reply) => (state.global_batch.trim() ? reply.step_seconds : undefined);

/** Typing in one of these fields empties the others, which then show what follows from it. */
export function createSpeeds() {
  const inputs = UNITS.map((unit) => {
    const input = el("input", { autocomplete: "off", spellcheck: false });
    input.addEventListener("input", () => update({ speed_unit: unit, speed: input.value }, { typing: true }));
    subscribe(() => {
      const value = state.speed_unit === unit ? state.speed : "";
      if (input.value !== value) input.value = value;
      input.name = state.speed_unit === unit ? "speed" : unit; // so that a refusal finds it
    });
    return input;
  });

  /** @param {Training} reply */
  function show(reply) {
    for (const [index, unit] of UNITS.entries()) {
      const value = unit === "step_seconds" ? givenStep(reply) : reply[unit];
      inputs[index].placeholder = value ? SPEEDS[unit].show(value) : reply.mfu ? "" : "the forecast";
    }
  }
  return { elements: UNITS.map((unit, index) => field(SPEEDS[unit].label, inputs[index])), show };
}
