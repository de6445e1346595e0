// The command that starts the engine on a set-up, ready to copy.
import { copyButton } from "../clipboard.js";
import { cardHead, el, fill, openDialog } from "../dom.js";

/** @typedef {import("../replies.js").Launch} Launch */

/**
 * @param {string} title
 * @param {Launch} launch
 * @param {...HTMLElement} controls
 */
function sheet(title, { command, log, notes }, ...controls) {
  // Each word is a box, or a line could break within the dashes of a flag.
  const words = command.split(/( )/).map((word, index) => (index % 2 ? word : el("span", {}, word)));
  const text = el("pre", { className: "command", tabIndex: 0 }, ...words);
  return [
    cardHead(title, el("div", { className: "toolbar" }, copyButton(text, "the command"), ...controls)),
    text,
    notes.length > 0 && el("p", { className: "muted" }, notes.join(" ")),
    log &&
      el("p", { className: "muted" }, "To check the forecast, look in its log for ", el("code", {}, log)),
  ];
}

/**
 * Fills a card, or hides it if there is no command.
 * @param {HTMLElement} card
 * @param {string} title
 * @param {Launch} [launch]
 */
export function showLaunch(card, title, launch) {
  card.hidden = !launch;
  if (launch) fill(card, ...sheet(title, launch));
}

/**
 * For a row of a table: it opens the command in a dialog.
 * @param {string} title
 * @param {Launch} [launch]
 */
export function launchButton(title, launch) {
  if (!launch) return "";
  const onclick = () => {
    const close = el("button", { onclick: () => dialog.close() }, "Close");
    const dialog = openDialog(title, ...sheet(title, launch, close));
  };
  return el("button", { className: "quiet", ariaLabel: `Command: ${title}`, onclick }, "Command");
}
