// The user's own devices and hosts: measured by a benchmark, or written by hand.
import { request } from "../api.js";
import { memoryOf, NO_GPU, profileOf } from "../catalog.js";
import { useDevice } from "../device-memory.js";
import { Documents } from "../documents.js";
import { el, fill, toolbar } from "../dom.js";
import * as format from "../format.js";
import { state, subscribe } from "../state.js";
import { typed } from "../typed.js";
import { useHost, USUAL_HOST } from "./machine-panel.js";

/**
 * The figures of a profile. Where they came from will not hold once they are edited, so it is left behind.
 * @param {string} value its id, or itself as JSON
 * @param {string} unnamed stands for a missing id
 * @param {(wanted: string) => Promise<string>} freeId
 */
async function copyOf(value, unnamed, freeId) {
  const { id, name, ...figures } = { id: unnamed, ...Object(profileOf(value)) };
  return {
    id: await freeId(id.startsWith("my-") ? id : `my-${id}`),
    name: name?.startsWith("My ") ? name : `My ${name ?? id}`,
    ...figures,
    source: `Set by hand, starting from ${name ?? id}`,
    notes: undefined,
    measured: undefined,
    stored: undefined,
  };
}

/** @param {string} id */
async function calibrationsOn(id) {
  /** @type {import("../replies.js").Calibrations} */
  const { calibrations } = await request("/calibrations");
  return calibrations
    .filter(({ hardware, host }) => hardware === id || host === id)
    .map((one) => String(one.id));
}

/** @param {HTMLElement} root */
export function mountProfiles(root) {
  const documents = new Documents({
    name: "hardware",
    key: "hardware",
    empty: "None yet. Measure a device, or start from the chosen device or host.",
    headings: ["Name", "Kind", "Memory", "Bandwidth"],
    cells: (profile) => [
      profile.name ?? "",
      profile.class === "cpu" ? "Host" : "Device",
      memoryOf(profile),
      `${format.number(profile.bandwidth_gb_s)} GB/s`,
    ],
    use: ({ id, class: kind }) => (kind === "cpu" ? useHost : useDevice)(id, { tab: "cost" }),
    calibrationsOn,
    entries: {
      memory_gib: "Memory in GiB",
      bandwidth_gb_s: "Memory bandwidth in GB/s",
      tflops: "Peak TFLOP/s, for each number format",
      link_gb_s: "Link to other devices in GB/s",
      devices_per_node: "Devices on that link",
      node_link_gb_s: "Link between nodes in GB/s",
      tdp_w: "Rated power in watts",
      call_seconds: "Seconds to start a kernel",
      kernel_class: "Whose kernels it behaves like",
    },
  });
  const copyDevice = () =>
    documents.attempt(async () => documents.create(await copyOf(state.hardware, "device", documents.freeId)));
  const copyHost = () =>
    documents.attempt(async () => {
      const copy = await copyOf(state.host || USUAL_HOST, "host", documents.freeId);
      const gib = typed(state.host_memory_gib);
      documents.create({ ...copy, class: "cpu", ...(typeof gib === "number" && { memory_gib: gib }) });
    });
  const newDevice = el("button", { onclick: copyDevice }, "New, from the chosen device");
  subscribe(() => (newDevice.hidden = state.hardware === NO_GPU));
  fill(
    root,
    el("h2", {}, "Your devices and hosts"),
    el(
      "p",
      { className: "muted" },
      "Measuring saves a profile of each device that it runs on. A name or a figure that you set is kept when it measures again. You can also write your own.",
    ),
    el(
      "p",
      { className: "muted" },
      "A host is a CPU with its memory, that memory's bandwidth, its physical cores, and its link to the card. A measured CPU is one.",
    ),
    toolbar(newDevice, el("button", { onclick: copyHost }, "New host"), documents.importButton),
    ...documents.elements,
  );
}
