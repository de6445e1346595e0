// The part of the state that belongs to the tabs beyond the cost of one scenario.

/** What Serving and Plan share. */
const DEMAND = {
  first_token_target: "2 s",
  per_token_target: "50 ms",
  percentile: "",
  requests_per_s: "10",
  arrivals: "poisson",
  burstiness: "",
  length_spread: "",
};
/** How Serving simulates. */
export const SIMULATION = { simulate: "false", prefix_hit_rate: "", requests: "", seed: "", speedup: "" };
/** `load` is users, rate or trace. `in_flight` counts the users of all replicas; left empty, it means the batch. */
const SERVING = {
  load: "users",
  in_flight: "",
  trace_curve: "true",
  price: "",
  replicas: "1",
  prefill_fleet: "false",
  "prefill_fleet.price_per_hour": "",
  ...SIMULATION,
};
const PLAN = {
  plan_load: "users",
  users: "",
  prices: "",
  max_devices: "",
  list_more: "false",
  frontier: "throughput",
};

/** Where the Training tab starts, in place of the API's defaults. */
export const EXAMPLE_RUN = {
  sequence: "8192",
  global_batch: "512",
  devices: "64",
  zero_stage: "3",
  total_tokens: "1T",
};

/** A run is split and stored otherwise than a served model is, so for these fields it has keys of its own. */
export const TRAINING_KEYS = {
  tensor_parallel: "training_tensor",
  pipeline_parallel: "training_pipeline",
  expert_parallel: "training_experts",
  weights: "training_weights",
  memory_fraction: "training_memory",
  flash_attention: "training_flash",
};

/** `speed` is in the terms of `speed_unit`; left empty, it is forecast. The last three ask for layouts. */
const TRAINING = {
  speed_unit: "mfu",
  speed: "",
  training_tensor: "1",
  training_pipeline: "1",
  training_experts: "1",
  training_weights: "auto",
  training_memory: "",
  training_flash: "true",
  find: "fastest",
  deadline: "30",
  keep: "nothing",
};

const ACCURACY = {
  accuracy_of: "inference",
  figure: "decode",
  colour_by: "engine",
  training_figure: "tokens_per_s",
};

/**
 * `runs` lists the ids of the runs compared, or is "none". Left empty, it means the latest that are alike.
 * The others choose whose time is told by op: left empty, the first run's, at its longest.
 */
const MEASURE = { runs: "", op_run: "", op_length: "" };

export const TOOLS = {
  ...DEMAND,
  ...SERVING,
  ...PLAN,
  ...MEASURE,
  ...TRAINING,
  ...ACCURACY,
};
