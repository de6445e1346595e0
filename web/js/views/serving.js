// The Serving tab: what a fleet does under users, a rate of requests or a trace, and at what price.
import { post } from "../api.js";
import { checkField, folded, numberField, segments, shownIf } from "../controls.js";
import { el, fill, messageOf, showWarnings, toolbar } from "../dom.js";
import { fleet } from "../fleet.js";
import * as format from "../format.js";
import { scenario } from "../request-fields.js";
import { state, subscribe } from "../state.js";
import { addToSubject } from "../subject.js";
import { typed } from "../typed.js";
import { settingsInView } from "../view-settings.js";
import { inWords } from "../wording.js";
import {
  arrivalControls,
  arrivals,
  forExport,
  questionRow,
  targetControls,
  targets,
  usersControl,
  usersIn,
} from "./demand.js";
import { showLaunch } from "./launch.js";
import { fleetControls, nameOfFleet, prefillControls } from "./serving-fleet.js";
import { createLoadCard } from "./serving-load.js";
import { createRateAnswer } from "./serving-rate.js";
import { TracePanel } from "./serving-trace.js";
import { createUsersAnswer } from "./serving-users.js";
import { createVerdict, decimal, fraction } from "./tool-parts.js";

/**
 * @typedef {import("./demand.js").Targets} Targets
 * @typedef {import("./tool-parts.js").Verdict} Verdict
 * @typedef {{devices: string, model: string, lengths: string}} Names
 *
 * @typedef {object} Answer what differs between users and a rate
 * @property {HTMLElement} plots
 * @property {(serving: any, targets: Targets, names: Names) => Verdict} verdictOf
 * @property {(serving: any, targets: Targets) => HTMLElement[]} tiles
 * @property {(serving: any) => string} heading of the figures at the load that was asked about
 * @property {(serving: any) => [string, import("../replies.js").Launch?]} launch with its title
 * @property {(serving: any, targets: Targets) => void} draw
 */

const LOADS = { users: "Users", rate: "A rate", trace: "A trace" };
const NO_TRACE = {
  lead: "Choose a trace of your own requests, to see how these devices would serve it.",
  rest:
    "It may be in Azure's, Mooncake's or BurstGPT's layout, or a CSV of each request's time, prompt tokens and " +
    "output tokens. It goes only to this server, and is not stored.",
};
const CANCELLED = {
  lead: "The replay was cancelled.",
  rest: "Press Replay, or change a setting, to run it again.",
};

const TOLD_BY_TRACE = { batch: null, prompt_tokens: null, output_tokens: null, cached_tokens: null };

const isSimulated = () =>
  state.load === "rate" ||
  (state.load === "users" && (state.simulate === "true" || Boolean(state.percentile)));
const hasPrefix = () => Boolean(scenario().cached_tokens);

/** @param {string} text */
const optional = (text) => (text.trim() ? typed(text) : undefined);

/** The fields that say what the load is. */
function load() {
  if (state.load === "trace") {
    const curve = state.trace_curve === "true";
    return { ...TOLD_BY_TRACE, speedup: optional(state.speedup), curve, capacity: curve };
  }
  const drawn = isSimulated() && {
    prefix_hit_rate: hasPrefix() ? fraction(state.prefix_hit_rate) : undefined,
    requests: decimal(state.requests),
    seed: optional(state.seed),
  };
  if (state.load === "rate") return { batch: undefined, ...arrivals(), ...drawn };
  return { batch: usersIn("in_flight"), ...(drawn && { simulate: true, ...drawn }) };
}

/** @param {TracePanel} trace */
function loadControls(trace) {
  const is = (/** @type {string} */ kind) => () => state.load === kind;
  return [
    toolbar(
      segments("load", "The load is", LOADS),
      shownIf(is("users"), usersControl("in_flight")),
      shownIf(
        () => state.load === "users" && !state.percentile,
        checkField("simulate", "Simulate, for percentiles"),
      ),
      ...arrivalControls(is("rate")),
      shownIf(() => isSimulated() && hasPrefix(), numberField("prefix_hit_rate", "Prefix hit rate", "100%")),
      shownIf(is("trace"), numberField("speedup", "Times as fast", "1")),
      shownIf(is("trace"), checkField("trace_curve", "Plot the curve up to overload")),
    ),
    shownIf(is("trace"), trace.element),
    shownIf(
      isSimulated,
      folded(
        "The simulation",
        ["requests", "seed"],
        numberField("requests", "Requests to simulate", "enough"),
        numberField("seed", "Seed", "the usual"),
      ),
    ),
  ];
}

