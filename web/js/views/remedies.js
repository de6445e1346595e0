// What would run where memory is lacking, each one click away.
import { el } from "../dom.js";
import * as format from "../format.js";
import { settingsOf } from "../request-fields.js";
import { updateInEffect } from "../state.js";

/** @param {object} changes */
function applyHere(changes) {
  updateInEffect(settingsOf(changes));
  // The button goes with the list.
  document.getElementById("answer")?.focus({ preventScroll: true });
}

/**
 * @param {import("../replies.js").Remedy[]} remedies
 * @param {string} engine the one that was asked about; a remedy names its own if that differs
 * @param {(changes: object) => void} [choose] by default, the panel takes the changes
 */
export function remedyList(remedies, engine, choose = applyHere) {
  /** @param {import("../replies.js").Remedy} remedy */
  function item({ summary, changes, tokens_per_s, tight, engine: own }) {
    const onclick = () => choose(changes);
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
