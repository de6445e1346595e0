// What leads the Training tab: why a run cannot happen and what would, or else how long it takes.
import { nameOfDevice } from "../catalog.js";
import { el } from "../dom.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { capitalised } from "../wording.js";
import { sentences } from "./tool-parts.js";
import { takeUp } from "./training-run.js";
import { isAbovePeak, isAssumed } from "./training-speed.js";
import { amount, bandText, changesText, cost, forThePage, nameOfFramework, share } from "./training-words.js";

/** @typedef {import("../replies.js").Training} Training */
/** @typedef {import("./tool-parts.js").Verdict} Verdict */

/** The reply's warning of a speed above the peak, which the verdict gives in its place. */
export const ABOVE_PEAK = /^An [MH]FU of \S+ is impossible\. /;

/** @type {Record<string, string>} */
const REMEDIES = {
  batch: "Change the batch",
  layout: "Lay it out another way",
  devices: "Use more devices",
  offload: "Offload to the host",
  lora: "Fine-tune in less memory",
};

/** @param {Training} reply */
const machineOf = ({ forecast }) => `${format.number(forecast.devices)} × ${nameOfDevice(state.hardware)}`;

/** @param {Training} reply */
const subjectOf = ({ model }) => model.name + (state.trained === "lora" ? " with LoRA" : "");

/** @param {Training} reply */
const obstaclesOf = ({ obstacles }) => obstacles.map(({ text }) => forThePage(text));

/** @param {Training} reply */
const tightness = ({ memory }) => memory.tight && "Memory is tight, so try it before you rely on it.";

/**
 * Such as "in 27 days, for $104,000", or the speed if there is no budget.
 * @param {{tokens_per_s?: number, days?: number, price?: number}} figures
 */
function paceOf({ tokens_per_s = 0, days, price }) {
  const rate = `${amount(tokens_per_s)} tokens a second`;
  if (!days) return { text: `at ${rate}`, keys: [rate] };
  const [time, bill] = [format.days(days), price ? [cost(price)] : []];
  return {
    text: [`on ${state.total_tokens.trim()} tokens in ${time}`, ...bill].join(", for "),
    keys: [time, ...bill],
  };
}

/** @param {Training} reply */
function besideForecast({ forecast, tokens_per_s = 0, times_forecast = 1 }) {
  const { tokens_per_s_low: low, tokens_per_s_high: high } = forecast;
  const place = tokens_per_s < low ? "below" : tokens_per_s > high ? "above" : "within";
  return (
    `That is ${format.number(times_forecast)} times the ${amount(forecast.tokens_per_s)} tokens a second ` +
    `forecast for ${nameOfFramework(forecast.framework)}, and ${place} its range of ` +
    `${bandText(forecast, "tokens_per_s", amount)}.`
  );
}

/** @type {(reply: Training) => Verdict} */
function abovePeak(reply) {
  const [name, value] = isAbovePeak(reply.mfu) ? ["MFU", reply.mfu] : ["HFU", reply.hfu];
  const figure = `an ${name} of ${share(value ?? 0)}`;
  const cause = reply.warnings.find((text) => ABOVE_PEAK.test(text))?.replace(ABOVE_PEAK, "");
  return {
    lead: `These figures give ${figure}, which no run can reach.`,
    keys: [figure],
    rest: sentences(
      name === "HFU" && "The HFU also counts what is recomputed.",
      cause && forThePage(cause),
      ...obstaclesOf(reply),
    ),
  };
}

/** @type {(reply: Training) => Verdict} */
function impossible(reply) {
  const [first, ...others] = obstaclesOf(reply).flatMap((text) => text.split(/(?<=\.) (?=[A-Z])/));
  const outcome = reply.obstacles.every(({ narrow }) => narrow) ? "probably cannot happen" : "cannot happen";
  return {
    lead: `This run of ${subjectOf(reply)} ${outcome} on ${machineOf(reply)}. ${first}`,
    keys: [outcome],
    rest: sentences(
      ...others,
      reply.mfu && !isAssumed() && `If you did measure that speed, its MFU is ${share(reply.mfu)}.`,
      !reply.remedies.length && "No run near it was found that works.",
    ),
  };
}

/** @type {(reply: Training) => Verdict} */
function atGivenSpeed(reply) {
  const [mfu, pace] = [share(reply.mfu ?? 0), paceOf(reply)];
  const run = `${machineOf(reply)} would train ${subjectOf(reply)} ${pace.text}`;
  const rest = sentences(besideForecast(reply), tightness(reply));
  return isAssumed()
    ? { lead: `At an assumed MFU of ${mfu}, ${run}.`, keys: pace.keys, rest }
    : { lead: `Your run's MFU is ${mfu}. At that speed, ${run}.`, keys: [mfu], rest };
}

/** @type {(reply: Training) => Verdict} */
function asForecast(reply) {
  const { forecast } = reply;
  const [pace, runs] = [paceOf(forecast), forecast.runs_measured];
  const band = forecast.days
    ? bandText(forecast, "days", format.days)
    : `${bandText(forecast, "tokens_per_s", amount)} tokens a second`;
  return {
    lead: `${machineOf(reply)} can train ${subjectOf(reply)} ${pace.text}.`,
    keys: pace.keys,
    rest: sentences(
      `Forecast for ${nameOfFramework(forecast.framework)}${runs ? `, from ${format.counted(runs, "timed run")} on such devices` : ""}.`,
      runs
        ? `Four in five real runs should fall within ${band}.`
        : `It was never timed on such a device, so the range of ${band} is itself a guess.`,
      tightness(reply),
    ),
  };
}

/** @type {(reply: Training) => Verdict} */
export function verdictOf(reply) {
  if (isAbovePeak(reply.mfu) || isAbovePeak(reply.hfu)) return abovePeak(reply);
  if (!reply.possible) return impossible(reply);
  return reply.mfu ? atGivenSpeed(reply) : asForecast(reply);
}

/**
 * The nearest runs that work, each one click away.
 * @param {Training} reply
 */
export function remediesOf({ remedies, forecast, mfu }) {
  if (!remedies.length) return [];
  const items = remedies.map(({ kind, changes: offered, tokens_per_s, total_bytes, host_bytes }) => {
    // A step time that was given comes back scaled to the new batch, but the page drops it for the forecast.
    const changes = { ...offered };
    delete changes.step_seconds;
    const { devices, ...others } = changes;
    const what = capitalised(changesText(devices === forecast.devices ? others : changes));
    const memory = `${format.bytes(total_bytes)} a device${host_bytes ? `, and ${format.bytes(host_bytes)} on the host` : ""}`;
    const words = el(
      "span",
      {},
      changes.precision && kind === "layout" ? "Use a precision that it has" : REMEDIES[kind],
      el("small", { className: "below" }, `${what}. It takes ${memory}.`),
    );
    const onclick = () => takeUp(changes);
    return el("li", {}, el("button", { onclick }, words, el("b", {}, `${amount(tokens_per_s)} tokens/s`)));
  });
  return [
    el("p", {}, `The nearest that would work${mfu ? ", with a forecast in place of your speed" : ""}:`),
    el("ul", { className: "remedies", ariaLabel: "What would work" }, ...items),
  ];
}
