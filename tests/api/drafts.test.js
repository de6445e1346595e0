// What a model's files say of drafts: its own MTP layers, and EAGLE heads.
import assert from "node:assert/strict";
import { test } from "node:test";

import { FILES, writeHeader } from "./gguf-files.js";
import { preset, useServer } from "./harness.js";

const server = useServer();
const inspect = (model) => server.ask("/models/inspect", model);
const drafted = (model, draft_model) => ({ model, draft_model, draft_tokens: 3 });
const draftOf = async (model, draft) => (await server.ask("/estimate", drafted(model, draft))).speculation;

/** One layer of Llama 3.1 8B, as each trainer of heads describes it. */
const layer = {
  model_type: "llama",
  hidden_size: 4096,
  intermediate_size: 14336,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  num_hidden_layers: 1,
  vocab_size: 128256,
};
const eagle3 = { ...layer, architectures: ["LlamaForCausalLMEagle3"], draft_vocab_size: 32000 };
const speculator = { speculators_model_type: "eagle3", draft_vocab_size: 32000, target_hidden_size: null };

test("a model's MTP layers are told, last through its spec, and draft unasked", async () => {
  for (const id of ["deepseek-v3", "qwen3.5-27b", "qwen3-next-80b-a3b", "glm-4.7-flash"]) {
    const { model, spec } = await inspect(preset(id));
    assert.deepEqual([model.draft_layers, (await inspect(spec)).model.draft_layers], [1, 1], id);
    assert.equal((await draftOf(spec)).kind, "mtp", id);
    assert.equal((await draftOf({ ...spec, draft_layers: undefined })).kind, "eagle", id);
  }
  const { model, spec } = await inspect(preset("kimi-k2"));
  assert.deepEqual([model.draft_layers, spec.draft_layers], [0, undefined]);
});

test("a GGUF has the MTP layer that it counts, if it holds its tensors", async () => {
  const { metadata, tensors } = FILES["llama-3.1-8b"];
  const counted = { ...metadata, "llama.block_count": 33, "llama.nextn_predict_layers": 1 };
  const joiner = { name: "blk.32.nextn.eh_proj.weight", dims: [8192, 4096], type: "f16" };
  const read = async (held) => (await inspect(writeHeader({ metadata: counted, tensors: held }))).model;
  const [kept, dropped] = [await read([...tensors, joiner]), await read(tensors)];
  assert.deepEqual([kept.draft_layers, dropped.draft_layers], [1, 0]);
  assert.deepEqual({ ...kept, draft_layers: 0 }, dropped);
});

test("an index shows an MTP layer that the config omits", async () => {
  const config = preset("llama-3.1-8b");
  const total_size = (await inspect(config)).model.weight_bytes;
  const layersWith = async (name) => {
    const form = new FormData();
    const index = { metadata: { total_size }, weight_map: { [name]: "model.safetensors" } };
    form.append("file", new Blob([JSON.stringify(config)]), "config.json");
    form.append("file", new Blob([JSON.stringify(index)]), "model.safetensors.index.json");
    return (await inspect(Buffer.from(await new Response(form).arrayBuffer()))).model.draft_layers;
  };
  assert.deepEqual([await layersWith("mtp.fc.weight"), await layersWith("lm_head.weight")], [1, 0]);
});

test("an EAGLE-3 head is the same in each layout, with its small head and no embedding", async () => {
  const [attention, mlp, norms] = [2 * 4096 * (4096 + 1024), 3 * 4096 * 14336, 3 * 4096];
  const parameters = attention + mlp + norms + 3 * 4096 * 4096 + 32000 * 4096;
  for (const head of [
    eagle3,
    { ...eagle3, architectures: ["LlamaForCausalLM"], torch_dtype: "float32" },
    { ...speculator, architectures: ["Eagle3Speculator"], transformer_layer_config: layer },
    (await inspect(eagle3)).spec,
  ]) {
    assert.equal((await inspect(head)).model.is_draft_head, true);
    assert.equal((await draftOf("llama-3.1-8b", head)).weight_bytes, 2 * parameters);
  }
});

test("the first EAGLE borrows the model's head too, even if its config does not name it", async () => {
  const named = await draftOf("llama-3.1-8b", { ...layer, architectures: ["EagleLlamaForCausalLM"] });
  const bare = await server.ask("/estimate", drafted("llama-3.1-8b", layer));
  assert.ok(named.weight_bytes < (await draftOf("llama-3.1-8b", eagle3)).weight_bytes);
  assert.equal(bare.speculation.weight_bytes, named.weight_bytes);
  assert.match(bare.warnings.join(), /taken for an EAGLE head/);
  assert.match(bare.launch.command, /"method":"eagle",/);
});

test("a head may be narrower than the model that it was trained on", async () => {
  assert.ok((await draftOf("llama-3.1-70b", { ...eagle3, target_hidden_size: 8192 })).weight_bytes > 0);
});

test("a head is refused alone, beside another model, and if it is of another kind", async () => {
  const dflash = { ...layer, architectures: ["DFlashDraftModel"] };
  const other = { ...speculator, speculators_model_type: "dflash", transformer_layer_config: layer };
  await server.refuses("/training", { model: eagle3, sequence: 8 }, /is an EAGLE head/);
  for (const [scenario, cause] of [
    [{ model: eagle3 }, /is an EAGLE head, .* give the head as draft_model/],
    [drafted("llama-3.1-70b", eagle3), /hidden size 4096, and this one's is 8192/],
    [drafted("qwen3-8b", eagle3), /vocabulary of 128256 and the model one of 151936/],
    [drafted("llama-3.1-8b", { ...eagle3, draft_vocab_size: 200000 }), /draft_vocab_size/],
    [drafted("llama-3.1-8b", dflash), /"DFlashDraftModel" is a kind of draft that is not supported/],
    [drafted("llama-3.1-8b", other), /"dflash" is a kind of draft/],
  ])
    await server.refuses("/estimate", scenario, cause);
});
