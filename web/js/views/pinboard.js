// The side panel's list of pinned scenarios.
import { el, fill, refill } from "../dom.js";
import { MAX_PINS } from "../link.js";
import { editPin } from "../opened.js";
import { compared, currentPin, freePin, togglePin } from "../pins.js";
import { swatch } from "../plot/marks.js";
import { pins, setPin, state, subscribe, update } from "../state.js";

export function pinButton() {
  const pin = el("button", { onclick: togglePin });
  subscribe(() => {
    const isFull = !currentPin() && !freePin();
    pin.textContent = isFull ? `All ${MAX_PINS} pins used` : currentPin() ? "Unpin" : "Pin to compare";
    pin.disabled = isFull;
    pin.className = currentPin() ? "" : "primary";
  });
  return pin;
}

/** @param {HTMLElement} root */
export function mountPinboard(root) {
  const pin = pinButton();
  const compare = el("button", { onclick: () => update({ tab: "compare" }) }, "Plot them");
  const list = el("ul", { className: "pins" });
  fill(root, el("div", { className: "pin-actions" }, pin, compare), list);

  /** @param {import("../pins.js").Entry} entry */
  function row({ number, label }) {
    const open = el(
      "button",
      {
        id: `open-pin-${number}`,
        className: "quiet",
        title: "Edit this pin",
        onclick: () => editPin(number),
      },
      swatch({ color: number }),
      el("span", {}, label),
    );
    const onclick = () => {
      setPin(number, null);
      pin.focus();
    };
    const remove = el("button", { className: "quiet", ariaLabel: `Unpin ${label}`, onclick }, "✕");
    return el("li", { ariaCurrent: String(number === currentPin()) }, open, remove);
  }

  subscribe(() => {
    root.hidden = !["cost", "compare"].includes(state.tab);
    compare.hidden = !pins.size || state.tab === "compare";
    list.hidden = !pins.size;
    refill(
      list,
      ...compared()
        .filter(({ number }) => number)
        .map(row),
    );
  });
}
