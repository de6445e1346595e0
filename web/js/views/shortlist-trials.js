// What the parts of the shortlist share: the words for a device and a format, and how one is opened.
import { NO_GPU } from "../catalog.js";
import { splitText } from "../layout.js";
import { heldByHost } from "../machine.js";
import { openResult } from "../opened.js";
import { settingsOf } from "../request-fields.js";

/** @typedef {import("../replies.js").ShortlistFormat} Trial */
/** @typedef {import("../replies.js").ShortlistDevice} Device */
/** @typedef {import("../replies.js").Fewest} Fewest */
/** @typedef {import("../replies.js").Shortlist} Shortlist */

/** @param {Trial} trial */
export const nameOf = ({ weights, main_format }) => (weights === "auto" ? main_format : weights);

/** @param {{hardware: string, hardware_name: string}} device */
export const nameIn = ({ hardware, hardware_name: name }) =>
  hardware === NO_GPU ? `${name} (no GPU)` : name;

/** @param {Device} device */
export const bestOf = ({ formats, best }) => formats.find(({ weights }) => weights === best);

/** @param {Trial} trial */
export const heldIn = ({ offload }) => (offload ? heldByHost(offload) : "");

/**
 * The fewest of a device, unless that is just what its first row shows.
 * @param {Device} device
 * @param {Shortlist["settings"]} settings
 */
export function otherCount({ needed, formats: [first] }, settings) {
  const isFirstRow = first.fits && !heldIn(first) && needed?.devices === settings.devices;
  return isFirstRow ? null : needed;
}

/**
 * Empty for one device.
 * @param {Fewest} fewest
 * @param {Shortlist["settings"]} settings
 */
export const splitOf = ({ changes }, settings) =>
  splitText(/** @type {import("../layout.js").Workers} */ ({ ...settings, ...changes }));

/** @param {object} changes to the request, as the API spells them */
export const openInCost = (changes) => openResult({ ...settingsOf(changes), tab: "cost" });
