// The runs that the page knows: a page of the server's history, those chosen in the address, and opened files.
import { post, Refusal, request, ServerGone } from "../api.js";
import { messageOf } from "../dom.js";
import { state, subscribe, update } from "../state.js";
import { differences, isActive } from "./measure-runs.js";
import { forPeople } from "./measure-words.js";

/** @typedef {import("./measure-runs.js").Run} Run */

/** As many as a plot has colours. */
export const MAX_COMPARED = 6;
const PAGE_RUNS = 10;
const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 1000;

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {unknown} error */
const isMissing = (error) => error instanceof Refusal && error.status === 404;

/**
 * The newest run on each device of whatever was measured last, and any that has yet to end.
 * @param {Run[]} runs newest first
 */
function latestAlike(runs) {
  const plottable = runs.filter(({ results }) => results.length);
  const alike = plottable.filter((run) => !differences(run, plottable[0]).length);
  const newest = alike.filter(
    (run) => run === alike.find(({ hardware }) => hardware?.id === run.hardware?.id),
  );
  const ids = new Set([...runs.filter(isActive), ...newest].map(({ id }) => id));
  return [...ids].slice(0, MAX_COMPARED).sort((a, b) => a - b);
}

/** Sends "change" whenever there is something new to draw. */
export class RunStore extends EventTarget {
  /** @type {Map<number, Run>} */
  runs = new Map();
  /** @type {Run[]} opened from files, and compared until they are closed */
  files = [];
  /** @type {number[] | undefined} the page of the history on show, once it has come */
  listed;
  /** @type {number[]} for each page after the first, the id that its runs come before */
  cursors = [];
  hasOlder = false;
  listProblem = "";
  /** The server stopped answering while a run was followed. */
  isOffline = false;
  /** @type {Map<number, string>} why a run could not be fetched */
  failures = new Map();

  /** @type {number[]} */
  #latest = [];
  /** @type {Set<number>} */
  #followed = new Set();
  /** @type {Set<number>} */
  #deleted = new Set();
  #turn = 0;

  constructor() {
    super();
    let known = "";
    subscribe(() => {
      if (state.runs === known) return;
      known = state.runs;
      this.#followChosen();
      this.#changed();
    });
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  get #linked() {
    return state.runs === "none" ? [] : [...new Set(state.runs.split(/[\s,]+/).filter(Boolean))];
  }

  get chosenIds() {
    if (!state.runs) return this.#latest.filter((id) => !this.#deleted.has(id));
    const ids = this.#linked.filter((word) => /^\d{1,15}$/.test(word)).map(Number);
    return ids.slice(0, MAX_COMPARED - this.files.length);
  }

  get chosen() {
    return [...this.chosenIds.flatMap((id) => this.runs.get(id) ?? []), ...this.files];
  }

  get isFull() {
    return this.chosenIds.length + this.files.length >= MAX_COMPARED;
  }

  /** What was asked for and cannot be shown. */
  get omissions() {
    const ids = this.chosenIds;
    const left = this.#linked.filter((word) => !ids.includes(Number(word)));
    const unfetched = ids.filter((id) => this.failures.has(id));
    return [
      ...unfetched.map((id) => `Run #${id}: ${this.failures.get(id)}`),
      ...(left.length
        ? [`Left out: ${left.join(", ")}. Up to ${MAX_COMPARED} runs are compared, each named by its number.`]
        : []),
    ];
  }

  /** @param {number[]} ids */
  choose(ids) {
    update({ runs: ids.join(",") || "none" });
  }

