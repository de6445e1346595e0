// A measurement that the server refuses, in the page's words, with what could be measured instead.
import { fieldOf } from "../api.js";
import { el, messageOf, notice, toolbar } from "../dom.js";
import { scenario } from "../request-fields.js";
import { state, update } from "../state.js";
import { MAX_STEP_TOKENS } from "./measure-form.js";
import { forPeople } from "./measure-words.js";

/** @typedef {import("./measure-form.js").MeasureForm} MeasureForm */
/** @typedef {{label: string, apply: () => void}} Way */

/**
 * @param {"weights" | "kv"} key
 * @param {string[]} formats
 * @param {(format: string) => string} label
 * @returns {Way[]}
 */
const otherFormats = (key, formats, label) =>
  formats
    .filter((format) => format !== state[key])
    .map((format) => ({ label: label(format), apply: () => update({ [key]: format }) }));

/**
 * @param {string} field that the server blames
 * @param {MeasureForm} form
 * @returns {{lead: string, ways: Way[], isWhole?: boolean} | undefined} a whole lead needs none of the server's words
 */
function explain(field, form) {
  const alone = { label: "Measure attention alone", apply: () => (form.scope.value = "core") };
  if (field === "kv")
    return {
      lead: "This cache format cannot be measured.",
      ways: otherFormats("kv", ["f16", "q8_0"], (format) => `Measure with the cache in ${format}`),
    };
  if (field === "scope") return { lead: "This model has no one projection to measure.", ways: [alone] };
  if (!form.isToken) return undefined;
  if (field === "model") return { lead: "This model's whole token cannot be measured.", ways: [alone] };
  if (field === "weights")
    return {
      lead: "These weights cannot be measured.",
      ways: [...otherFormats("weights", ["q4_k_m", "f16"], (format) => `Measure in ${format}`), alone],
    };
  const newTokens = Number(form.newTokens.value);
  const most = Math.floor(MAX_STEP_TOKENS / newTokens);
  if (field !== "batch" || !(Number(scenario().batch) > most)) return undefined;
  return {
    lead:
      `A whole step is measured with at most ${MAX_STEP_TOKENS} new tokens, ` +
      `and a batch of ${state.batch}${newTokens > 1 ? ` with ${newTokens} each` : ""} has more.`,
    ways: [{ label: `Measure a batch of ${most}`, apply: () => update({ batch: String(most) }) }, alone],
    isWhole: true,
  };
}

/**
 * @param {string} devices those that refused
 * @param {unknown} error
 * @param {MeasureForm} form
 * @param {() => void} measure called once a way forward is taken
 */
export function refusalOf(devices, error, form, measure) {
  const cause = `${devices}: ${forPeople(messageOf(error))}`;
  const explained = explain(fieldOf(error), form);
  if (!explained) return notice(cause, "error");
  const buttons = explained.ways.map(({ label, apply }) =>
    el("button", { onclick: () => (apply(), measure()) }, label),
  );
  return el(
    "div",
    { className: "notice error stack" },
    el("p", {}, el("b", {}, explained.lead), !explained.isWhole && ` ${cause}`),
    toolbar(...buttons),
  );
}
