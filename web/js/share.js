// The masthead's "Copy link" and "Copy as curl". A tab's data-routes names the routes that answer it.
import { lastPosted, lastUploaded, routesRead } from "./api.js";
import { catalog } from "./catalog.js";
import { curlCommand, offerToCopy, TOKEN_NOTE } from "./clipboard.js";
import { byId } from "./dom.js";
import { currentLink } from "./state.js";

/** To post to these starts work or stores something. */
const GUARDED = ["/benchmarks", "/calibrations"];

/** @param {string} route */
function posting(route) {
  const { query, file } = lastUploaded.get(route) ?? {};
  const needsToken = catalog.needs_token && GUARDED.includes(route);
  return {
    label: `POST ${route}`,
    text: curlCommand(file ? `${route}?${query}` : route, { file, body: lastPosted.get(route), needsToken }),
    note: needsToken ? TOKEN_NOTE : file && `Run it in the folder that holds ${file}.`,
  };
}

/** Only what the page has asked: without its fields, any other route would be refused. */
function commands() {
  const panel = document.querySelector("[data-tab]:not([hidden])");
  const routes = panel?.getAttribute("data-routes")?.split(" ") ?? [];
  const posted = routes.filter((route) => lastPosted.has(route) || lastUploaded.has(route));
  if (posted.length) return posted.map(posting);
  return routes
    .filter((route) => routesRead.has(route))
    .map((route) => ({ label: `GET ${route}`, text: curlCommand(route) }));
}

export function mountSharing() {
  byId("copy-link").onclick = () => offerToCopy("Share this view", [{ label: "link", text: currentLink() }]);
  byId("copy-curl").onclick = () => offerToCopy("Ask the same from a script", commands());
}
