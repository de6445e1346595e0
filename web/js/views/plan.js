// Which devices serve this model within latency targets.
import { post } from "../api.js";
import { numberField } from "../controls.js";
import { el, fill, notice, table, tableRow, toolbar } from "../dom.js";
import * as format from "../format.js";
import { heldByHost, LONE_CARD, usesHost } from "../machine.js";
import { scenario, SETTINGS, state, updateInEffect } from "../state.js";
import { typed } from "../typed.js";
import { launchButton, showLaunch } from "./launch.js";
import { counted, CURRENCY, createVerdict, decimal, duration, unusedContext } from "./tool-parts.js";

const LISTED = 20;

/** @type {Record<string, string>} */
const LIMITS = {
  none: "–",
  memory: "memory",
  max_sequences: "sequences",
  first_token_seconds: "first token",
  per_token_seconds: "token time",
};

/**
 * Reads "h100-sxm 2.5, l40s 0.9".
 * @param {string} text
 */
function readPrices(text) {
  const pairs = text
    .split(/[,;]/)
    .map((pair) => pair.trim())
    .filter(Boolean)
    .map((pair) => pair.split(/[\s=:]+/));
  return pairs.length
    ? Object.fromEntries(pairs.map(([id, ...price]) => [id, typed(price.join(" ").replace(CURRENCY, ""))]))
    : null;
}

/** @param {Record<string, any>} setup */
const devicesOf = (setup) =>
  `${setup.devices} × ${setup.hardware_name}${setup.offload && heldByHost(setup.offload) ? " and its host" : ""}`;

/** @param {Record<string, any>} setup */
const replicaOf = (setup) =>
  `${setup.replicas > 1 ? "Each replica of " : ""}${devicesOf(setup)} in ${setup.weights}`;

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
      `${devicesOf(best)} with ${best.weights} weights is the ${price ? "cheapest" : "smallest"} set-up for ` +
      `${demand}${price ? `, at ${format.number(price)} an hour` : ""}.`,
    keys: [devicesOf(best)],
    rest: `Each token takes ${format.seconds(best.per_token_seconds)}. The targets are met by ${counted(meeting, "set-up")}${meeting > LISTED ? `; the first ${LISTED} are below` : ""}.`,
  };
}

/** @param {Record<string, any>} setup */
function row(setup) {
  const chosen = [
    "hardware",
    "engine",
    "weights",
    "tensor_parallel",
    "pipeline_parallel",
    "expert_parallel",
    "batch",
  ].map((key) => [key, String(setup[key])]);
  const price = setup.price_per_hour
    ? String(Number((setup.price_per_hour / setup.devices).toPrecision(12)))
    : "";
  // Its engine would take up a host that the plan did not give it.
  const machine = { ...LONE_CARD, ...(!setup.offload && usesHost(setup.engine) && { host: "" }) };
  const onclick = () => updateInEffect({ ...machine, ...Object.fromEntries(chosen), price, tab: "serving" });
  const doubt = ["unmeasured", "little data"][setup.devices_measured];
  return tableRow(devicesOf(setup), [
    el("span", {}, `${setup.engine} `, doubt && el("span", { className: "tag" }, doubt)),
    el("span", {}, `${setup.weights} `, setup.tight && el("span", { className: "tag" }, "tight")),
    `${setup.replicas} × ${setup.tensor_parallel} × ${setup.pipeline_parallel}${setup.expert_parallel > 1 ? ", EP" : ""}`,
    format.seconds(setup.first_token_seconds),
    format.seconds(setup.per_token_seconds),
    ...(price ? [format.number(setup.price_per_hour)] : []),
    `${LIMITS[setup.limited_by]}${setup.misses_by ? `, ${format.number(setup.misses_by)}× over` : ""}`,
    el(
      "span",
      { className: "actions" },
      !setup.misses_by && launchButton(replicaOf(setup), setup.launch),
      el("button", { className: "quiet", title: "Open in Serving", onclick }, "Open"),
    ),
  ]);
}

/** @param {boolean} isPriced */
const headings = (isPriced) => [
  "Devices",
  "Engine",
  "Weights",
  "Replicas × TP × PP",
  "First token",
  "Each token",
  ...(isPriced ? ["Price an hour"] : []),
  "Limit",
  "",
];

/** @param {HTMLElement} root */
export function mountPlan(root) {
  const verdict = createVerdict();
  const results = el("div", { className: "stack" });
  const launch = el("div", { className: "stack", hidden: true });
  const prices = numberField("prices", "Hourly prices, to rank by cost", "h100-sxm 2.5, l40s 0.9");
  prices.classList.add("grow");
  fill(
    root,
    verdict.element,
    toolbar(
      numberField("users", "Users at once", "the batch"),
      numberField("per_token_target", "Each token within", "any"),
      numberField("first_token_target", "First token within", "any"),
      prices,
    ),
    launch,
    el("h2", {}, "What to run it on"),
    el(
      "p",
      { className: "muted" },
      "Every device is tried with this model, its lengths and its cache format. With weights on auto, 8 and 4 bits are tried too.",
    ),
    results,
  );

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const users = decimal(state.users) ?? scenario().batch ?? 1;
    // The plan chooses the device and the engine, and the weights if they are left open.
    const open = state.weights === SETTINGS.weights ? ["weights"] : [];
    const chosen = Object.fromEntries(["hardware", "engine", ...open].map((key) => [key, undefined]));
    const question = {
      ...scenario(state, "plan"),
      ...chosen,
      users,
      first_token_seconds: duration(state.first_token_target),
      per_token_seconds: duration(state.per_token_target),
      prices: readPrices(state.prices),
      limit: LISTED,
    };
    const plan = await post("/plan", question, { signal });
    const setups = [...plan.setups, ...plan.nearest];
    verdict.show(verdictOf(plan, `${counted(Number(users), "user")} of ${estimate.model.name}`));
    const [best] = plan.setups;
    showLaunch(launch, best?.replicas > 1 ? "The command for each replica" : "The command", best?.launch);
    fill(
      results,
      ...[...unusedContext(), ...plan.warnings].map((text) => notice(text)),
      setups.length > 0 && table(headings(Boolean(setups[0].price_per_hour)), setups.map(row)),
    );
  };
}
