// The user's own devices: measured by a benchmark, or written by hand.
import { request } from "../api.js";
import { memoryOf } from "../catalog.js";
import { useDevice } from "../device-memory.js";
import { Documents } from "../documents.js";
import { el, fill, toolbar } from "../dom.js";
import * as format from "../format.js";
import { state, typed } from "../state.js";

/**
 * The figures of the chosen device. Where they came from will not hold once they are edited, so it is left behind.
 * @param {(wanted: string) => Promise<string>} freeId
 */
async function copyOfChosen(freeId) {
  const { id, name, ...figures } = state.hardware.startsWith("{")
    ? { id: "device", ...Object(typed(state.hardware)) }
    : await request(`/hardware/${encodeURIComponent(state.hardware)}`);
  return {
    id: await freeId(id.startsWith("my-") ? id : `my-${id}`),
    name: name?.startsWith("My ") ? name : `My ${name ?? id}`,
    ...figures,
    source: `Set by hand, starting from ${name ?? id}`,
    notes: undefined,
    measured: undefined,
  };
}

/** @param {string} id */
async function calibrationsOn(id) {
  /** @type {import("../replies.js").Calibrations} */
  const { calibrations } = await request("/calibrations");
  return calibrations.filter(({ hardware }) => hardware === id).map((one) => String(one.id));
}

/** @param {HTMLElement} root */
export function mountProfiles(root) {
  const documents = new Documents({
    name: "hardware",
    key: "hardware",
    empty: "None yet. Measure a device, or start from the chosen one.",
    headings: ["Name", "Memory", "Bandwidth"],
    cells: (profile) => [
      profile.name ?? "",
      memoryOf(profile),
      `${format.number(profile.bandwidth_gb_s)} GB/s`,
    ],
    use: ({ id }) => useDevice(id, { tab: "cost" }),
    calibrationsOn,
  });
  const copyCurrent = () =>
    documents.attempt(async () => documents.create(await copyOfChosen(documents.freeId)));
  fill(
    root,
    el("h2", {}, "Your devices"),
    el(
      "p",
      { className: "muted" },
      "Measuring saves a profile of each device that it runs on. A name or a figure that you set is kept when it measures again. You can also write your own.",
    ),
    toolbar(el("button", { onclick: copyCurrent }, "New, from the chosen device"), documents.importButton),
    ...documents.elements,
  );
}
