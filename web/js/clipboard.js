// Handing text to the user: a command quoted for a shell, and copying that also works over plain HTTP.
import { el, openDialog } from "./dom.js";

/** @param {string} text */
const quoted = (text) => (/^[\w./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/**
 * The token itself is never written, since commands get pasted into chats.
 * @param {string} route with its query string
 * @param {{method?: string, body?: string, takesFile?: boolean, needsToken?: boolean}} [request]
 */
export function curlCommand(route, { method, body, takesFile, needsToken } = {}) {
  const address = new URL(`api/v1${route}`, document.baseURI).href;
  const data = takesFile ? "--data-binary @FILE" : body !== undefined && `--data-raw ${quoted(body)}`;
  const verb = method && method !== (data ? "POST" : "GET") && `-X ${method}`;
  const call = ["curl", verb, /[[\]{}]/.test(address) && "--globoff", quoted(address)];
  return [call.filter(Boolean).join(" "), needsToken && '-H "Authorization: Bearer $PERTOKEN_TOKEN"', data]
    .filter(Boolean)
    .join(" \\\n  ");
}

/**
 * navigator.clipboard is missing from a page that came over plain HTTP, where the older command still works.
 * @param {HTMLElement} holder of the text, which is left selected
 */
async function copy(holder) {
  const isArea = holder instanceof HTMLTextAreaElement;
  if (isArea) holder.select();
  else getSelection()?.selectAllChildren(holder);
  try {
    await navigator.clipboard.writeText(isArea ? holder.value : (holder.textContent ?? ""));
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

/**
 * @param {HTMLElement} holder of the text
 * @param {string} what it is
 */
export function copyButton(holder, what) {
  const status = el("span", { className: "muted", role: "status" });
  const onclick = async () => {
    status.textContent = (await copy(holder)) ? "Copied " : "Press Ctrl+C or ⌘C ";
  };
  return el("span", {}, status, el("button", { ariaLabel: `Copy ${what}`, onclick }, "Copy"));
}

/**
 * Copies the first text at once, and shows them all in case that fails or another is wanted.
 * @param {string} title
 * @param {{label: string, text: string}[]} texts
 */
export function offerToCopy(title, texts) {
  const status = el("p", { className: "muted", role: "status" });
  const blocks = texts.map(({ label, text }) => {
    const rows = Math.min(8, 2 + Math.floor(text.length / 80));
    const area = el("textarea", { value: text, readOnly: true, rows, ariaLabel: label, spellcheck: false });
    const onclick = async () => {
      status.textContent = (await copy(area))
        ? `Copied: ${label}`
        : "Press Ctrl+C or ⌘C to copy the selection.";
    };
    const button = el("button", { className: "quiet", onclick, ariaLabel: `Copy ${label}` }, "Copy");
    const head = el("div", { className: "card-head" }, el("code", {}, label), button);
    return { button, element: el("div", {}, head, area) };
  });
  const close = el("button", { onclick: () => dialog.close() }, "Close");
  const head = el("div", { className: "card-head" }, el("h2", {}, title), status, close);
  const dialog = openDialog(title, head, ...blocks.map(({ element }) => element));
  blocks[0]?.button.click();
}
