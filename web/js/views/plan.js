// The Plan tab: which devices, laid out how, serve this model within latency targets.
import { post } from "../api.js";
import { nameOfModel } from "../catalog.js";
import { checkField, numberField, segments, shownIf } from "../controls.js";
import { cardHead, el, fill, showWarnings, toolbar } from "../dom.js";
import { exportButtons } from "../export.js";
import { captionOf, fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { money } from "../price.js";
import { scenario } from "../request-fields.js";
import { SETTINGS, state, subscribe, update } from "../state.js";
import { addToSubject } from "../subject.js";
import { settingsInView } from "../view-settings.js";
import { inWords } from "../wording.js";
import {
  arrivalControls,
  arrivals,
  forExport,
  questionRow,
  rateText,
  targetControls,
  targets,
  tokenTarget,
  usersControl,
  usersIn,
} from "./demand.js";
import { showLaunch } from "./launch.js";
import { createFrontier, LINES } from "./plan-frontier.js";
import { blameOffer, createOffers, offered } from "./plan-offers.js";
import {
  devicesOf,
  isBestCase,
  lacksMemory,
  layoutOf,
  setupRows,
  setupTable,
  weightsOf,
} from "./plan-setups.js";
import { createVerdict, decimal, sentences } from "./tool-parts.js";

const LISTED = 10;
const MOST_LISTED = 100;
/** The plan chooses these, unless the side panel has. */
const CHOICES = ["engine", "weights", "draft_tokens"];

const openChoices = () => CHOICES.filter((key) => state[key].trim() === SETTINGS[key]);

/** @param {{meets: boolean} | undefined} confirmed */
function confirmation(confirmed) {
  if (!confirmed) return "";
  return confirmed.meets
    ? "The simulator confirms it."
    : "In the simulator it is up to 5% over a target, which is well within the forecast's error.";
}

/**
 * @param {any} plan
 * @param {string} load such as "200 users"
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf({ setups: [best], nearest: [nearest], meeting }, load) {
  const model = nameOfModel(state.model);
  const demand = `${load} of ${model}`;
  if (!best && (!nearest || lacksMemory(nearest)))
    return {
      lead: `No set-up that was tried can run ${model}.`,
      keys: ["No set-up"],
      rest: nearest
        ? `The nearest is ${devicesOf(nearest)}, which lacks the memory. Allow more devices a worker, or narrower weights.`
        : "The notes below say why.",
    };
  if (!best)
    return {
      lead: `No set-up serves ${demand} within these targets.`,
      keys: ["No set-up"],
      rest: `The nearest is ${devicesOf(nearest)}, which misses by a factor of ${format.number(nearest.misses_by)}.`,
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
        !isBestCase(best) &&
        `That device was never timed with ${best.engine}, so the forecast rests on others.`,
      `The targets are met by ${format.counted(meeting, "set-up")}.`,
    ),
  };
}

/** A choice that was made for another view would otherwise narrow the plan unnoticed. */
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
  const { picker, list } = createOffers();
  return [
    questionRow(
      "Load",
      toolbar(
        segments("plan_load", "The load is", { users: "Users", rate: "A rate" }),
        shownIf(() => !isAtRate(), usersControl("users")),
        ...arrivalControls(isAtRate),
      ),
    ),
    questionRow("Targets", toolbar(...targetControls())),
    questionRow(
      "Devices",
      toolbar(picker, numberField("max_devices", "Most devices a worker", "the usual")),
      list,
      narrowingNote(),
    ),
  ];
}

/** @param {HTMLElement} root */
export function mountPlan(root) {
  const [verdict, frontier] = [createVerdict(), createFrontier()];
  const [warnings, holder] = [el("div", { className: "stack", hidden: true }), el("div")];
  const launch = el("div", { className: "card", hidden: true });
  /** @type {import("./plan-setups.js").Setup[]} */
  let setups = [];
  const exports = exportButtons("plan", { csv: () => setupRows(setups), json: () => ({ setups }) });
  const more = checkField("list_more", `List up to ${MOST_LISTED}, not ${LISTED}`);
  const listing = el(
    "div",
    { className: "card", hidden: true },
    cardHead("What to run it on", exports),
    el(
      "p",
      { className: "prose muted" },
      "With weights on auto, 8 and 4 bits are tried too. Times are means.",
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
    const users = usersIn("users");
    const offers = offered();
    const [goals, rate] = [targets(), state.plan_load === "rate" && arrivals()];
    const question = {
      ...scenario(settingsInView(), "plan"),
      ...Object.fromEntries(["hardware", ...openChoices()].map((key) => [key, undefined])),
      ...(rate || { users }),
      ...goals,
      ...offers.fields,
      max_devices: decimal(state.max_devices) ?? undefined,
    };
    const wanted = {
      limit: state.list_more === "true" ? MOST_LISTED : LISTED,
      frontier: true,
      frontier_devices: LINES,
    };
    const plan = await post("/plan", { ...question, ...wanted }, { signal }).catch(blameOffer);
    setups = [...plan.setups, ...plan.nearest];
    const demand = rate ? rateText(Number(rate.requests_per_s)) : format.counted(Number(users), "user");
    verdict.show(verdictOf(plan, demand));
    addToSubject(forExport(question), demand);
    showWarnings(
      warnings,
      [...offers.warnings, ...plan.warnings].map((text) => inWords(text)),
    );
    listing.hidden = !setups.length;
    more.hidden = setups.length < LISTED;
    fill(holder, setups.length > 0 && setupTable(setups));
    const each = tokenTarget(goals);
    frontier.show(plan.frontier, each && 1 / each);
    showLaunch(launch, "The command for the first", plan.setups[0] ?? {});
  };
}
