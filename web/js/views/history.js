// The server's runs, a page at a time: choosing which to compare, saving, opening and deleting.
import { el, fill, messageOf, notice, table, toolbar } from "../dom.js";
import * as format from "../format.js";
import { update } from "../state.js";
import { isNamedAsRun, readRun, saveRun } from "./history-file.js";
import { MAX_COMPARED } from "./history-store.js";
import { nearnessOf } from "./history-verdict.js";
import { softwareTag } from "./measure-backends.js";
import { byLength, isActive, isDisturbed, isSoftware, isToken, placeOf, subjectOf } from "./measure-runs.js";
import { forPeople } from "./measure-words.js";
import { scalingOf } from "./token-runs.js";

/** @typedef {import("./measure-runs.js").Run} Run */

const HEADINGS = ["Compare", "Device", "Case", "Tokens/s", "Of roofline", "When", "Actions"];
const ABOUT =
  `Tick up to ${MAX_COMPARED} runs to compare them. Everyone on this server sees the same history. ` +
  "For a teammate elsewhere, save a run as a file; a file that you open stays until you reload.";

/**
 * At the shortest and the longest length.
 * @param {Run} run
 */
function speedsOf(run) {
  const results = isToken(run) ? byLength(run) : [];
  const ends = [...new Set([...results.slice(0, 1), ...results.slice(-1)])];
  const speeds = ends.map(({ tokens_per_s = 0, kv_len }) =>
    el("div", {}, format.number(tokens_per_s), el("small", {}, ` at ${format.tokens(kv_len)}`)),
  );
  return speeds.length ? speeds : ["–"];
}

/**
 * @param {Run} run
 * @param {HTMLElement} choice
 * @param {...import("../dom.js").Child} actions
 */
function row(run, choice, ...actions) {
  const device = [placeOf(run), run.hardware?.name].filter(Boolean).join(": ");
  const outcome = [
    run.results.length && (isDisturbed(run) ? "disturbed" : format.percent(nearnessOf(run).share)),
    run.status !== "done" && run.status,
    run.unsaved && "not on disk: save it",
  ];
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, choice),
    el("td", {}, `${device} `, isSoftware(run) && softwareTag()),
    el("td", {}, subjectOf(run), el("small", { className: "below" }, scalingOf(run.results))),
    el("td", {}, ...speedsOf(run)),
    el("td", { className: run.error ? "bad" : "" }, outcome.filter(Boolean).join(", ") || "–"),
    el("td", {}, new Date(run.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
    el("td", {}, ...actions),
  );
}

class HistoryView {
  problems = el("div", { className: "stack", role: "alert" });
  list = el("div", { className: "stack", tabIndex: -1 });
  chooser = el("input", { type: "file", name: "run_files", multiple: true, hidden: true });

  /**
   * @param {HTMLElement} root
   * @param {import("./history-store.js").RunStore} store
   */
  constructor(root, store) {
    this.store = store;
    this.chooser.addEventListener("change", () => {
      this.open([...(this.chooser.files ?? [])]);
      this.chooser.value = "";
    });
    fill(
      root,
      el("h2", {}, "Run history"),
      el("p", { className: "muted" }, ABOUT),
      toolbar(
        el("button", { onclick: () => this.chooser.click() }, "Open a saved run"),
        el("button", { onclick: () => store.list() }, "Refresh"),
        this.chooser,
      ),
      this.problems,
      this.list,
    );
    store.addEventListener("change", () => this.draw());
    this.takeDrops(root);
    this.draw();
  }

  /**
   * A dropped file is read as a model, unless it lands on the history or has the name that saving gave it.
   * @param {HTMLElement} root
   */
  takeDrops(root) {
    const take = (/** @type {DragEvent} */ event) => {
      const files = [...(event.dataTransfer?.files ?? [])];
      if (!files.length || !(event.composedPath().includes(root) || files.every(isNamedAsRun))) return;
      event.preventDefault();
      event.stopPropagation();
      document.body.classList.remove("dragging");
      update({ tab: "measure" });
      this.open(files);
    };
    addEventListener("drop", take, { capture: true });
  }

