// The part of the state that belongs to the tabs beyond the cost of one scenario.

const SERVING = { price: "", users: "", first_token_target: "2 s", per_token_target: "50 ms", prices: "" };
/** Sent to /training under these names. */
export const TRAINING = {
  sequence: "8192",
  global_batch: "512",
  devices: "64",
  precision: "bf16",
  attention: "causal",
  trained: "all",
  lora_rank: "",
  recompute: "none",
  zero_stage: "3",
  micro_batch: "",
  document_tokens: "",
  mtp_layers: "",
  sequence_parallel: "true",
  total_tokens: "1T",
};

/** `runs` lists the ids of the runs compared, or is "none". Left empty, it means the latest that are alike. */
const MEASURE = { runs: "" };

export const TOOLS = {
  ...SERVING,
  ...TRAINING,
  ...MEASURE,
  speed_unit: "mfu",
  speed: "40%",
  figure: "decode",
};
