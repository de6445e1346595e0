// The Measure view's controls.
import { UNFUSSY } from "../api/benchmarks-helpers.js";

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
