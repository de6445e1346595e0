// What stands around the views: the tabs, the window's title, and the side panel's fold on a narrow screen.
import { segments } from "./controls.js";
import { byId, el, fill } from "./dom.js";
import { allowOnly, state, subscribe, update } from "./state.js";
import { subjectInView } from "./subject.js";

/** What people come to ask, each with its words for a narrow screen and the tabs that answer it. */
const QUESTIONS = [
  { words: "Will it run, and how fast?", short: "Will it run?", tabs: ["cost", "devices", "compare"] },
  {
    words: "What do I need to serve or train it?",
    short: "What do I need?",
    tabs: ["serving", "plan", "training"],
  },
  { words: "What does my machine really do?", short: "My machine", tabs: ["measure", "own", "accuracy"] },
];

/**
 * Buttons rather than links, because the part after the # holds the state.
 * @param {string} tab
 */
function tabButton(tab) {
  const panel = /** @type {HTMLElement} */ (document.querySelector(`[data-tab=${tab}]`));
  const button = el("button", { onclick: () => update({ tab }) }, panel.dataset.title);
  subscribe(() => {
    panel.hidden = tab !== state.tab;
    button.ariaCurrent = String(!panel.hidden);
  });
  return button;
}

/** @param {typeof QUESTIONS[number]} question */
function questionGroup({ words, short, tabs }) {
  // A narrow screen shows the tabs of one question, and these buttons lead to the others.
  const opener = el("button", { className: "short", onclick: () => update({ tab: tabs[0] }) }, short);
  subscribe(() => (opener.ariaCurrent = String(tabs.includes(state.tab))));
  return el(
    "div",
    { role: "group", ariaLabel: words },
    el("span", { ariaHidden: "true" }, words),
    opener,
    el("div", {}, ...tabs.map(tabButton)),
  );
}

function mountTabs() {
  allowOnly(
    "tab",
    QUESTIONS.flatMap(({ tabs }) => tabs),
  );
  fill(byId("tabs"), ...QUESTIONS.map(questionGroup));
}

/**
 * For a tab with a panel for each of a few questions, of which one shows.
 * @param {HTMLElement} tab
 * @param {import("./state.js").Key} key
 * @param {Record<string, string>} questions labels by each panel's data-question
 */
export function mountQuestions(tab, key, questions) {
  tab.prepend(el("div", {}, segments(key, "Question", questions)));
  const panels = /** @type {HTMLElement[]} */ ([...tab.querySelectorAll("[data-question]")]);
  subscribe(() => {
    for (const panel of panels) {
      panel.hidden = panel.dataset.question !== state[key];
      if (!panel.hidden) tab.dataset.routes = panel.dataset.route;
    }
  });
}

/** A button that leads to another view, or undoes its own reason, would take the keyboard's place with it. */
function keepFocus() {
  subscribe(() => {
    const focused = document.activeElement;
    queueMicrotask(() => {
      const isLeft = [focused, document.body].includes(document.activeElement);
      if (isLeft && focused?.getClientRects().length === 0) byId("answer").focus({ preventScroll: true });
    });
  });
}

export function mountFrame() {
  keepFocus();
  mountTabs();
  const fold = byId("fold");
  fold.onclick = () => (fold.ariaExpanded = String(fold.ariaExpanded !== "true"));
  byId("skip").onclick = () => byId("answer").focus();
  subscribe(() => {
    const { caption } = subjectInView();
    document.title = `${caption} · pertoken`;
    fill(fold, el("span", {}, caption), el("b", {}, "Edit"));
  });
}
