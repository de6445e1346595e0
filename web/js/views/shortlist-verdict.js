// The shortlist's answer in words: where it fits, the smallest device of all, and a line for each candidate.
import { el } from "../dom.js";
import * as format from "../format.js";
import { inWords } from "../wording.js";
import { remedyList } from "./remedies.js";
import { bestOf, heldIn, nameIn, nameOf, openInCost, otherCount, splitOf } from "./shortlist-trials.js";

/** @typedef {import("./shortlist-trials.js").Trial} Trial */
/** @typedef {import("./shortlist-trials.js").Device} Device */
/** @typedef {import("./shortlist-trials.js").Shortlist} Shortlist */

/** The rest are folded, or they would push the controls off the screen. */
const FINDINGS_IN_VIEW = 6;

/**
 * A count of devices, in the shape of a remedy.
 * @param {import("./shortlist-trials.js").Fewest} fewest
 * @param {Shortlist["settings"]} settings
 * @param {string} [size] of one
 * @returns {import("../replies.js").Remedy}
 */
function offerOf(fewest, settings, size = "") {
  const { devices, hardware_name: name, changes, engine, tokens_per_s, tight } = fewest;
  const how = [
    splitOf(fewest, settings),
    "host" in changes && "no host",
    !fewest.request_fits && "no room for the whole request",
  ]
    .filter(Boolean)
    .join(", ");
  const summary = `In ${nameOf(fewest)}, on ${devices} × ${name}${size}${how && ` (${how})`}`;
  return { kind: "devices", summary, changes, engine, tokens_per_s, tight };
}

/** @param {Trial} trial one that fits */
const runs = (trial) => [
  "runs it in ",
  el("mark", {}, `${nameOf(trial)} at ${format.tokenRate(trial.tokens_per_s)}`),
  heldIn(trial) && `, with ${heldIn(trial)} on the host`,
  trial.tight ? ", but it is tight." : ".",
];

/**
 * @param {Trial} trial one that does not
 * @param {string} [even]
 */
function fails(trial, even = "") {
  if (trial.obstacle) return `does not start it in ${nameOf(trial)}: ${inWords(trial.obstacle)}.`;
  const short = format.bytes(trial.total_bytes - trial.budget_bytes);
  const room = trial.longest_context ? `, with room for ${format.length(trial.longest_context)}` : "";
  return `is ${short} short ${even}in ${nameOf(trial)}${room}.`;
}

/**
 * @param {Device} device
 * @param {boolean} isChosen whether the first format is the user's choice
 */
function outcome(device, isChosen) {
  const [[first], best] = [device.formats, bestOf(device)];
  if (isChosen && first.fits)
    return [...runs(first), best && best !== first && ` The widest that fits is ${nameOf(best)}.`];
  if (isChosen) return best ? [fails(first), " It ", ...runs(best)] : [fails(first)];
  if (best) return runs(best);
  const starting = device.formats.filter(({ obstacle }) => !obstacle);
  const [nearest = first] = starting.sort((a, b) => a.total_bytes - b.total_bytes);
  return [fails(nearest, starting.length > 1 ? "even " : "")];
}

/**
 * @param {Device} device
 * @param {Shortlist["settings"]} settings
 * @param {boolean} isChosen
 */
function finding(device, settings, isChosen) {
  const { hardware, engine, formats, remedies = [] } = device;
  const needed = otherCount(device, settings);
  // The count takes the place of the remedy that only adds devices, which tries fewer splits.
  const others = remedies.filter(
    ({ kind, changes }) => !needed || kind !== "devices" || "weights" in changes,
  );
  const offers = needed ? [offerOf(needed, settings), ...others] : others;
  return el(
    "li",
    {},
    el("b", {}, (Number(settings.devices) > 1 ? `${settings.devices} × ` : "") + nameIn(device)),
    " ",
    ...outcome(device, isChosen),
    offers.length > 0 && (bestOf(device) ? " It would also run:" : " It would run:"),
    offers.length > 0 &&
      remedyList(offers, engine, (changes) =>
        openInCost({ hardware, weights: formats[0].weights, ...changes }),
      ),
  );
}

/**
 * @param {Shortlist} reply
 * @param {boolean} isChosen
 */
function lead({ devices, settings }, isChosen) {
  const { model_name: model, context, batch } = settings;
  const share = (/** @type {number} */ count) => `${count || "none"} of ${devices.length}`;
  const inFirst = devices.filter(({ formats }) => formats[0].fits).length;
  const inAny = devices.filter(bestOf).length;
  const first = nameOf(devices[0].formats[0]);
  const load =
    format.length(Number(context)) +
    (Number(batch) > 1 ? ` and a batch of ${format.number(Number(batch))}` : "");
  const other = isChosen
    ? ` In some format it fits on ${inAny}.`
    : ` In ${first} it fits on ${inFirst || "none"}.`;
  return el(
    "p",
    { className: "verdict" },
    `At a context of ${load}, ${model}${isChosen ? ` in ${first}` : ""} fits on `,
    el("mark", {}, share(isChosen ? inFirst : inAny)),
    devices.length > 1 ? " candidates" : " candidate",
    !isChosen && inAny > inFirst ? ", in some format." : ".",
    inAny > inFirst && other,
  );
}

/** @param {Shortlist} reply */
export function smallestOf({ smallest, settings }) {
  if (smallest === undefined) return null;
  const heading = !smallest
    ? "No built-in device holds it by itself in this format, even with many of them."
    : smallest.devices > 1
      ? "No built-in device holds it alone. It takes the fewest of this one:"
      : "Of all the built-in devices, the smallest that holds it alone:";
  return el(
    "div",
    { className: "smallest" },
    el("p", {}, heading),
    smallest &&
      remedyList(
        [offerOf(smallest, settings, ` of ${format.bytes(smallest.memory_bytes)}`)],
        smallest.engine,
        openInCost,
      ),
  );
}

/**
 * @param {Shortlist} reply
 * @param {boolean} isChosen
 * @param {boolean} isUnfolded
 */
export function verdictOf(reply, isChosen, isUnfolded) {
  const speed = (/** @type {Trial | undefined} */ trial) => (trial?.fits ? trial.tokens_per_s : 0);
  const count = (/** @type {Device} */ { needed }) => needed?.devices ?? Number.MAX_SAFE_INTEGER;
  const findings = reply.devices
    .toSorted(
      (a, b) =>
        (isChosen && speed(b.formats[0]) - speed(a.formats[0])) ||
        speed(bestOf(b)) - speed(bestOf(a)) ||
        count(a) - count(b),
    )
    .map((device) => finding(device, reply.settings, isChosen));
  const folded = findings.splice(FINDINGS_IN_VIEW);
  return [
    lead(reply, isChosen),
    el("ul", { className: "findings" }, ...findings),
    folded.length > 0 &&
      el(
        "details",
        { open: isUnfolded },
        el("summary", {}, format.counted(folded.length, "more candidate")),
        el("ul", { className: "findings" }, ...folded),
      ),
    smallestOf(reply),
  ];
}
