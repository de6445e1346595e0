// What would run where memory is lacking, each one click away.
import { el } from "../dom.js";
import * as format from "../format.js";
import { settingsOf, updateInEffect } from "../state.js";

/**
 * @param {import("../replies.js").Remedy[]} remedies
 * @param {string} engine the one that was asked about; a remedy names its own if that differs
 * @param {import("../state.js").Settings} [base] leads to the scenario that they change, if that is not the panel's
 */
export function remedyList(remedies, engine, base = {}) {
  /** @param {import("../replies.js").Remedy} remedy */
  function item({ summary, changes, tokens_per_s, tight, engine: own }) {
    const onclick = () => {
      updateInEffect({ ...base, ...settingsOf(changes) });
      // The button goes with the list.
      document.getElementById("answer")?.focus({ preventScroll: true });
    };
    const notes = [own !== engine && `with ${own}`, tight && "tight"].filter(Boolean).join(", ");
    return el(
      "li",
      {},
      el(
        "button",
        { onclick },
        el("span", {}, summary, notes && el("small", {}, ` ${notes}`)),
        el("b", {}, format.tokenRate(tokens_per_s)),
      ),
    );
  }
  return el("ul", { className: "remedies", ariaLabel: "What would run" }, ...remedies.map(item));
}
