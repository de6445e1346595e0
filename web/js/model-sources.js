// Getting a model's description from files that the user gives: one, several, or a folder's.
import { checkpointOf, ggufModels, goesWithConfig, specOfFile } from "./checkpoint.js";

/** @param {File[]} files */
const sourceOf = (files) => ({
  names: async () => files.map(({ name }) => name),
  start: async (/** @type {string} */ wanted, /** @type {number} */ bytes) =>
    files.find(({ name }) => name === wanted)?.slice(0, bytes) ?? null,
});

/**
 * Failing the usual names, the one JSON file that is nothing else: a browser saves it as "config (1).json".
 * @param {string[]} names
 */
function findConfig(names) {
  const others = names.filter((name) => name.endsWith(".json") && !goesWithConfig(name));
  return (
    ["config.json", "params.json"].find((name) => names.includes(name)) ?? (others.length === 1 && others[0])
  );
}

/**
 * @param {File[]} files
 * @param {string} [folder] that they came in
 * @returns {Promise<object>} the spec
 */
export async function specOfFiles(files, folder) {
  const source = sourceOf(files);
  const names = await source.names();
  const config = files.length > 1 && findConfig(names);
  const ggufs = ggufModels(names);
  const models = files.length === 1 ? [names] : [...(config ? [[config]] : []), ...ggufs];
  if (!models.length) throw new Error("None of the files is a config.json or a GGUF file");
  if (models.length > 1)
    throw new Error(
      `These are ${models.length} models; drop one of ${models.map(([name]) => name).join(", ")}`,
    );

  const [first] = models[0];
  const spec = config
    ? await (await checkpointOf(source, [config]))?.read()
    : await specOfFile(source, models[0]);
  const name =
    folder && config ? folder : spec.name === spec.family ? `${first} (${spec.family})` : spec.name;
  const checkpoint = ggufs.length ? [folder, first].filter(Boolean).join("/") : config && folder;
  return { ...spec, name, ...(checkpoint && { checkpoint }) };
}
