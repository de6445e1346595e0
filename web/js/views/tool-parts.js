// What the tabs beyond Cost share: the sentence that leads a tab, and quantities as people type them.
import { el, fill } from "../dom.js";
import { typed } from "../typed.js";

/**
 * @typedef {object} Verdict
 * @property {string} lead the answer
 * @property {string[]} [keys] the parts of it to highlight, in their order
 * @property {string} [rest] what qualifies it
 */

/** @param {Verdict} verdict */
function highlighted({ lead, keys = [] }) {
  const parts = keys.flatMap((key) => {
    const at = lead.indexOf(key);
    if (at < 0) return [];
    const before = lead.slice(0, at);
    lead = lead.slice(at + key.length);
    return [before, el("mark", {}, key)];
  });
  return [...parts, lead];
}

/** @param {string} [waiting] shown until the first answer */
export function createVerdict(waiting = "Working it out…") {
  const [lead, rest] = [el("p", { className: "verdict" }, waiting), el("p", { className: "muted" })];
  /** @param {Verdict} verdict */
  function show(verdict) {
    // A screen reader would read out a sentence that was replaced by its equal.
    if (lead.textContent !== verdict.lead) fill(lead, ...highlighted(verdict));
    if (rest.textContent !== verdict.rest) fill(rest, verdict.rest);
  }
  return { element: el("div", { className: "answer", role: "status" }, lead, rest), show };
}

/**
 * @param {string} title
 * @param {{element: HTMLElement}} plot
 */
export const plotCard = (title, plot) => el("div", { className: "card" }, el("h2", {}, title), plot.element);

/**
 * Those that are not empty, as a paragraph.
 * @param {...unknown} parts
 */
export const sentences = (...parts) => parts.filter(Boolean).join(" ");

/**
 * Makes a reader of a number and its unit. It gives null for an empty field, and leaves text that it cannot
 * read for the server to refuse.
 * @param {Record<string, number>} units the worth of each, by its name in lower case
 * @returns {(text: string) => unknown}
 */
const reader = (units) => (text) => {
  if (!text.trim()) return null;
  const [, digits, unit] = /^\s*([\d., ]*\d)\s*([^\d\s]+)\s*$/.exec(text) ?? [];
  if (!digits) return typed(text);
  const [value, worth] = [typed(digits), units[unit.toLowerCase()]];
  return typeof value === "number" && typeof worth === "number"
    ? Number((value * worth).toPrecision(15))
    : text;
};

/** A bare number is seconds. */
export const duration = reader({ ms: 1e-3, s: 1, min: 60 });
/** Rates, budgets and users go by thousands, unlike lengths. */
export const decimal = reader({ k: 1e3, m: 1e6, b: 1e9, t: 1e12 });
export const fraction = reader({ "%": 0.01 });
