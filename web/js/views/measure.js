// Times the scenario's whole token or its attention on real devices, and plots it beside the prediction for each of them.
import { TokenWithheld } from "../api.js";
import { catalog } from "../catalog.js";
import { byId, el, fill, messageOf, notice, toolbar } from "../dom.js";
import * as format from "../format.js";
import { state, subscribe } from "../state.js";
import { createComparison } from "./history-compare.js";
import { verdictOf } from "./history-verdict.js";
import { mountHistory } from "./history.js";
import { mountBackends } from "./measure-backends.js";
import { MeasureForm } from "./measure-form.js";
import { refusalOf } from "./measure-refusals.js";
import { isActive, isToken, placeOf, shortfallOf, tagOf } from "./measure-runs.js";
import { forPeople } from "./measure-words.js";
import { mountOpTimes } from "./op-times.js";
import { OWN_KERNELS } from "./token-runs.js";
import { createVerdict } from "./tool-parts.js";

/** @typedef {import("./measure-runs.js").Run} Run */
/** @typedef {import("./history-store.js").RunStore} RunStore */

const INVITATIONS = {
  token: {
    lead: "Press Measure to see how many tokens a second this machine makes of this model.",
    rest:
      `It runs whole decode steps with ${OWN_KERNELS}, on seeded weights of the model's real shapes, so ` +
      "nothing is downloaded. The output is checked against a float64 reference.",
  },
  attention: {
    lead: "Press Measure to see how near this machine's attention runs to its limit.",
    rest:
      "It runs real kernels on this model's attention, checks their output against a float64 reference, and " +
      "sets each time beside the prediction for that same device.",
  },
};

const OUTAGE = "The server does not answer. When it is back, this will say what became of the run.";

/** How often the open history looks for what others have added or deleted. */
const REFRESH_MILLISECONDS = 5000;

/**
 * How far a run has come, or why it fell short.
 * @param {Run} run
 */
function statusOf(run) {
  if (run.error) return notice(`${placeOf(run)} ${run.status}: ${forPeople(run.error)}`, "error");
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
  heading = el("h2", { className: "eyebrow" });
  form = new MeasureForm(() => this.drawForm());
  uses = el("p", { className: "muted" });
  start = el("button", { className: "primary", onclick: () => this.isOccupied || this.measure() }, "Measure");
  cancel = el("button", { hidden: true, onclick: () => this.cancelAll() }, "Cancel");
  problems = el("div", { className: "stack", role: "alert" });
  statuses = el("div", { className: "stack", role: "status" });
  verdict = createVerdict();
  comparison = createComparison();
  showOpTimes = mountOpTimes(byId("run-ops"));

  /**
   * @param {HTMLElement} root
   * @param {RunStore} store
   */
  constructor(root, store) {
    this.store = store;
    store.addEventListener("change", () => this.draw());
    fill(
      root,
      this.heading,
      this.verdict.element,
      this.backends,
      toolbar(
        ...Object.values(this.form.fields),
        this.start,
        this.cancel,
        el(
          "label",
          { className: "check", title: "Measure bandwidth and peak FLOP/s anew" },
          this.form.probe,
          "Probe the devices again",
        ),
      ),
      ...[this.uses, this.problems, this.statuses, this.comparison.element],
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
    const benchmark = await this.form.benchmark();
    /** @type {number[]} */
    const started = [];
    /** @type {Map<string, {error: unknown, titles: string[]}>} by message, since devices refuse most things alike */
    const refused = new Map();
    for (const { title, software, start } of devices) {
      try {
        const { id } = await start(benchmark(software));
        started.push(id);
        this.own.unshift(id);
        this.store.choose(started);
        await this.store.list([]);
      } catch (error) {
        refused.set(messageOf(error), {
          error,
          titles: [...(refused.get(messageOf(error))?.titles ?? []), title],
        });
        if (error instanceof TokenWithheld) break;
      }
    }
    for (const { error, titles } of refused.values())
      this.problems.append(refusalOf(titles.join(", "), error, this.form, () => this.measure()));
    this.busy = false;
    this.draw();
  }

  get isOccupied() {
    return this.busy || this.ownActiveRuns.length > 0;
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
      fill(this.problems, notice(forPeople(messageOf(error)), "error"));
    }
  }

  drawForm() {
    const { chosen, listed, listProblem } = this.store;
    const timed = chosen.filter(({ results }) => results.length);
    const waiting = chosen.some(isActive) ? "Measuring…" : !listed && !listProblem && "Loading the runs…";
    const invitation = INVITATIONS[this.form.isToken ? "token" : "attention"];
    this.verdict.show(timed.length ? verdictOf(timed) : waiting ? { lead: waiting } : invitation);
    this.heading.textContent = this.form.isToken ? "Measure a whole token" : "Measure attention";
    this.uses.textContent = this.form.uses;
    this.form.draw();
  }

  draw() {
    const { chosen, omissions, isOffline } = this.store;
    const timed = chosen.filter(({ results }) => results.length);
    this.drawForm();
    // A button that is hidden or truly disabled would lose the keyboard's place.
    if (!this.cancellable.length && document.activeElement === this.cancel) this.start.focus();
    this.cancel.hidden = !this.cancellable.length;
    this.start.ariaDisabled = String(this.isOccupied);
    const outage = isOffline && chosen.some(isActive) && notice(OUTAGE, "error");
    fill(this.statuses, outage, ...omissions.map((text) => notice(text)), ...chosen.map(statusOf));
    this.comparison.draw(timed);
    this.showOpTimes(timed.filter(isToken));
  }
}

/**
 * Mounts the history too, in #history. The view goes with the user: on the Measure tab it stands above the
 * history, and otherwise in its own place beside the prediction.
 * @param {HTMLElement} root
 * @param {RunStore} store
 */
export function mountMeasure(root, store) {
  const view = new MeasureView(root, store);
  const [away, home] = [byId("run-ops"), new Comment()];
  root.after(home);
  mountHistory(byId("history"), store);
  view.draw();
  view.findDevices();

  const refresh = () => !document.hidden && store.list();
  document.addEventListener("visibilitychange", refresh);
  addEventListener("focus", refresh);
  setInterval(() => state.tab === "measure" && refresh(), REFRESH_MILLISECONDS);

  /** @type {boolean | undefined} */
  let wasOnTab;
  let profiles = catalog.hardware;
  subscribe(() => {
    if (profiles !== catalog.hardware) view.draw();
    else view.drawForm();
    profiles = catalog.hardware;
    const isOnTab = state.tab === "measure";
    if (isOnTab === wasOnTab) return;
    if (isOnTab || wasOnTab) (isOnTab ? away : home).before(root);
    if (isOnTab || wasOnTab === undefined) store.list();
    wasOnTab = isOnTab;
  });
}
