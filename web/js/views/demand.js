// What Serving and Plan are both told: the latency targets, and how requests arrive.
import { boundSelect, choiceField, numberField, setHint, shownIf } from "../controls.js";
import { el, field } from "../dom.js";
import * as format from "../format.js";
import { currency } from "../price.js";
import { FieldError } from "../problems.js";
import { state, subscribe } from "../state.js";
import { typed } from "../typed.js";
import { decimal, duration, fraction } from "./tool-parts.js";

/**
 * @typedef {object} Targets each is a number once the server has taken it
 * @property {any} first_token_seconds
 * @property {any} per_token_seconds
 * @property {any} [tokens_per_s_per_user]
 * @property {any} [percentile]
 */

const SPEED_UNIT = /(?:t|tok|toks|tokens?)?\s*(?:\/\s*s(?:ec)?|a second|per second)\s*$|tps\s*$/i;
const PERCENTILES = ["50", "90", "95", "99", "99.9"];
const ARRIVALS = { poisson: "At random", even: "Evenly", bursty: "In bursts" };

/** @returns {Targets} */
export function targets() {
  const [each, isSpeed] = [state.per_token_target, SPEED_UNIT.test(state.per_token_target)];
  // A fraction can only be meant as seconds.
  if (Number(typed(each)) >= 1)
    throw new FieldError(
      "per_token_target",
      `Give ${each.trim()} a unit: ms for a time, or tok/s for a speed`,
    );
  return {
    first_token_seconds: duration(state.first_token_target),
    per_token_seconds: isSpeed ? null : duration(each),
    tokens_per_s_per_user: isSpeed ? (decimal(each.replace(SPEED_UNIT, "")) ?? each) : undefined,
    percentile: state.percentile ? typed(state.percentile) : undefined,
  };
}

/**
 * The target for each token as a time, however it was given.
 * @param {Targets} targets
 * @returns {number | null}
 */
export const tokenTarget = ({ per_token_seconds, tokens_per_s_per_user: speed }) =>
  speed ? 1 / speed : per_token_seconds;

/**
 * The target for each token in the terms that it was given in, such as "within 50 ms a token".
 * @param {Targets} targets
 */
export function paceText({ per_token_seconds, tokens_per_s_per_user: speed }) {
  if (speed) return `at ${format.tokenRate(speed)} or more`;
  return per_token_seconds ? `within ${format.seconds(per_token_seconds)} a token` : "";
}

/**
 * A question as an export names it. In the API a target has the name of the time that it bounds, and a price no unit.
 * @param {Record<string, unknown>} question
 */
export const forExport = ({ first_token_seconds, per_token_seconds, tokens_per_s_per_user, ...others }) => ({
  ...others,
  target_first_token_seconds: first_token_seconds,
  target_per_token_seconds: per_token_seconds,
  target_tokens_per_s_per_user: tokens_per_s_per_user,
  currency: currency().trim() || null,
});

/** @param {number} rate */
export const rateText = (rate) => `${format.counted(rate, "request")} a second`;

/**
 * A row of a question's fields.
 * @param {string} title
 * @param {...HTMLElement} content
 */
export const questionRow = (title, ...content) =>
  el(
    "div",
    { className: "question", role: "group", ariaLabel: title },
    el("span", { className: "eyebrow", ariaHidden: "true" }, title),
    el("div", { className: "stack" }, ...content),
  );

/**
 * Left empty, it is the side panel's batch.
 * @param {"in_flight" | "users"} key
 */
export const usersIn = (key) => decimal(state[key]) ?? (state.batch.trim() ? typed(state.batch) : 1);

/** @param {"in_flight" | "users"} key */
export function usersControl(key) {
  const control = numberField(key, "Users at once");
  subscribe(() => setHint(control, `${format.number(Number(typed(state.batch)) || 1)}, the batch`));
  return control;
}

export function targetControls() {
  const ofRequests = (/** @type {string} */ value) => `${value}% of requests`;
  const choices = [
    { value: "", label: "The mean" },
    ...PERCENTILES.map((value) => ({ value, label: ofRequests(value) })),
  ];
  return [
    numberField("first_token_target", "First token within", "any"),
    numberField("per_token_target", "Token time or tok/s", "any; 30 tok/s"),
    field("Targets hold for", boundSelect("percentile", choices, ofRequests)),
  ];
}

/** As the API takes them. An empty rate is sent, to be refused: left out, it would ask about users. */
export const arrivals = () => ({
  requests_per_s: decimal(state.requests_per_s) ?? "",
  arrivals: state.arrivals,
  burstiness: state.arrivals === "bursty" ? decimal(state.burstiness) : undefined,
  length_spread: fraction(state.length_spread),
});

/** @param {() => boolean} isAtRate */
export const arrivalControls = (isAtRate) => [
  shownIf(isAtRate, numberField("requests_per_s", "Requests a second")),
  shownIf(isAtRate, choiceField("arrivals", "They arrive", ARRIVALS)),
  shownIf(
    () => isAtRate() && state.arrivals === "bursty",
    numberField("burstiness", "Burstiness", "the usual"),
  ),
  shownIf(isAtRate, numberField("length_spread", "Lengths vary by ±", "0%")),
];
