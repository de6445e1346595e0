// A shared server's token. It arrives in a link's fragment, which browsers never send, or is typed when asked.
import { el, openDialog } from "./dom.js";

/** Servers under different prefixes of one host have different tokens. */
const KEY = `pertoken.token:${new URL(".", document.baseURI).pathname}`;

const FORM = "[!-~]{1,256}";

/** @type {string | null} Serves alone where the browser refuses storage. */
let held = null;

/** @type {Promise<boolean> | undefined} */
let asking;

export function token() {
  try {
    return localStorage.getItem(KEY) ?? held;
  } catch {
    return held;
  }
}

/**
 * Authorization is left to a proxy's own sign-in.
 * @returns {Record<string, string>}
 */
export function tokenHeaders() {
  const text = token();
  return text ? { "X-Pertoken-Token": text } : {};
}

const forget = el("button", { title: "Remove it from this browser" }, "Forget the token");
forget.onclick = () => {
  // The button is about to go, and the focus should not go with it.
  forget.parentElement?.querySelector("a")?.focus();
  keep(null);
};

function offerToForget() {
  if (!token()) forget.remove();
  else if (!forget.isConnected) document.querySelector(".masthead nav")?.append(forget);
}

/** @param {string | null} text */
function keep(text) {
  held = text;
  try {
    if (text) localStorage.setItem(KEY, text);
    else localStorage.removeItem(KEY);
  } catch {
    // It lasts until the page closes.
  }
  offerToForget();
}

/** It leaves the address at once, so that no link copied from there gives it away. */
function takeFromAddress() {
  const parts = location.hash.slice(1).split("&");
  const given = parts.find((part) => part.startsWith("token="));
  if (!given) return;
  // A token may hold a plus, which is no space here.
  const text = new URLSearchParams(given.replaceAll("+", "%2B")).get("token") ?? "";
  if (new RegExp(`^${FORM}$`).test(text)) keep(text);
  const rest = parts.filter((part) => part !== given).join("&");
  history.replaceState(history.state, "", rest ? `#${rest}` : location.pathname + location.search);
}

/**
 * Requests that are refused together share one question.
 * @returns {Promise<boolean>} whether a token was given
 */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = el("input", {
      type: "password",
      required: true,
      pattern: `\\s*${FORM}\\s*`,
      autocomplete: "off",
    });
    const form = el(
      "form",
      { method: "dialog", onsubmit: () => keep(input.value.trim().replace(/^.*#token=/, "")) },
      el("h2", {}, token() ? "That token is wrong, or has changed" : "This needs the server's token"),
      el(
        "p",
        {},
        "Calculating is open to all. To run kernels or change what is stored, ask whoever runs this server for its token or link.",
      ),
      el("label", { className: "field" }, "Token", input),
      el(
        "p",
        {},
        el("button", { value: "given" }, "Go on"),
        " ",
        el("button", { type: "button", className: "quiet", onclick: () => dialog.close() }, "Cancel"),
      ),
    );
    const dialog = openDialog("The server's token", form);
    dialog.addEventListener("close", () => {
      asking = undefined;
      resolve(dialog.returnValue === "given");
    });
  });
  return asking;
}

takeFromAddress();
offerToForget();
// Another page of this browser took a token, or forgot it.
addEventListener("storage", ({ key }) => {
  if (key !== KEY && key !== null) return;
  held = null;
  offerToForget();
});
addEventListener("hashchange", takeFromAddress);
addEventListener("popstate", takeFromAddress);
