// Mounts the views, and gives them a fresh estimate whenever the state changes.
import { coalesced, explainedEstimate, request, ServerGone } from "./api.js";
import { loadCatalog } from "./catalog.js";
import { byId } from "./dom.js";
import { loadFields } from "./fields.js";
import { mountFrame, mountQuestions } from "./frame.js";
import { clearProblem, mountLinkNotices, showProblem } from "./problems.js";
import { mountSharing } from "./share.js";
import { followAddress, scenario, state, subscribe, update } from "./state.js";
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
import { mountScenario } from "./views/scenario.js";
import { mountServing } from "./views/serving.js";
import { mountShortlist } from "./views/shortlist.js";
import { mountSpeculation } from "./views/speculation.js";
import { mountSummary } from "./views/summary.js";
import { mountTraining } from "./views/training.js";
import { mountWhatIfs } from "./views/what-ifs.js";

/** @typedef {(estimate: import("./api.js").Estimate, signal: AbortSignal) => Promise<void> | void} View */

const RETRY_MS = 1500;

/** Resolves when the server answers again. */
const serverBack = () =>
  new Promise((resolve) => {
    const ask = () => request("/health").then(resolve, () => setTimeout(ask, RETRY_MS));
    setTimeout(ask, RETRY_MS);
  });

/** Returns a function that brings the open tab up to date. */
function mountViews() {
  mountFrame();
  mountSharing();
  mountDevices(byId("devices"));
  mountQuestions(byId("accuracies"), "accuracy_of", { inference: "Inference", training: "Training" });
  mountCalibrations(byId("calibrations"));
  mountProfiles(byId("profiles"));
  const showChosen = mountScenario(byId("scenario"));
  mountPinboard(byId("pinboard"));
  const runs = new RunStore();
  mountMeasure(byId("measure"), runs);
  const showModel = mountModel(byId("model"));
  const showTraining = mountTraining(byId("training"));
  const showTrainingAccuracy = mountTrainingAccuracy(byId("training-accuracy"));
  /** @type {Record<string, View>} */
  const views = {
    summary: mountSummary(byId("summary")),
    decode: mountDecode(byId("decode"), runs),
    speculation: mountSpeculation(byId("speculation")),
    offload: mountOffload(byId("offload")),
    memory: mountMemory(byId("memory"), byId("launch")),
    "what-ifs": mountWhatIfs(byId("what-ifs")),
    ops: mountOps(byId("ops")),
    "measured-ops": mountScenarioOpTimes(byId("measured-ops"), runs),
    heads: mountHeads(byId("heads")),
    shortlist: mountShortlist(byId("shortlist")),
    runnable: mountRunnable(byId("runnable")),
    compare: mountCompare(byId("compare")),
    serving: mountServing(byId("serving")),
    plan: mountPlan(byId("plan")),
    accuracy: mountAccuracy(byId("accuracy")),
  };
  mountLinkNotices(byId("link-notices"));

  return async (/** @type {AbortSignal} */ signal) => {
    // Training asks for no estimate, since an encoder has none.
    const isOfTraining = state.tab === "accuracy" && state.accuracy_of === "training";
    if (isOfTraining) return showTrainingAccuracy(signal, showModel);
    if (state.tab === "training") return showTraining(signal, showModel);
    const estimate = await explainedEstimate(scenario(), { signal });
    showModel(estimate);
    showChosen(estimate);
    const shown = Object.entries(views).filter(([id]) => !byId(id).parentElement?.closest("[hidden]"));
    // All must end before the next round starts, or a slow one could draw over it.
    const outcomes = await Promise.allSettled(shown.map(async ([, show]) => show(estimate, signal)));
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
