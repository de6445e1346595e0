// Mounts the views, and gives them a fresh estimate whenever the state changes.
import { coalesced, explainedEstimate, post, request, ServerGone } from "./api.js";
import { loadCatalog } from "./catalog.js";
import { byId } from "./dom.js";
import { loadFields } from "./fields.js";
import { mountFrame, mountQuestions } from "./frame.js";
import { mountVisitBar } from "./opened.js";
import { clearProblem, mountLinkNotices, showProblem } from "./problems.js";
import { scenario } from "./request-fields.js";
import { mountSharing } from "./share.js";
import { followAddress, state, subscribe, update } from "./state.js";
import { addToSubject, setSubject, subjectInView } from "./subject.js";
import { counts, settingsInView } from "./view-settings.js";
import { mountAccuracy } from "./views/accuracy.js";
import { mountTrainingAccuracy } from "./views/accuracy-training.js";
import { mountCalibrations } from "./views/calibrations.js";
import { mountCompare } from "./views/compare.js";
import { mountDecode } from "./views/decode.js";
import { mountDevices } from "./views/devices.js";
import { mountHeads } from "./views/heads.js";
import { RunStore } from "./views/history-store.js";
import { mountMeasure } from "./views/measure.js";
import { mountMemory } from "./views/memory.js";
import { mountModel } from "./views/model.js";
import { mountOffload } from "./views/offload.js";
import { mountScenarioOpTimes } from "./views/op-times.js";
import { mountOps } from "./views/ops.js";
import { mountPinboard } from "./views/pinboard.js";
import { mountPlan } from "./views/plan.js";
import { mountProfiles } from "./views/profiles.js";
import { mountRunnable } from "./views/runnable.js";
import { mountScenario, mountUnused } from "./views/scenario.js";
import { mountServing } from "./views/serving.js";
import { mountShortlist } from "./views/shortlist.js";
import { mountSpeculation } from "./views/speculation.js";
import { mountSummary } from "./views/summary.js";
import { mountTraining } from "./views/training.js";
import { mountWhatIfs } from "./views/what-ifs.js";

/** @typedef {(estimate: import("./api.js").Estimate, signal: AbortSignal) => Promise<void> | void} View */
/** @typedef {(signal: AbortSignal) => Promise<void>} Search a view that no one scenario's estimate bears on */

const RETRY_MS = 1500;

/** Resolves when the server answers again. */
const serverBack = () =>
  new Promise((resolve) => {
    const ask = () => request("/health").then(resolve, () => setTimeout(ask, RETRY_MS));
    setTimeout(ask, RETRY_MS);
  });

/** @param {string} id of a view, which may have hidden itself for having nothing to say */
const isShown = (id) => !byId(id).parentElement?.closest("[hidden]");

/**
 * @template Show
 * @param {Record<string, Show>} views by id
 */
const shownOf = (views) => Object.keys(views).flatMap((id) => (isShown(id) ? [views[id]] : []));

/**
 * For the side panel's facts. A roofline takes any format, so only the model itself can be refused.
 * @param {AbortSignal} signal
 */
function modelAlone(signal) {
  const { model, overrides, weights } = scenario(settingsInView());
  return post("/estimate", { model, overrides, weights, engine: "ideal" }, { signal, aside: true });
}

/** Returns a function that brings the open tab up to date. */
function mountViews() {
  mountFrame();
  mountSharing();
  mountVisitBar(byId("visit"));
  mountDevices(byId("devices"));
  mountQuestions(byId("accuracies"), "accuracy_of", { inference: "Inference", training: "Training" });
  mountCalibrations(byId("calibrations"));
  mountProfiles(byId("profiles"));
  const showChosen = mountScenario(byId("scenario"));
  mountUnused(byId("unused"));
  mountPinboard(byId("pinboard"));
  const runs = new RunStore();
  mountMeasure(byId("measure"), runs);
  const showModel = mountModel(byId("model"));
  const showTraining = mountTraining(byId("training"));
  const showTrainingAccuracy = mountTrainingAccuracy(byId("training-accuracy"));
  /** @type {Record<string, View>} */
  const ofEstimate = {
    summary: mountSummary(byId("summary")),
    decode: mountDecode(byId("decode"), runs),
    speculation: mountSpeculation(byId("speculation")),
    offload: mountOffload(byId("offload")),
    memory: mountMemory(byId("memory"), byId("launch")),
    "what-ifs": mountWhatIfs(byId("what-ifs")),
    ops: mountOps(byId("ops")),
    "measured-ops": mountScenarioOpTimes(byId("measured-ops"), runs),
    heads: mountHeads(byId("heads")),
    compare: mountCompare(byId("compare")),
    serving: mountServing(byId("serving")),
  };
  /** @type {Record<string, Search>} */
  const searches = {
    shortlist: mountShortlist(byId("shortlist")),
    runnable: mountRunnable(byId("runnable")),
    plan: mountPlan(byId("plan")),
    accuracy: mountAccuracy(byId("accuracy")),
  };
  mountLinkNotices(byId("link-notices"));

  return async (/** @type {AbortSignal} */ signal) => {
    setSubject(subjectInView());
    // Training asks for no estimate, since an encoder has none.
    if (isShown("training-accuracy")) return showTrainingAccuracy(signal, showModel);
    if (isShown("training")) return showTraining(signal, showModel);
    const views = shownOf(ofEstimate);
    if (!views.length) {
      if (counts("model")) showModel(await modelAlone(signal));
      return shownOf(searches)[0]?.(signal);
    }
    const estimate = await explainedEstimate(scenario(settingsInView()), { signal });
    showModel(estimate);
    showChosen(estimate);
    const { engine, context } = estimate.scenario;
    addToSubject({ engine, context }, !state.engine && engine);
    // All must end before the next round starts, or a slow one could draw over it.
    const outcomes = await Promise.allSettled(views.map(async (show) => show(estimate, signal)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  };
}

/**
 * A change gives up the questions still open, and starts another round.
 * @param {(signal: AbortSignal) => Promise<void>} showAll
 */
function followState(showAll) {
  let round = new AbortController();
  /** @type {Promise<unknown> | null} */
  let waiting = null;
  const run = coalesced(async () => {
    const { signal } = (round = new AbortController());
    try {
      await showAll(signal);
      if (!signal.aborted) clearProblem();
    } catch (error) {
      if (!signal.aborted) showProblem(error);
      if (error instanceof ServerGone) waiting ??= serverBack().then(() => ((waiting = null), refresh()));
    }
    if (!signal.aborted) byId("answer").ariaBusy = "false";
  });
  function refresh() {
    round.abort();
    byId("answer").ariaBusy = "true";
    run();
  }
  subscribe(refresh);
}

/** @returns {Promise<void>} */
async function start() {
  try {
    await Promise.all([loadCatalog(), loadFields()]);
  } catch (error) {
    if (!(error instanceof ServerGone)) throw error;
    showProblem(error);
    return serverBack().then(start);
  }
  followAddress();
  followState(mountViews());
  document.body.classList.remove("starting");
  for (const [name, routes] of Object.entries({ hardware: ["/hardware", "/hosts"], engines: ["/engines"] }))
    document.addEventListener(`${name}-changed`, () =>
      loadCatalog(routes).then(() => update({}), showProblem),
    );
}

start().catch(showProblem);
