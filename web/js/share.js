// The masthead's "Copy link" and "Copy as curl". A tab's data-routes names the routes that answer it.
import { lastPosted, lastUploaded } from "./api.js";
import { curlCommand, offerToCopy } from "./clipboard.js";
import { byId } from "./dom.js";
import { currentLink } from "./state.js";
import { token } from "./token.js";

/** A tab that has posted nothing has only read its routes. */
function commands() {
  const panel = document.querySelector("[data-tab]:not([hidden])");
  const routes = panel?.getAttribute("data-routes")?.split(" ") ?? [];
  const posted = routes.filter((route) => lastPosted.has(route) || lastUploaded.has(route));
  return (posted.length ? posted : routes).map((route) => ({
    label: `${posted.length ? "POST" : "GET"} ${route}`,
    text: curlCommand(lastUploaded.has(route) ? `${route}?${lastUploaded.get(route)}` : route, {
      takesFile: lastUploaded.has(route),
      body: lastPosted.get(route),
      needsToken: route === "/benchmarks" && Boolean(token()),
    }),
  }));
}

export function mountSharing() {
  byId("copy-link").onclick = () => offerToCopy("Share this view", [{ label: "link", text: currentLink() }]);
  byId("copy-curl").onclick = () => offerToCopy("Ask the same from a script", commands());
}
