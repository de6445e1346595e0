// The Measure view's controls.
import { UNFUSSY } from "../api/benchmarks-helpers.js";
import { plotted } from "./harness.js";

export const button = (page, name) => page.locator("#measure").getByRole("button", { name, exact: true });
export const backend = (page, id) => page.locator(`#measure .backend:has([value=${id}])`);
export const newestRuns = async (server, count) =>
  (await server.ask(`/benchmarks?limit=${count}`)).benchmarks.reverse();

export async function choose(page, ...ids) {
  for (const id of ["cpu", "webgpu", "browser"])
    await backend(page, id).getByRole("checkbox").setChecked(ids.includes(id));
}

/** Starts a run through the page's own module, and returns its route. */
export async function startInPage(page, benchmark) {
  const { id } = await page.evaluate(
    async (body) => (await import("./js/gpu/host.js")).startInBrowser(body),
    { ...UNFUSSY, ...benchmark },
  );
  return `/benchmarks/${id}`;
}

/** Has the page's own runs taken as they come, like those that a test starts. */
export const beUnfussy = (page) =>
  page.route("**/api/v1/benchmarks", (route) =>
    route.continue({ postData: JSON.stringify({ ...route.request().postDataJSON(), ...UNFUSSY }) }),
  );

/** A link's keys for a model whose whole token takes microseconds. */
export const TINY_MODEL = "layers=2&hidden=256&heads=8&kv_heads=2&head_dim=32&mlp_width=512&vocab=512";

/** Presses a button that starts runs, and waits until they have ended. */
export async function pressAndWait(page, name, options) {
  await button(page, name).click();
  await page.waitForSelector("#measure button.primary[aria-disabled=false]", options);
}

/** For each run of a whole token on a plot, its points as pairs. */
export const ownPoints = async (page, selector) =>
  (await plotted(page, selector))
    .filter(({ label }) => label.includes("own kernels"))
    .map(({ data }) => data.map(({ x, y }) => [x, y]));
