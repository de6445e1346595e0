// The devices that a plan tries: a row for each, with its hourly price.
import { fieldOf } from "../api.js";
import { deviceChoices, nameOfDevice } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { el, field, fill, messageOf } from "../dom.js";
import { hourlyPrices, offers, offersText } from "../price.js";
import { FieldError } from "../problems.js";
import { subscribe, update } from "../state.js";

/** @param {string} id of a device */
const boxOf = (id) => `prices.${id}`;

/**
 * @param {(rows: Map<string, string>) => void} change
 * @param {{typing?: boolean}} [options]
 */
function edit(change, options) {
  const rows = offers();
  change(rows);
  update({ prices: offersText(rows) }, options);
}

/**
 * @param {string} id
 * @param {HTMLElement} next takes the focus when the row goes
 */
function offerRow(id, next) {
  const name = nameOfDevice(id);
  const input = el("input", { name: boxOf(id), placeholder: "such as $2.50", autocomplete: "off" });
  input.ariaLabel = `${name}: price an hour`;
  input.oninput = () => edit((rows) => rows.set(id, input.value), { typing: true });
  const onclick = () => {
    edit((rows) => rows.delete(id));
    next.focus();
  };
  const remove = el("button", { className: "quiet", ariaLabel: `Remove ${name}`, onclick }, "✕");
  return el("li", {}, field(name, input), el("span", { className: "muted" }, "an hour"), remove);
}

export function createOffers() {
  const list = el("ul", { className: "offers", ariaLabel: "Devices to try" });
  const picker = new Combobox({
    name: "prices",
    label: "Devices to try, with prices to rank by cost",
    placeholder: "",
    choices: () => deviceChoices().filter(({ value }) => !offers().has(value)),
    pick(id) {
      edit((rows) => rows.set(id, ""));
      // The picker takes the focus back once it has picked.
      queueMicrotask(() => document.getElementsByName(boxOf(id))[0].focus());
    },
  });
  let listed = "";
  subscribe(() => {
    const rows = offers();
    const ids = [...rows.keys()];
    if (listed !== ids.join()) fill(list, ...ids.map((id) => offerRow(id, picker.input)));
    listed = ids.join();
    list.hidden = !ids.length;
    picker.input.placeholder = ids.length ? "Add another" : "All are tried; or search";
    list.querySelectorAll("input").forEach((input, index) => {
      const text = rows.get(ids[index]) ?? "";
      if (input.value !== text) input.value = text;
    });
  });
  return { picker: picker.element, list };
}

/** The fields of the request, and what to warn of. Set-ups can be ranked by cost only when every device has a price. */
export function offered() {
  const rows = [...offers()];
  const amounts = hourlyPrices(Object.fromEntries(rows.map(([id, price]) => [boxOf(id), price])));
  const ids = rows.map(([id]) => id);
  const unpriced = ids.filter((_, index) => amounts[index] === null);
  if (!ids.length) return { fields: {}, warnings: [] };
  if (!unpriced.length)
    return {
      fields: { prices: Object.fromEntries(ids.map((id, index) => [id, amounts[index]])) },
      warnings: [],
    };
  const warning = `Set-ups are ranked by size, not by cost, until there is a price for ${unpriced.map(nameOfDevice).join(", ")}.`;
  return { fields: { hardware: ids }, warnings: unpriced.length < ids.length ? [warning] : [] };
}

/**
 * Points a refusal of a device or a price at its row.
 * @param {unknown} error
 * @returns {never}
 */
export function blameOffer(error) {
  const [name, message] = [fieldOf(error), messageOf(error)];
  if (name.startsWith("prices.")) throw new FieldError(name, message.replace(name, "The price"));
  if (!name.startsWith("hardware")) throw error;
  const id = [...offers().keys()].find((one) => message.includes(`"${one}"`));
  throw new FieldError(id ? boxOf(id) : "prices", message.replace(/^hardware/, "The device"));
}
