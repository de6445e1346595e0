// The API reference: the server's own OpenAPI document, drawn by group. The address names the open route.
import { request } from "../api.js";
import { byId, el, fill, messageOf, notice } from "../dom.js";
import { Api } from "./openapi.js";
import { routeCard } from "./route.js";

const search = /** @type {HTMLInputElement} */ (byId("search"));

function openLinked() {
  const linked = document.getElementById(location.hash.slice(1));
  if (!(linked instanceof HTMLDetailsElement)) return;
  linked.open = true;
  linked.scrollIntoView();
}

/** @param {Api} api */
function show(api) {
  const entries = api.routes.map((route) => ({
    group: route.group,
    card: routeCard(api, route),
    link: el(
      "li",
      {},
      el("a", { href: `#${route.id}` }, el("small", {}, route.methods.at(-1)), ` ${route.path}`),
    ),
    words: [
      ...route.methods,
      route.path,
      route.operation.summary,
      ...api.fieldsOf(route).map(({ name }) => name),
    ]
      .join(" ")
      .toLowerCase(),
  }));
  const groups = [...new Set(entries.map(({ group }) => group))].map((name) => {
    const own = entries.filter(({ group }) => group === name);
    return {
      own,
      section: el(
        "section",
        { className: "card" },
        el("h2", {}, name),
        el("div", {}, ...own.map(({ card }) => card)),
      ),
      links: el(
        "div",
        {},
        el("p", { className: "eyebrow" }, name),
        el("ul", {}, ...own.map(({ link }) => link)),
      ),
    };
  });
  const none = el(
    "p",
    { className: "empty", role: "status", hidden: true },
    "No route or field has those words.",
  );
  fill(byId("routes"), ...groups.map(({ section }) => section), none);
  fill(byId("contents"), ...groups.map(({ links }) => links));

  const filter = () => {
    const wanted = search.value.toLowerCase().split(/\s+/);
    for (const { card, link, words } of entries)
      card.hidden = link.hidden = !wanted.every((word) => words.includes(word));
    for (const { own, section, links } of groups)
      section.hidden = links.hidden = own.every(({ card }) => card.hidden);
    none.hidden = entries.some(({ card }) => !card.hidden);
  };
  search.oninput = filter;
  filter();
  openLinked();
}

async function load() {
  try {
    const [described, health] = await Promise.all([request("/openapi.json"), request("/health")]);
    show(new Api(described, health.needs_token));
  } catch (error) {
    const again = el("div", {}, el("button", { onclick: load }, "Try again"));
    fill(
      byId("routes"),
      el("div", { className: "stack", role: "alert" }, notice(messageOf(error), "error"), again),
    );
  }
}

byId("base").textContent = new URL("api/v1", location.href).href;
addEventListener("hashchange", openLinked);
load();
