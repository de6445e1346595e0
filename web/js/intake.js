// Files dropped, and files or text pasted, anywhere on the page.

/**
 * @typedef {object} Takers
 * @property {(files: File[]) => void} files
 * @property {(text: string) => void} text
 */

/**
 * A field keeps what is pasted into it, unless that is a whole JSON document, which no one-line field wants.
 * @param {EventTarget | null} target
 * @param {string} text
 */
const belongsTo = (target, text) =>
  target instanceof HTMLTextAreaElement ||
  (target instanceof HTMLInputElement && target.type === "text" && !/^\s*\{/.test(text));

/** @param {Takers} take */
export function acceptAnywhere(take) {
  /**
   * @param {Event} event
   * @param {DataTransfer | null} data
   */
  function receive(event, data) {
    const [files, text] = [[...(data?.files ?? [])], data?.getData("text/plain") ?? ""];
    // A spreadsheet's cell comes as both text and a picture.
    if (text && belongsTo(event.target, text) && (event.type === "paste" || !files.length)) return;
    if (event.defaultPrevented || !(files.length || text.trim())) return;
    event.preventDefault();
    if (files.length) take.files(files);
    else take.text(text);
  }

  const showTarget = (/** @type {boolean} */ isShown) => document.body.classList.toggle("dragging", isShown);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    showTarget(Boolean(event.dataTransfer?.types.includes("Files")));
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget ?? showTarget(false));
  addEventListener("drop", () => showTarget(false), { capture: true });
  document.addEventListener("drop", (event) => receive(event, event.dataTransfer));
  document.addEventListener("paste", (event) => receive(event, event.clipboardData));
}
