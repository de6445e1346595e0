// The shapes of the API's replies, as far as the page uses them.

/**
 * @typedef {object} Work
 * @property {string} name
 * @property {number} flops
 * @property {number} weight_bytes
 * @property {number} kv_bytes
 * @property {number} activation_bytes
 * @property {number} bytes
 * @property {number} intensity
 * @property {number} seconds
 * @property {string} bound
 *
 * @typedef {Work & {group: string, formula: string}} Op
 * @typedef {Work & {ops: Op[], groups: Work[], seconds_low: number, seconds_high: number}} Step
 *
 * @typedef {object} Model
 * @property {string} name
 * @property {number} parameters
 * @property {number} active_parameters
 * @property {number} bits_per_weight
 * @property {string} main_format
 * @property {number} layers
 * @property {number} trained_context
 * @property {number} [heads]
 * @property {number} [kv_heads]
 * @property {number} [window]
 * @property {number} [windowed_layers]
 * @property {Record<string, number>} [blocks]
 *
 * @typedef {object} Memory
 * @property {number} weight_bytes
 * @property {number} kv_bytes
 * @property {number} kv_reserved_bytes
 * @property {number} state_bytes
 * @property {number} activation_bytes
 * @property {number} total_bytes
 * @property {number} budget_bytes
 * @property {boolean} fits
 * @property {number} max_batch
 * @property {number} max_context
 * @property {string} max_batch_limited_by
 * @property {string} max_context_limited_by
 *
 * @typedef {object} Estimate
 * @property {Model} model
 * @property {{batch: number, context: number, devices: number, engine: string, weights: string, kv: string, hardware: string}} scenario
 * @property {Memory} memory
 * @property {Step} decode
 * @property {Step} prefill
 * @property {Step} generation
 * @property {{seconds: number, seconds_low: number, seconds_high: number, first_token_seconds: number, tokens_per_s: number}} request
 * @property {{verdict: string, tokens_per_s: number, crossover_context: number | null, roofline: Roofline}} explanation
 * @property {string[]} warnings
 *
 * @typedef {{bytes_per_s: number, peaks: {math: string, flops_per_s: number, ridge: number}[]}} Roofline
 *
 * @typedef {Record<string, {count: number, median: number, p90: number}>} Errors by figure
 * @typedef {{figure: string, seconds: number, predicted_seconds: number, source: string, scenario: Record<string, any>}} Timing
 *
 * @typedef {{value: number, decode: Record<string, number>, memory: {total_bytes: number, fits: boolean}}} Point
 * @typedef {{id: string, name: string, memory_gib: number, bandwidth_gb_s: number, class?: string, source?: string, notes?: string, stored?: boolean}} Profile
 * @typedef {{models: (Model & {id: string})[], weights: string[], kv: string[], sweep_fields: string[]}} Catalog
 */

export {};