  /** @param {number} id */
  toggle(id) {
    const ids = this.chosenIds;
    this.choose(ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]);
  }

  /**
   * Keeps what the server said of a run, unless a later word of it has come first.
   * @param {Run} run
   * @returns {boolean} whether it was news
   */
  #keep(run) {
    const before = this.runs.get(run.id);
    if (this.#deleted.has(run.id)) return false;
    if (before && isActive(run) && (!isActive(before) || run.progress < before.progress)) return false;
    this.runs.set(run.id, run);
    // The probe stores a profile, and any later timing may revise it.
    if (before && run.hardware && (!before.hardware || (isActive(before) && !isActive(run))))
      document.dispatchEvent(new Event("hardware-changed"));
    return this.failures.delete(run.id) || run.status !== before?.status || run.progress !== before.progress;
  }

  /**
   * Drops a run that the server no longer has, whoever deleted it.
   * @param {number} id
   */
  #forget(id) {
    this.#deleted.add(id);
    this.runs.delete(id);
    this.listed = this.listed?.filter((other) => other !== id);
    this.failures.set(id, "there is no such run on this server. It may have been deleted.");
  }

  /** @param {boolean} isOffline */
  #setOffline(isOffline) {
    if (isOffline === this.isOffline) return;
    this.isOffline = isOffline;
    this.#changed();
    if (!isOffline) this.list();
  }

  /**
   * Fetches a run, again and again until it has ended. A server that is away is waited for.
   * @param {number} id
   */
  async #follow(id) {
    if (this.#followed.has(id) || this.#deleted.has(id)) return;
    this.#followed.add(id);
    for (;;) {
      try {
        const run = await request(`/benchmarks/${id}`);
        // Drawing takes the CPU from a benchmark, so only a change is drawn.
        if (this.#keep(run)) this.#changed();
        this.#setOffline(false);
        if (!isActive(run)) break;
      } catch (error) {
        this.#setOffline(error instanceof ServerGone);
        if (!(error instanceof ServerGone)) {
          this.#fail(id, error);
          break;
        }
      }
      await pause(this.isOffline ? RETRY_MILLISECONDS : POLL_MILLISECONDS);
    }
    this.#followed.delete(id);
  }

  /**
   * @param {number} id
   * @param {unknown} error
   */
  #fail(id, error) {
    const before = this.failures.get(id);
    // A link may name a run that is yet to be made.
    if (isMissing(error) && this.runs.has(id)) this.#forget(id);
    else if (!this.#deleted.has(id)) this.failures.set(id, forPeople(messageOf(error)));
    if (this.runs.delete(id) || before !== this.failures.get(id)) this.#changed();
  }

  /** @param {number[]} [listed] just now; any other that is on show may have been deleted since it was fetched */
  #followChosen(listed) {
    for (const id of this.chosenIds) {
      const isStale = listed ? !listed.includes(id) : !this.runs.has(id);
      if (isStale) this.#follow(id);
    }
  }

  get #onShow() {
    return JSON.stringify([this.listed, this.cursors, this.hasOlder, this.listProblem, this.#latest]);
  }

  /** Fetches a page of the history: by default the one on show, which a teammate may have changed. */
  async list(cursors = this.cursors) {
    const turn = ++this.#turn;
    const before = cursors.length ? `&before=${cursors.at(-1)}` : "";
    const shown = this.#onShow;
    let isNews = false;
    try {
      /** @type {{benchmarks: Run[]}} */
      const { benchmarks } = await request(`/benchmarks?limit=${PAGE_RUNS + 1}${before}`);
      if (turn !== this.#turn) return;
      if (!benchmarks.length && cursors.length) return void (await this.list(cursors.slice(0, -1)));
      const page = benchmarks.slice(0, PAGE_RUNS);
      for (const run of page) isNews = this.#keep(run) || isNews;
      for (const { id } of page.filter(isActive)) this.#follow(id);
      if (!cursors.length && !this.files.length) this.#latest = latestAlike(page);
      this.cursors = cursors;
      this.listed = page.map(({ id }) => id);
      this.hasOlder = benchmarks.length > PAGE_RUNS;
      this.listProblem = "";
      this.#followChosen(this.listed);
    } catch (error) {
      if (turn !== this.#turn) return;
      this.listProblem = forPeople(messageOf(error));
      if (error instanceof ServerGone)
        pause(RETRY_MILLISECONDS).then(() => turn === this.#turn && this.list());
    }
    if (isNews || shown !== this.#onShow) this.#changed();
  }

  older() {
    return this.list([...this.cursors, ...(this.listed ?? []).slice(-1)]);
  }

  newer() {
    return this.list(this.cursors.slice(0, -1));
  }

  /** @param {number} id */
  async cancel(id) {
    try {
      await post(`/benchmarks/${id}/cancel`, {});
    } catch (error) {
      if (isMissing(error)) return this.#fail(id, error);
      const hasJustEnded = error instanceof Refusal && !isActive(await request(`/benchmarks/${id}`));
      if (!hasJustEnded) throw error;
    }
  }

  /** @param {number} id */
  async remove(id) {
    await request(`/benchmarks/${id}`, { method: "DELETE" }).catch((error) => {
      if (!isMissing(error)) throw error;
    });
    if (state.runs && this.chosenIds.includes(id)) this.toggle(id);
    this.#forget(id);
    this.#changed();
    await this.list();
  }

  /** @param {Run} run from a file; it replaces the same run opened before */
  open(run) {
    const isSame = (/** @type {Run} */ other) => other.file === run.file && other.created === run.created;
    if (this.isFull && !this.files.some(isSame))
      throw new Error(`Up to ${MAX_COMPARED} runs are compared. Untick one, then open ${run.file} again`);
    this.files = [...this.files.filter((other) => !isSame(other)), run];
    this.#changed();
  }

  /** @param {Run} run */
  close(run) {
    this.files = this.files.filter((other) => other !== run);
    this.#changed();
  }
}
