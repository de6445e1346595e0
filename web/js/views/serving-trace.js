// The user's own trace: choosing it, and replaying it with progress and a way to cancel. It stays in this page's
// memory, so a link does not hold it.
import { upload } from "../api.js";
import { el } from "../dom.js";
import * as format from "../format.js";
import { state, update } from "../state.js";

/** No model comes in such a file. */
const TRACE_NAME = /\.(csv|tsv|jsonl)$/i;

export class TracePanel {
  /** @type {File | undefined} */
  file;
  #cancel = new AbortController();
  #chooser = el("input", { type: "file", hidden: true, name: "trace" });
  #choose = el("button", { className: "primary", onclick: () => this.#chooser.click() }, "Choose a trace");
  #name = el("span", { className: "muted" }, "or drop it on the page");
  #bar = el("progress", { hidden: true, ariaLabel: "Replaying the trace" });
  #stop = el("button", { hidden: true, onclick: () => this.#cancel.abort() }, "Cancel");
  #again = el("button", { hidden: true, onclick: () => update({}) }, "Replay");
  element = el(
    "div",
    { className: "trace" },
    this.#chooser,
    this.#choose,
    this.#name,
    this.#bar,
    this.#stop,
    this.#again,
  );

  constructor() {
    this.#chooser.addEventListener("change", () => {
      const [file] = this.#chooser.files ?? [];
      this.#chooser.value = "";
      if (file) this.#take(file);
    });
    // Any other file that is dropped is read as a model.
    const receive = (/** @type {DragEvent} */ event) => {
      const [file, other] = event.dataTransfer?.files ?? [];
      const isAwaited = state.tab === "serving" && state.load === "trace";
      if (!file || other || !(isAwaited || (state.tab === "serving" && TRACE_NAME.test(file.name)))) return;
      event.preventDefault();
      this.#take(file);
    };
    addEventListener("drop", receive, { capture: true });
  }

  /** @param {File} file */
  #take(file) {
    this.file = file;
    this.#name.textContent = `${file.name}, ${format.bytes(file.size)}`;
    Object.assign(this.#choose, { className: "", textContent: "Choose another" });
    update({ load: "trace" });
  }

  /**
   * Cancel and Replay stand in for each other, and hand the focus on.
   * @param {"running" | "cancelled" | "ended"} stage
   */
  #show(stage) {
    const hadFocus = [this.#stop, this.#again].some((button) => button === document.activeElement);
    this.#bar.hidden = this.#stop.hidden = stage !== "running";
    this.#again.hidden = stage !== "cancelled";
    if (hadFocus) ({ running: this.#stop, cancelled: this.#again, ended: this.#choose })[stage].focus();
  }

  /**
   * Resolves to null if the user cancels.
   * @param {File} file
   * @param {Record<string, unknown>} question
   * @param {AbortSignal} signal
   */
  async replay(file, question, signal) {
    const cancelled = (this.#cancel = new AbortController()).signal;
    this.#bar.removeAttribute("value");
    this.#show("running");
    try {
      return await upload("/serving/trace", file, question, {
        signal: AbortSignal.any([signal, cancelled]),
        onProgress: (share) => (this.#bar.value = share),
      });
    } catch (error) {
      if (cancelled.aborted) return null;
      throw error;
    } finally {
      this.#show(cancelled.aborted ? "cancelled" : "ended");
    }
  }
}
