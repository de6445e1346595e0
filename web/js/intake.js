// Files or a folder dropped, and files or text pasted, anywhere on the page.

const MAX_FILES = 1024;

/**
 * @typedef {object} Takers
 * @property {(files: File[] | Promise<File[]>, folder?: string) => void} files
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

/**
 * Its own files, not those of the folders in it. A reader gives them a hundred at a time.
 * @param {FileSystemDirectoryEntry} folder
 */
async function filesIn(folder) {
  const reader = folder.createReader();
  /** @type {FileSystemEntry[]} */
  const entries = [];
  for (let count = -1; count < entries.length && entries.length < MAX_FILES;) {
    count = entries.length;
    entries.push(...(await new Promise((resolve, reject) => reader.readEntries(resolve, reject))));
  }
  if (entries.length >= MAX_FILES)
    throw new Error(`${folder.name} has more than the limit of ${MAX_FILES} files`);
  const files = /** @type {FileSystemFileEntry[]} */ (entries.filter(({ isFile }) => isFile));
  return Promise.all(files.map((entry) => new Promise((resolve, reject) => entry.file(resolve, reject))));
}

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
    const entry =
      files.length === 1
        ? [...(data?.items ?? [])].find(({ kind }) => kind === "file")?.webkitGetAsEntry()
        : null;
    if (entry?.isDirectory) take.files(filesIn(/** @type {FileSystemDirectoryEntry} */ (entry)), entry.name);
    else if (files.length) take.files(files);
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
