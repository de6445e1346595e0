// Runs a benchmark in this browser: fetches each plan from the server, carries it out and posts the outcome.
// The server verifies the outputs and keeps the results.
import { post, request } from "../api.js";
import { messageOf } from "../dom.js";
import { describeAdapter, findAdapter, openDevice } from "./adapter.js";
import { runPlan } from "./run.js";

const POLL_MILLISECONDS = 150;
const PATIENCE_SECONDS = 10;

const ID_KEY = "pertoken.browser";
const newId = crypto.getRandomValues(new Uint32Array(2)).join("-");

/** Browsers give many GPUs one name, so without this a teammate's profile would pass for this GPU's. */
function browserId() {
  try {
    if (!localStorage.getItem(ID_KEY)) localStorage.setItem(ID_KEY, newId);
    return localStorage.getItem(ID_KEY);
  } catch {
    return newId;
  }
}

/**
 * Polling goes on while a plan runs: it tells the server that the page is still here.
 * @param {number} id
 * @param {GPUDevice} device
 * @param {AbortSignal} signal
 */
async function serve(id, device, signal) {
  for (let after = 0; ;) {
    const { over, step, plan } = await request(`/benchmarks/${id}/plan?after=${after}`);
    if (over) return;
    if (plan) {
      after = step;
      runPlan(device, plan, signal)
        .then((outcome) => post(`/benchmarks/${id}/outcome`, { step, outcome }))
        .catch(async (error) => {
          if (!signal.aborted)
            await post(`/benchmarks/${id}/outcome`, { step, error: messageOf(error).slice(0, 600) });
        })
        .catch(() => {}); // the run has ended meanwhile, and its record says why
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/**
 * Queues the benchmark, and serves it in the background until it ends.
 * @param {object} benchmark the fields of POST /benchmarks, less the back end's
 * @returns {Promise<{id: number}>}
 */
export async function startInBrowser(benchmark) {
  const adapter = await findAdapter();
  const device = await openDevice(adapter);
  const stop = new AbortController();
  stop.signal.addEventListener("abort", () => device.destroy());
  try {
    const fields = {
      ...benchmark,
      backend: "browser",
      adapter: describeAdapter(adapter),
      browser_id: browserId(),
      patience_seconds: PATIENCE_SECONDS,
    };
    // Aside, since a script that asked the same would have no page to run on.
    const started = await post("/benchmarks", fields, { aside: true });
    serve(started.id, device, stop.signal)
      .catch(() => {}) // the server is gone, or the run deleted; whoever follows the run is told so
      .finally(() => stop.abort());
    return started;
  } catch (error) {
    stop.abort();
    throw error;
  }
}
