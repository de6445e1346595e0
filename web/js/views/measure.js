// Times the scenario's attention on real devices, and plots it beside the prediction for each of them.
import { TokenWithheld } from "../api.js";
import { catalog } from "../catalog.js";
import { byId, el, field, fill, messageOf, notice, toolbar } from "../dom.js";
import * as format from "../format.js";
import { scenario, state, subscribe } from "../state.js";
import { createComparison } from "./history-compare.js";
import { RunStore } from "./history-store.js";
import { verdictOf } from "./history-verdict.js";
import { mountHistory } from "./history.js";
import { mountBackends } from "./measure-backends.js";
import { isActive, placeOf, shortfallOf, tagOf } from "./measure-runs.js";
import { createVerdict } from "./tool-parts.js";

/** @typedef {import("./measure-runs.js").Run} Run */

const INVITATION = {
  lead: "Press Measure to see how near this machine's attention runs to its limit.",
  rest:
    "It runs real kernels on this model's attention, checks their output against a float64 reference, and " +
    "sets each time beside the prediction for that same device.",
};

/** The shortest and the usual longest length. A prefill's work grows with the square of its own. */
const LENGTHS = {
  decode: { real: [256, 32_768], software: [256, 4096] },
  prefill: { real: [64, 2048], software: [8, 32] },
};

/**
 * @param {string} name
 * @param {Record<string, string>} labels by value
 */
const choice = (name, labels) =>
  el("select", { name }, ...Object.entries(labels).map(([value, label]) => el("option", { value }, label)));

/**
 * @param {number} shortest
 * @param {number} longest
 */
function lengthsBetween(shortest, longest) {
  const lengths = [];
  for (let length = shortest; length <= longest; length *= 2) lengths.push(length);
  return lengths;
}

/**
 * How far a run has come, or why it fell short.
 * @param {Run} run
 */
function statusOf(run) {
  if (run.error) return notice(`${placeOf(run)} ${run.status}: ${run.error}`, "error");
  if (shortfallOf(run)) return notice(`${placeOf(run)}: run ${tagOf(run)} ${shortfallOf(run)}.`);
  if (!isActive(run)) return null;
  const length = run.request.kv_len[run.results.length];
  const work = run.hardware && length ? `timing ${format.tokens(length)} tokens` : "probing the device";
  return el(
    "label",
    { className: "progress" },
    el("span", {}, `${placeOf(run)}: ${run.status === "queued" ? "waiting its turn" : work}`),
    el("progress", { value: run.progress }),
  );
}

class MeasureView {
  /** @type {number[]} started from this page, newest first, so that cancelling one starts no other */
  own = [];
  /** @type {Awaited<ReturnType<typeof mountBackends>>} */
  chosenDevices = () => [];
  busy = true;

  backends = el("div", { className: "backends" }, el("p", { className: "muted" }, "Looking for devices…"));
  phase = choice("measured_phase", { decode: "Decode", prefill: "Prefill" });
  kernel = choice("kernel", { flash: "Flash", unfused: "Unfused" });
  scope = choice("scope", { core: "Attention alone", operator: "With its QKV projection" });
  longest = el(
    "select",
    { name: "longest" },
    el("option", { value: "" }, "automatic"),
    ...[256, 1024, 4096, 16_384, 32_768, 131_072].map((n) =>
      el("option", { value: String(n) }, format.tokens(n)),
    ),
  );
  probe = el("input", { type: "checkbox" });
  start = el("button", { className: "primary", disabled: true, onclick: () => this.measure() }, "Measure");
  cancel = el("button", { hidden: true, onclick: () => this.cancelAll() }, "Cancel");
  problems = el("div", { className: "stack", role: "alert" });
  statuses = el("div", { className: "stack", role: "status" });
  verdict = createVerdict();
  comparison = createComparison();

