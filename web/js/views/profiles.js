// The user's own devices: measured by a benchmark, or written by hand.
import { request } from "../api.js";
import { createDocuments } from "../documents.js";
import { el, fill, toolbar } from "../dom.js";
import * as format from "../format.js";
import { state, update } from "../state.js";

/** @param {HTMLElement} root */
export function mountProfiles(root) {
  const documents = createDocuments({
    name: "hardware",
    event: "hardware-changed",
    empty: "None yet. Measure a device, or start from the chosen one.",
    headings: ["Name", "Memory", "Bandwidth"],
    cells: (profile) => [
      profile.name ?? "",
      `${format.number(profile.memory_gib)} GiB`,
      `${format.number(profile.bandwidth_gb_s)} GB/s`,
    ],
    use: ({ id }) => update({ hardware: id, tab: "cost" }),
  });
  const copyCurrent = () =>
    documents.attempt(async () => {
      const { id, name, ...figures } = await request(`/hardware/${encodeURIComponent(state.hardware)}`);
      documents.edit({ id: `my-${id}`, name: `My ${name ?? id}`, ...figures });
    });
  fill(
    root,
    el("h2", {}, "Your devices"),
    el(
      "p",
      { className: "muted" },
      "Measuring saves a profile of each device that it runs on. You can also write your own.",
    ),
    toolbar(el("button", { onclick: copyCurrent }, "New, from the chosen device"), documents.importButton),
    ...documents.elements,
  );
}
