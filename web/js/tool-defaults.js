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

/**
 * `speed` is in the terms of `speed_unit`; left empty, it is forecast. `training_experts` is the run's own expert
 * parallel, which may be wider than inference allows. The others ask for layouts.
 */
const TRAINING = {
  speed_unit: "mfu",
  speed: "",
  training_experts: "",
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