/**
 * @param {import("../replies.js").Serving} serving that does not fit or start
 * @param {Names} names
 * @returns {Verdict}
 */
function misfit({ obstacle, prefill_fleet: prefill }, { devices, model }) {
  if (obstacle)
    return {
      lead: `${model} does not start on ${devices}.`,
      keys: ["does not start"],
      rest: `The cause: ${inWords(obstacle)}.`,
    };
  const holder = prefill && !prefill.fits ? "A prefill worker" : devices;
  return {
    lead: `${holder} cannot hold ${model} and one request.`,
    keys: ["cannot hold"],
    rest: "Add devices or narrow the weights; the Plan tab lists what would serve it.",
  };
}

/** @param {Record<string, any>} scenario */
const lengthsText = ({ prompt_tokens, output_tokens }) =>
  prompt_tokens && output_tokens && state.load !== "trace"
    ? `Each request reads ${format.counted(prompt_tokens, "token")} and writes ${format.number(output_tokens)}.`
    : "";

/** @param {HTMLElement} root */
export function mountServing(root) {
  const [verdict, trace, atLoad] = [createVerdict(), new TracePanel(), createLoadCard()];
  const [byUsers, byRate] = [createUsersAnswer(), createRateAnswer()];
  const figures = el("div", { className: "tiles", hidden: true });
  const warnings = el("div", { className: "stack", hidden: true });
  const launch = el("div", { className: "card", hidden: true });
  const results = [figures, warnings, atLoad.element, byUsers.plots, byRate.plots, launch];
  const asked = el(
    "div",
    { className: "card" },
    verdict.element,
    questionRow("Load", ...loadControls(trace)),
    questionRow("Targets", toolbar(...targetControls())),
    questionRow("Workers", toolbar(...fleetControls())),
    shownIf(() => state.prefill_fleet === "true", questionRow("Prefill", toolbar(...prefillControls()))),
  );
  fill(root, asked, ...results);
  subscribe(() =>
    root.parentElement?.setAttribute("data-routes", state.load === "trace" ? "/serving/trace" : "/serving"),
  );

  /** @param {Verdict} words */
  function showOnly(words) {
    verdict.show(words);
    for (const part of results) part.hidden = true;
  }

  /**
   * @param {any} serving
   * @param {Targets} goals
   * @param {Names} names
   */
  function show(serving, goals, names) {
    const [answer, other] = state.load === "users" ? [byUsers, byRate] : [byRate, byUsers];
    verdict.show(answer.verdictOf(serving, goals, names));
    figures.hidden = false;
    answer.plots.hidden = !serving.curve;
    other.plots.hidden = true;
    fill(figures, ...answer.tiles(serving, goals));
    showWarnings(
      warnings,
      serving.warnings.map((/** @type {string} */ text) => inWords(text)),
    );
    atLoad.show(answer.heading(serving), serving);
    const [title, command] = answer.launch(serving);
    showLaunch(launch, title, { ...serving, launch: command });
    if (serving.curve) answer.draw(serving, goals);
  }

  /** @type {TracePanel["replay"]} */
  async function replay(file, question, signal) {
    showOnly({ lead: `Replaying ${file.name}…` });
    try {
      return await trace.replay(file, question, signal);
    } catch (error) {
      if (!signal.aborted)
        showOnly({ lead: `${file.name} was not replayed.`, rest: `The cause: ${messageOf(error)}` });
      throw error;
    }
  }

  /** @type {import("../main.js").View} */
  return async (estimate, signal) => {
    const goals = targets();
    const question = {
      ...scenario(settingsInView()),
      ...fleet(),
      ...goals,
      capacity: true,
      curve: true,
      ...load(),
    };
    const file = state.load === "trace" && trace.file;
    if (file === undefined) return showOnly(NO_TRACE);
    const serving = await (file ? replay(file, question, signal) : post("/serving", question, { signal }));
    if (!serving) return showOnly(CANCELLED);
    const names = {
      devices: nameOfFleet(serving, estimate.scenario.devices),
      model: estimate.model.name,
      lengths: lengthsText(scenario()),
    };
    addToSubject(
      { ...forExport(question), capacity: null, curve: null, context: null, trace: file ? file.name : null },
      `served by ${names.devices}`,
      file && file.name,
    );
    return serving.fits ? show(serving, goals, names) : showOnly(misfit(serving, names));
  };
}
