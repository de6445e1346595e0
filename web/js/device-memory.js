// WebGPU does not tell how much memory a GPU has, so the user is asked before a verdict rests on it.
import { request, requestTagged } from "./api.js";
import { catalog, loadCatalog } from "./catalog.js";
import { el, field, openDialog } from "./dom.js";
import { update } from "./state.js";

/**
 * @param {string} name
 * @returns {Promise<number>} in GiB, or 0 if the user gave none
 */
function askForMemory(name) {
  const input = el("input", { type: "number", required: true, min: "0.1", step: "any" });
  const form = el(
    "form",
    { method: "dialog", className: "stack" },
    el("h2", {}, `How much memory does ${name} have?`),
    el(
      "p",
      {},
      "WebGPU does not report it, and what fits depends on it. Your answer is kept in its profile.",
    ),
    field("Memory in GiB", input),
    el(
      "p",
      {},
      el("button", { className: "primary", value: "given" }, "Use it"),
      " ",
      el("button", { type: "button", className: "quiet", onclick: () => dialog.close() }, "Cancel"),
    ),
  );
  const dialog = openDialog("The device's memory", form);
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "given" ? input.valueAsNumber : 0)),
  );
}

/**
 * @param {string} id
 * @param {number} memory_gib
 */
async function storeMemory(id, memory_gib) {
  const route = `/hardware/${encodeURIComponent(id)}`;
  const { body: profile, etag } = await requestTagged(route);
  const body = JSON.stringify({ ...profile, memory_gib });
  await request(route, { method: "PUT", headers: { "If-Match": etag }, body });
  await loadCatalog(["/hardware"]);
  document.dispatchEvent(new Event("hardware-changed"));
}

/**
 * Chooses a device, unless its memory is unknown and stays so.
 * @param {string} id
 * @param {import("./state.js").Settings} [changes] to make with it
 */
export async function useDevice(id, changes = {}) {
  const lacking = catalog.hardware.find((profile) => profile.id === id && !profile.memory_gib);
  if (lacking) {
    const gib = await askForMemory(lacking.name ?? id);
    if (!gib) return;
    await storeMemory(id, gib);
  }
  update({ hardware: id, ...changes });
}
