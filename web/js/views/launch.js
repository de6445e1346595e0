// The commands that start the engine on a set-up, ready to copy.
import { copyButton } from "../clipboard.js";
import { cardHead, el, fill, openDialog } from "../dom.js";

/** @typedef {import("../replies.js").Launch} Launch */
/** @typedef {{replicas?: number, launch?: Launch, prefill_fleet?: {replicas: number, launch?: Launch}}} Workers */

/** @param {string} command */
function commandBox(command) {
  // Each word is a box, or a line could break within the dashes of a flag.
  const words = command.split(/( )/).map((word, index) => (index % 2 ? word : el("span", {}, word)));
  return el("pre", { className: "command", tabIndex: 0 }, ...words);
}

/** @param {string} text */
const fileBox = (text) => el("pre", { className: "command file", tabIndex: 0 }, text);

/**
 * @param {string} title
 * @param {HTMLElement} box
 */
const part = (title, box) => [
  el("div", { className: "card-head" }, el("h3", {}, title), copyButton(box, title.replace("The", "the"))),
  box,
];

/**
 * @param {string} title
 * @param {Launch} launch
 * @param {string} what its button copies
 */
function sheet(title, { command, other_nodes, config, log, notes }, what) {
  const box = commandBox(command);
  return [
    cardHead(title, el("div", { className: "toolbar" }, copyButton(box, what))),
    box,
    ...(other_nodes ? part("The command for each other node", commandBox(other_nodes)) : []),
    ...(config ? part("The file that it names", fileBox(config)) : []),
    notes.length > 0 && el("p", { className: "muted" }, notes.join(" ")),
    log &&
      el("p", { className: "muted" }, "To check the forecast, look in its log for ", el("code", {}, log)),
  ];
}

/**
 * In the order in which they are started.
 * @param {string} title for a set-up of one worker
 * @param {Workers} workers
 */
function sheets(title, { replicas = 1, launch, prefill_fleet: prefill }) {
  if (!launch) return [];
  /** @type {(count: number, kind: string) => string} */
  const titleFor = (count, kind) =>
    `The command for ${count > 1 ? `each of the ${count} ${kind}s` : `the ${kind}`}`;
  if (!prefill) return sheet(replicas > 1 ? titleFor(replicas, "replica") : title, launch, "the command");
  const { router, router_config } = launch;
  return [
    ...(prefill.launch
      ? sheet(titleFor(prefill.replicas, "prefill worker"), prefill.launch, "the prefill command")
      : []),
    ...sheet(titleFor(replicas, "decode worker"), launch, "the decode command"),
    ...(router ? part("The router that joins them", commandBox(router)) : []),
    ...(router_config ? part("The file that the router names", fileBox(router_config)) : []),
  ];
}

/**
 * Fills a card, or hides it if there is no command.
 * @param {HTMLElement} card
 * @param {string} title
 * @param {Workers} workers
 */
export function showLaunch(card, title, workers) {
  card.hidden = !workers.launch;
  fill(card, ...sheets(title, workers));
}

/**
 * For a row of a table: it opens the commands in a dialog.
 * @param {string} title
 * @param {Workers} workers
 */
export function launchButton(title, workers) {
  if (!workers.launch) return "";
  const onclick = () => {
    const close = el("button", { onclick: () => dialog.close() }, "Close");
    const dialog = openDialog(title, cardHead(title, close), ...sheets("The command", workers));
  };
  return el("button", { className: "quiet", ariaLabel: `Command: ${title}`, onclick }, "Command");
}