  /** @param {unknown} error */
  report(error) {
    this.problems.append(notice(forPeople(messageOf(error)), "error"));
  }

  /** @param {File[]} files */
  async open(files) {
    fill(this.problems);
    if (files.length > MAX_COMPARED) return this.report(`Open at most ${MAX_COMPARED} files at once`);
    for (const file of files)
      await readRun(file)
        .then((run) => this.store.open(run))
        .catch((error) => this.report(error));
  }

  /**
   * The comparison above grows or shrinks, and the list should stay under the pointer.
   * @param {number} id
   */
  toggle(id) {
    const { top } = this.list.getBoundingClientRect();
    this.store.toggle(id);
    scrollBy(0, this.list.getBoundingClientRect().top - top);
  }

  /** @param {Run} run */
  remove({ id }) {
    if (!confirm(`Delete run #${id} for everyone on this server?`)) return;
    fill(this.problems);
    this.store.remove(id).catch((error) => this.report(error));
  }

  /** @param {Run} run */
  storedRow(run) {
    const { id } = run;
    const checked = this.store.chosenIds.includes(id);
    const box = el("input", {
      type: "checkbox",
      id: `show-run-${id}`,
      checked,
      disabled: !checked && (this.store.isFull || !(run.results.length || run.error || isActive(run))),
      onchange: () => this.toggle(id),
    });
    const button = (/** @type {string} */ verb, /** @type {() => void} */ onclick) =>
      el(
        "button",
        { className: "quiet", id: `${verb}-run-${id}`, ariaLabel: `${verb} run ${id}`, onclick },
        verb,
      );
    return row(
      run,
      el("label", { className: "check" }, box, `#${id}`),
      run.results.length > 0 && button("Save", () => saveRun(run)),
      isActive(run) && button("Cancel", () => this.store.cancel(id).catch((error) => this.report(error))),
      button("Delete", () => this.remove(run)),
    );
  }

  /** @param {Run} run */
  fileRow(run) {
    const onclick = () => this.store.close(run);
    const close = el("button", { className: "quiet", ariaLabel: `Close ${run.file}`, onclick }, "Close");
    return row(run, el("span", { className: "file" }, run.file), close);
  }

  pager() {
    const { store } = this;
    const page = store.cursors.length + 1;
    if (page === 1 && !store.hasOlder) return null;
    return el(
      "div",
      { className: "pager" },
      el("button", { id: "newer-runs", disabled: page === 1, onclick: () => store.newer() }, "Newer"),
      el("span", { className: "muted" }, `Page ${page}`),
      el("button", { id: "older-runs", disabled: !store.hasOlder, onclick: () => store.older() }, "Older"),
    );
  }

  draw() {
    const { listed, runs, files, listProblem } = this.store;
    const stored = (listed ?? []).flatMap((id) => runs.get(id) ?? []);
    const rows = [...files.map((run) => this.fileRow(run)), ...stored.map((run) => this.storedRow(run))];
    const absence = listed ? "No runs yet. Each measurement is kept here." : "Loading the runs…";
    const focused = this.list.contains(document.activeElement) && document.activeElement;
    fill(
      this.list,
      listProblem && notice(listProblem, "error"),
      rows.length ? table(HEADINGS, rows) : !listProblem && el("p", { className: "empty" }, absence),
      this.pager(),
    );
    if (!focused) return;
    // The rows are new elements, and someone at the keyboard should not lose their place.
    const twin = document.getElementById(focused.id);
    (twin?.matches(":enabled") ? twin : this.list).focus({ preventScroll: true });
  }
}

/**
 * @param {HTMLElement} root
 * @param {import("./history-store.js").RunStore} store
 */
export function mountHistory(root, store) {
  new HistoryView(root, store);
}
