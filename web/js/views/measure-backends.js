// The choice of back ends: each with its device, or with the reason that it has none.
import { post, request } from "../api.js";
import { el, fill, messageOf } from "../dom.js";
import { describeAdapter, findAdapter } from "../gpu/adapter.js";
import { startInBrowser } from "../gpu/host.js";

/**
 * @typedef {{name: string, software: boolean, start: (benchmark: object) => Promise<{id: number}>}} Device
 * @typedef {{id: string, devices: Device[], reason?: string}} Backend
 */

/** @type {Record<string, string>} */
const BACKEND_TITLES = { cpu: "CPU", webgpu: "Native WebGPU", browser: "This browser" };

export const softwareTag = () =>
  el(
    "span",
    { className: "tag", title: "Emulated on the CPU: its times say nothing about a real GPU" },
    "software",
  );

/** @returns {Promise<Backend[]>} */
async function serverBackends() {
  const [cpu, webgpu] = (await request("/backends")).backends;
  /** @param {object} where */
  const starter = (where) => (/** @type {object} */ benchmark) =>
    post("/benchmarks", { ...benchmark, ...where });
  const name = `${cpu.name}, ${cpu.threads} ${cpu.threads === 1 ? "thread" : "threads"}`;
  return [
    { id: "cpu", devices: [{ name, software: false, start: starter({ backend: "cpu" }) }] },
    {
      id: "webgpu",
      reason: webgpu.reason && `On the server, ${webgpu.reason}.`,
      devices: webgpu.adapters.map((/** @type {Device & {adapter: number}} */ found) => ({
        ...found,
        start: starter({ backend: "webgpu", adapter: found.adapter }),
      })),
    },
  ];
}

/** @returns {Promise<Backend>} */
async function browserBackend() {
  try {
    return { id: "browser", devices: [{ ...describeAdapter(await findAdapter()), start: startInBrowser }] };
  } catch (error) {
    return { id: "browser", devices: [], reason: messageOf(error) };
  }
}

/** @param {Backend} backend */
function backendChoice({ id, devices, reason }) {
  const title = BACKEND_TITLES[id];
  // A software adapter takes minutes over a whole token, and tells nothing about a GPU.
  const isReal = !reason && !devices[0].software;
  const box = el("input", { type: "checkbox", value: id, checked: isReal, disabled: Boolean(reason) });
  const select = el(
    "select",
    { ariaLabel: `${title} adapter` },
    ...devices.map(({ name }) => el("option", {}, name)),
  );
  const tag = softwareTag();
  const showTag = () => (tag.hidden = !devices[select.selectedIndex]?.software);
  select.addEventListener("change", showTag);
  showTag();
  const element = el(
    "div",
    { className: "backend" },
    el("label", { className: "check" }, box, el("b", {}, title), tag),
    devices.length > 1 ? select : el("p", { className: "muted" }, reason ?? devices[0].name),
  );
  return { element, chosen: () => (box.checked ? [{ title, ...devices[select.selectedIndex] }] : []) };
}

/**
 * Fills `root`, and returns a function that gives the chosen devices.
 * @param {HTMLElement} root
 */
export async function mountBackends(root) {
  const choices = (await Promise.all([serverBackends(), browserBackend()])).flat().map(backendChoice);
  fill(root, ...choices.map(({ element }) => element));
  return () => choices.flatMap(({ chosen }) => chosen());
}
