// The server's sentences name fields and routes, which suits a script. Here they get the page's words.
import { labelOfField } from "./fields.js";
import * as format from "./format.js";

/** @type {Record<string, string>} */
const ROUTES = {
  hardware: "the Device menu",
  hosts: "the Host menu",
  engines: "the Engine menu",
  models: "the Model menu",
  backends: "the Measure tab",
  training: "the Training tab",
};

/** A name of one word reads well as it is, and one within a longer word is the user's. */
const FIELD = /(?<![^\s(])[a-z]+(?:[_.][a-z]+)+(?=[.,;:)]*(?:\s|$))/g;
const ROUTE = /(?<=(\. )?)(?:GET|POST) \/api\/v1\/(\w+)/g;
const EXPONENT = /(?<![\w.])\d(?:\.\d+)?e[+-]\d+/g;
const LIMITS = /a number from (\S+) to ([\d.e+]*\d)/;

/** @param {string} text a number */
function plain(text) {
  const value = Number(text);
  if (value >= 1e15) return format.powerOfTen(value);
  return value >= 1e9
    ? format.parameters(value)
    : value.toLocaleString("en", { maximumSignificantDigits: 6 });
}

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text with nothing of the user's in it */
const reworded = (text) =>
  text
    .replace(ROUTE, (whole, stop, route) => (stop ? capitalised : String)(ROUTES[route] ?? whole))
    .replace(FIELD, (name) => (labelOfField(name) ? `“${labelOfField(name)}”` : name))
    .replace(EXPONENT, plain);

/**
 * What stands between double quotes is the user's, and stays.
 * @param {string} text
 * @param {string} [field] that it is about, if its limits may need a unit
 */
export function inWords(text, field = "") {
  const timed = field.endsWith("_seconds")
    ? text.replace(LIMITS, (_, low, high) => `a time from ${format.range(Number(low), Number(high))}`)
    : text;
  return timed
    .split(/("[^"]*")/)
    .map((part, index) => (index % 2 ? part : reworded(part)))
    .join("");
}
