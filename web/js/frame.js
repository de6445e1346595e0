// What stands around the views: the tabs, the window's title, and the side panel's fold on a narrow screen.
import { nameOfModel } from "./catalog.js";
import { segments } from "./controls.js";
import { byId, el, fill } from "./dom.js";
import { nameOfMachine } from "./machine.js";
import { allowOnly, state, subscribe, update } from "./state.js";

/** Buttons rather than links, because the part after the # holds the state. */
function mountTabs() {
  const panels = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-tab]")]);
  const tabs = panels.map((panel) => {
    const { tab = "", title } = panel.dataset;
    return { tab, panel, button: el("button", { onclick: () => update({ tab }) }, title) };
  });
  const bar = byId("tabs");
  fill(bar, ...tabs.map(({ button }) => button));
  allowOnly(
    "tab",
    tabs.map(({ tab }) => tab),
  );
  subscribe(() => {
    for (const { tab, panel, button } of tabs) {
      const isShown = tab === state.tab;
      if (isShown && panel.hidden) bar.scrollTo({ left: button.offsetLeft - bar.clientWidth / 3 });
      panel.hidden = !isShown;
      button.ariaCurrent = String(isShown);
    }
  });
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

export function mountFrame() {
  mountTabs();
  const fold = byId("fold");
  fold.onclick = () => (fold.ariaExpanded = String(fold.ariaExpanded !== "true"));
  byId("skip").onclick = () => byId("answer").focus();
  subscribe(() => {
    const subject = `${nameOfModel(state.model)} on ${nameOfMachine(state)}`;
    document.title = `${subject} · pertoken`;
    fill(fold, el("span", {}, subject), el("b", {}, "Edit"));
  });
}
