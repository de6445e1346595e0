// Prices as people write them, and amounts in the same currency. Nothing is converted.
import { FieldError } from "./problems.js";
import { state } from "./state.js";
import { numberIn } from "./typed.js";

/** @typedef {{amount: number, currency: string}} Price */

const PER_HOUR = /\s*(?:\/|per |an )\s*(?:(?:gpu|device)[\s/-]*)?h(?:r|our)?\.?$/i;
const PARTS = /^([^\d.,]*)([\d.,][\d.,\s]*)([^\d]*)$/;
const SIGN = /^[A-Z]{0,2}\p{Sc}$|^(?:kr|zł|Kč)$/u;
const CODES = Intl.supportedValuesOf("currency");

/**
 * Reads "2.5", "$2.50/hr", "2,50 €" and "EUR 2.50 an hour".
 * @param {string} text
 * @returns {Price | undefined}
 */
function parsed(text) {
  const [, before = "", digits, after = ""] = PARTS.exec(text.trim().replace(PER_HOUR, "")) ?? [];
  const amount = numberIn(digits?.trim() ?? "");
  const unit = `${before.trim()} ${after.trim()}`.trim();
  if (Number.isNaN(amount)) return undefined;
  if (!unit || SIGN.test(unit)) return { amount, currency: unit };
  return CODES.includes(unit.toUpperCase()) ? { amount, currency: `${unit.toUpperCase()}\u00a0` } : undefined;
}

/**
 * The amounts of some prices that are to be added up or compared; null for an empty one.
 * @param {Record<string, string>} texts by the name of each one's field
 */
export function hourlyPrices(texts) {
  let first = "";
  return Object.entries(texts).map(([name, text]) => {
    if (!text.trim()) return null;
    const price = parsed(text);
    if (!price?.amount)
      throw new FieldError(
        name,
        `"${text}" is not a price for an hour. Type one such as 2.50, 2,50 or $2.50/hr`,
      );
    first ||= price.currency;
    if (price.currency && price.currency !== first)
      throw new FieldError(
        name,
        `"${text}" is not in ${first.trim()}, as another price is. Give all in one currency`,
      );
    return price.amount;
  });
}

/**
 * The Plan's devices, each with its price as typed, from "h100-sxm $2.50; l40s 0,90".
 * @param {string} [text]
 * @returns {Map<string, string>}
 */
export function offers(text = state.prices) {
  const rows = text.split(";").flatMap((row) => {
    const [, id, price] = /^\s*([^\s=:]+)(?:\s*[=:]\s*|\s)?(.*)$/s.exec(row) ?? [];
    return id ? [/** @type {[string, string]} */ ([id, price])] : [];
  });
  return new Map(rows);
}

/** @param {Map<string, string>} rows */
export const offersText = (rows) =>
  [...rows].map(([id, price]) => (price ? `${id} ${price.replaceAll(";", "")}` : id)).join(";");

/** That of the open view's prices, if any names one. */
export function currency() {
  const texts = state.tab === "plan" ? [...offers().values()] : [state.price];
  if (state.tab === "serving" && state.prefill_fleet === "true")
    texts.push(state["prefill_fleet.price_per_hour"]);
  return texts.map((text) => parsed(text)?.currency).find(Boolean) ?? "";
}

/**
 * With its cents, and three significant digits if those are too few.
 * @param {number} amount
 */
export function money(amount) {
  const digits = amount > 0 && amount < 1 ? 2 - Math.floor(Math.log10(amount)) : 2;
  const places = { minimumFractionDigits: 2, maximumFractionDigits: Math.min(digits, 20) };
  return currency() + amount.toLocaleString("en", places);
}

/**
 * Unrounded, for a field.
 * @param {number} amount
 */
export const exactMoney = (amount) =>
  currency() + amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 12 });
