// A text box that filters a list, after the WAI-ARIA combobox pattern.
import { el, field, fill } from "./dom.js";

/** @typedef {import("./controls.js").Choice} Choice */

const STEPS = new Map(Object.entries({ ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8 }));
const MARGIN = 8;

/** @param {string} text */
const squeezed = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/**
 * Every word must occur, in any order and whatever the punctuation: "70b llama" finds "Llama 3.1 70B".
 * @param {Choice[]} choices
 * @param {string} query
 */
function matching(choices, query) {
  // The "Pro" of a MacBook is not its chip's.
  const words = query
    .replace(/(macbook|mac) (pro|air|mini|studio)\b/i, "$1")
    .split(/\s+/)
    .map(squeezed);
  return choices.filter(({ label, value, group = "", keywords = "" }) =>
    words.every((word) => [label, value, group, keywords].some((text) => squeezed(text).includes(word))),
  );
}

export class Combobox {
  /** @type {{choice: Choice, option: HTMLElement}[]} */
  #rows = [];
  #active = 0;
  #isOpen = false;
  #chosen = { value: "", label: "" };

  /**
   * @param {object} options
   * @param {string} options.name
   * @param {string} options.label
   * @param {string} options.placeholder
   * @param {() => Choice[]} options.choices
   * @param {(value: string) => void} options.pick
   */
  constructor({ name, label, placeholder, choices, pick }) {
    this.choices = choices;
    this.pick = pick;
    // As a popover, it is not clipped by the side panel's scrolling.
    this.list = el("div", { id: `${name}-list`, className: "choices", popover: "manual" });
    this.input = el("input", { name, placeholder, autocomplete: "off", spellcheck: false });
    Object.assign(this.list, { role: "listbox", ariaLabel: `${label}: choices` });
    Object.assign(this.input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
    this.input.setAttribute("aria-controls", this.list.id);
    this.element = el("div", { className: "combobox" }, field(label, this.input), this.list);

    this.input.addEventListener("input", () => this.#open(this.input.value));
    this.input.addEventListener("click", () => this.#isOpen || this.#browse());
    this.input.addEventListener("focus", () => this.input.select());
    this.input.addEventListener("blur", () => this.#close());
    this.input.addEventListener("keydown", (event) => this.#press(event));
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    addEventListener("scroll", () => this.#place(), { capture: true, passive: true });
    addEventListener("resize", () => this.#place());
  }

  /**
   * What the box shows while it is closed.
   * @param {string} value
   * @param {string} label
   */
  show(value, label) {
    this.#chosen = { value, label };
    if (!this.#isOpen && this.input.value !== label) this.input.value = label;
  }

  #browse() {
    this.input.select();
    this.#open("");
  }

  /** @param {string} query */
  #open(query) {
    this.#rows = matching(this.choices(), query).map((choice, index) => ({
      choice,
      option: el(
        "div",
        { id: `${this.list.id}-${index}`, role: "option", onclick: () => this.#choose(choice) },
        el("span", {}, choice.label),
        el("small", {}, choice.detail),
      ),
    }));
    const groups = [...new Set(this.#rows.map(({ choice }) => choice.group))].map((name) =>
      el(
        "div",
        { role: "group", ariaLabel: name },
        el("div", { className: "eyebrow", ariaHidden: "true" }, name),
        ...this.#rows.flatMap(({ choice, option }) => (choice.group === name ? option : [])),
      ),
    );
    const none = el("div", { role: "option", ariaDisabled: "true" }, `Nothing matches "${query}"`);
    fill(this.list, ...groups, !groups.length && none);
    if (!this.#isOpen) this.list.showPopover();
    this.#isOpen = true;
    this.input.ariaExpanded = "true";
    this.#place();
    const wanted = squeezed(query || this.#chosen.value);
    this.#activate(
      this.#rows.findIndex(({ choice }) => [choice.value, choice.label].map(squeezed).includes(wanted)),
    );
  }

  #place() {
    if (!this.#isOpen) return;
    const box = this.input.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const below = clientHeight - box.bottom;
    const opensUp = below < 200 && box.top > below;
    Object.assign(this.list.style, {
      top: opensUp ? "auto" : `${box.bottom + 2}px`,
      bottom: opensUp ? `${clientHeight - box.top + 2}px` : "auto",
      left: `${Math.max(MARGIN, Math.min(box.left, clientWidth - this.list.offsetWidth - MARGIN))}px`,
      maxHeight: `${Math.min(440, (opensUp ? box.top : below) - MARGIN)}px`,
    });
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = Math.max(0, Math.min(index, this.#rows.length - 1));
    this.#rows.forEach(({ option }, at) => (option.ariaSelected = String(at === this.#active)));
    const option = this.#rows[this.#active]?.option;
    option?.scrollIntoView({ block: "nearest" });
    if (option) this.input.setAttribute("aria-activedescendant", option.id);
    else this.input.removeAttribute("aria-activedescendant");
  }

  #close() {
    if (this.#isOpen) this.list.hidePopover();
    this.#isOpen = false;
    this.input.ariaExpanded = "false";
    this.input.removeAttribute("aria-activedescendant");
    this.input.value = this.#chosen.label;
    fill(this.list);
  }

  /** @param {Choice} choice */
  #choose({ value }) {
    this.#close();
    this.pick(value);
    this.input.select();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = STEPS.get(event.key);
    const row = this.#rows[this.#active];
    if (event.isComposing) return;
    if (step && this.#isOpen) this.#activate(this.#active + step);
    else if (step) this.#browse();
    else if (event.key === "Enter" && this.#isOpen && row) this.#choose(row.choice);
    else if (event.key === "Escape" && this.#isOpen) {
      this.#close();
      this.input.select();
    } else return;
    event.preventDefault();
  }
}
