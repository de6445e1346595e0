// The Plan tab: which devices, laid out how, serve this model within latency targets.
import { fieldOf, post } from "../api.js";
import { nameOfModel } from "../catalog.js";
import { checkField, numberField, segments, shownIf } from "../controls.js";
import { el, fill, messageOf, showWarnings, toolbar } from "../dom.js";
import { captionOf, fieldNamed, inWords } from "../fields.js";
import * as format from "../format.js";
import { FieldError } from "../problems.js";
import { scenario, SETTINGS, state, subscribe, update } from "../state.js";
import { typed } from "../typed.js";
import {
  arrivalControls,
  arrivals,
  questionRow,
  rateText,
  targetControls,
  targets,
  tokenTarget,
} from "./demand.js";
import { showLaunch } from "./launch.js";
import { createFrontier, LINES } from "./plan-frontier.js";
import { devicesOf, layoutOf, setupTable, weightsOf } from "./plan-setups.js";
import { CURRENCY, createVerdict, decimal, money, sentences, unusedContext } from "./tool-parts.js";

const LISTED = 10;
const MOST_LISTED = 100;
/** The plan chooses these, unless the side panel has. */
const CHOICES = ["engine", "weights", "draft_tokens"];

const openChoices = () => CHOICES.filter((key) => state[key].trim() === SETTINGS[key]);

/**
 * Reads "h100-sxm 2.5, l40s 0.9", or the devices alone.
 * @param {string} text
 */
function readOffers(text) {
  const pairs = text
    .split(/[,;]/)
    .map((pair) => pair.trim())
    .filter(Boolean)
    .map((pair) => pair.split(/[\s=:]+/));
  if (!pairs.length) return {};
  if (pairs.every((pair) => pair.length === 1)) return { hardware: pairs.flat() };
  return {
    prices: Object.fromEntries(
      pairs.map(([id, ...price]) => [id, typed(price.join(" ").replace(CURRENCY, ""))]),
    ),
  };
}

/**
 * The plan's warnings point to members of its request and reply. Here those are a field and the table.
 * @param {string} warning
 */
const forThePage = (warning) =>
  inWords(warning)
    .replace(/; device\w+_measured .*/, ". The table marks them.")
    .replace(/ in hardware\b/, " under “Devices to try”")
    .replace(" or layouts", "");

/** @param {{meets: boolean} | undefined} confirmed */
function confirmation(confirmed) {
  if (!confirmed) return "";
  return confirmed.meets
    ? "The simulator confirms it."
    : "In the simulator it is up to 5% over a target, which is well within the forecast's error.";
}

/**
 * @param {any} plan
 * @param {string} demand who is to be served
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf({ setups: [best], nearest: [nearest], meeting }, demand) {
  if (!best)
    return {
      lead: `No set-up serves ${demand} within these targets.`,
      keys: ["No set-up"],
      rest: nearest
        ? `The nearest is ${devicesOf(nearest)}, which misses by a factor of ${format.number(nearest.misses_by)}.`
        : "Loosen a target, or shorten the requests.",
    };
  const price = best.price_per_hour;
  return {
    lead:
      `${devicesOf(best)} with ${weightsOf(best)} is the ${price ? "cheapest" : "smallest"} set-up for ` +
      `${demand}${price ? `, at ${money(price)} an hour` : ""}.`,
    keys: [devicesOf(best)],
    rest: sentences(
      `It runs as ${layoutOf(best)}.`,
      confirmation(best.confirmed),
      best.device_rows_measured === 0 &&
        `That device was never timed with ${best.engine}, so the forecast rests on others.`,
      `The targets are met by ${format.counted(meeting, "set-up")}.`,
    ),
  };
}

/** Opening a set-up makes its choices the user's, so the way back to all of them stays in sight. */
function narrowingNote() {
  const words = el("span");
  const onclick = () => update(Object.fromEntries(CHOICES.map((key) => [key, SETTINGS[key]])));
  subscribe(() => {
    const made = CHOICES.filter((key) => !openChoices().includes(key));
    words.textContent = `The side panel keeps the plan to: ${made.map((key) => captionOf(fieldNamed(key), state[key])).join(", ")}. `;
  });
  return shownIf(
    () => openChoices().length < CHOICES.length,
    el("p", { className: "muted" }, words, el("button", { className: "quiet", onclick }, "Try all")),
  );
}

function controls() {
  const isAtRate = () => state.plan_load === "rate";
  const prices = numberField(
    "prices",
    "Devices to try, with hourly prices to rank by cost",
    "all; or h100-sxm $2.50, l40s $0.90",
  );
  prices.classList.add("grow");
  return [
    questionRow(
      "Load",
      toolbar(
        segments("plan_load", "The load is", { users: "Users", rate: "A rate" }),
        shownIf(() => !isAtRate(), numberField("users", "Users at once", "the batch")),
        ...arrivalControls(isAtRate),
      ),
    ),
    questionRow("Targets", toolbar(...targetControls())),
    questionRow(
      "Devices",
      toolbar(prices, numberField("max_devices", "Most devices a worker", "the usual")),
      narrowingNote(),
    ),
  ];
}

/** @param {HTMLElement} root */
export function mountPlan(root) {
  const [verdict, frontier] = [createVerdict(), createFrontier()];
  const [warnings, holder] = [el("div", { className: "stack", hidden: true }), el("div")];
  const launch = el("div", { className: "card", hidden: true });
  const more = checkField("list_more", `List up to ${MOST_LISTED}, not ${LISTED}`);
  const listing = el(
    "div",
    { className: "card", hidden: true },
    el("h2", {}, "What to run it on"),
    el(
      "p",
      { className: "prose muted" },
      "Each device is tried with this model, its lengths and its cache format. With weights on auto, 8 and 4 bits are " +
        "tried too. Times are means.",
    ),
    holder,
    more,
  );
  fill(
    root,
    el("div", { className: "card" }, verdict.element, ...controls()),
    listing,
    warnings,
    frontier.element,
    launch,
  );

  /** @type {import("../main.js").Search} */
  return async (signal) => {
    const users = decimal(state.users) ?? scenario().batch ?? 1;
    const [goals, rate] = [targets(), state.plan_load === "rate" && arrivals()];
    const question = {
      ...scenario(state, "plan"),
      ...Object.fromEntries(["hardware", ...openChoices()].map((key) => [key, undefined])),
      ...(rate || { users }),
      ...goals,
      ...readOffers(state.prices),
      max_devices: decimal(state.max_devices) ?? undefined,
      limit: state.list_more === "true" ? MOST_LISTED : LISTED,
      frontier: true,
      frontier_devices: LINES,
    };
    const plan = await post("/plan", question, { signal }).catch((error) => {
      throw fieldOf(error).startsWith("hardware")
        ? new FieldError("prices", messageOf(error).replace(/^hardware/, "The device"))
        : error;
    });
    const setups = [...plan.setups, ...plan.nearest];
    const demand = rate ? rateText(Number(rate.requests_per_s)) : format.counted(Number(users), "user");
    verdict.show(verdictOf(plan, `${demand} of ${nameOfModel(state.model)}`));
    showWarnings(warnings, [...unusedContext(), ...plan.warnings.map(forThePage)]);
    listing.hidden = !setups.length;
    more.hidden = setups.length < LISTED;
    fill(holder, setups.length > 0 && setupTable(setups));
    const each = tokenTarget(goals);
    frontier.show(plan.frontier, each && 1 / each, nameOfModel(state.model));
    showLaunch(launch, "The command for the first", plan.setups[0] ?? {});
  };
}