  /**
   * @param {HTMLElement} root
   * @param {RunStore} store
   */
  constructor(root, store) {
    this.store = store;
    store.addEventListener("change", () => this.draw());
    fill(
      root,
      el("h2", { className: "eyebrow" }, "Measure attention"),
      this.verdict.element,
      this.backends,
      toolbar(
        field("Phase", this.phase),
        field("Kernel", this.kernel),
        field("Scope", this.scope),
        field("Longest sequence", this.longest),
        this.start,
        this.cancel,
        el(
          "label",
          { className: "check", title: "Measure bandwidth and peak FLOP/s anew" },
          this.probe,
          "Probe the devices again",
        ),
      ),
      ...[this.problems, this.statuses, this.comparison.element],
    );
  }

  async findDevices() {
    try {
      this.chosenDevices = await mountBackends(this.backends);
      this.busy = false;
    } catch (error) {
      const again = el("button", { onclick: () => this.findDevices() }, "Look for devices again");
      fill(this.backends, el("div", { className: "stack" }, notice(messageOf(error), "error"), again));
    }
    this.draw();
  }

  async measure() {
    const devices = this.chosenDevices();
    fill(this.problems, !devices.length && notice("Choose at least one device."));
    if (!devices.length) return;
    this.busy = true;
    this.draw();
    const { model, overrides, kv, batch } = scenario();
    const phase = this.phase.value === "prefill" ? "prefill" : "decode";
    /** @type {number[]} */
    const started = [];
    for (const { title, software, start } of devices) {
      const [shortest, longest] = LENGTHS[phase][software ? "software" : "real"];
      const benchmark = {
        model,
        overrides,
        kv: kv === "auto" ? undefined : kv,
        batch,
        phase,
        kernel: this.kernel.value,
        scope: this.scope.value,
        kv_len: lengthsBetween(shortest, Number(this.longest.value) || longest),
        probe: this.probe.checked,
      };
      try {
        const { id } = await start(benchmark);
        started.push(id);
        this.own.unshift(id);
        this.store.choose(started);
        await this.store.list([]);
      } catch (error) {
        this.problems.append(notice(`${title}: ${messageOf(error)}`, "error"));
        if (error instanceof TokenWithheld) break;
      }
    }
    this.busy = false;
    this.draw();
  }

  get ownActiveRuns() {
    return this.own.flatMap((id) => this.store.runs.get(id) ?? []).filter(isActive);
  }

  /** After a reload the page has none of its own, and those that it shows stand in. Newest first. */
  get cancellable() {
    const own = this.ownActiveRuns;
    return own.length ? own : this.store.chosen.filter(isActive).sort((a, b) => b.id - a.id);
  }

  async cancelAll() {
    try {
      for (const { id } of this.cancellable) await this.store.cancel(id);
    } catch (error) {
      fill(this.problems, notice(messageOf(error), "error"));
    }
  }

  draw() {
    const { chosen, omissions, listed, listProblem } = this.store;
    const timed = chosen.filter(({ results }) => results.length);
    const waiting = chosen.some(isActive) ? "Measuring…" : !listed && !listProblem && "Loading the runs…";
    this.verdict.show(timed.length ? verdictOf(timed) : waiting ? { lead: waiting } : INVITATION);
    this.cancel.hidden = !this.cancellable.length;
    this.start.disabled = this.busy || this.ownActiveRuns.length > 0;
    fill(this.statuses, ...omissions.map((text) => notice(text)), ...chosen.map(statusOf));
    this.comparison.draw(timed);
  }
}

/**
 * Mounts the history too, in #history. The view goes with the user: on the Measure tab it stands above the
 * history, and otherwise in its own place beside the prediction.
 * @param {HTMLElement} root
 */
export function mountMeasure(root) {
  const store = new RunStore();
  const view = new MeasureView(root, store);
  const [history, home] = [byId("history"), new Comment()];
  root.after(home);
  mountHistory(history, store);
  view.draw();
  view.findDevices();

  /** @type {boolean | undefined} */
  let wasOnTab;
  let profiles = catalog.hardware;
  subscribe(() => {
    if (profiles !== catalog.hardware) view.draw();
    profiles = catalog.hardware;
    const isOnTab = state.tab === "measure";
    if (isOnTab === wasOnTab) return;
    if (isOnTab || wasOnTab) (isOnTab ? history : home).before(root);
    if (isOnTab || wasOnTab === undefined) store.list();
    wasOnTab = isOnTab;
  });
}
