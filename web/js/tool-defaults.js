// The part of the state that belongs to the tabs beyond the cost of one scenario.

const SERVING = { price: "", users: "", first_token_target: "2 s", per_token_target: "50 ms", prices: "" };
/** Where the Training tab starts, in place of the API's defaults. */
export const EXAMPLE_RUN = {
  sequence: "8192",
  global_batch: "512",
  devices: "64",
  zero_stage: "3",
  total_tokens: "1T",
};

/** `runs` lists the ids of the runs compared, or is "none". Left empty, it means the latest that are alike. */
const MEASURE = { runs: "" };

export const TOOLS = {
  ...SERVING,
  ...MEASURE,
  speed_unit: "mfu",
  speed: "40%",
  figure: "decode",
};
