#include "formats/results.h"

#include "cost/formula.h"

static void write_work(pt_out *out, const pt_cost *cost) {
    double bytes = pt_cost_bytes(cost);
    pt_out_number(out, "flops", cost->flops);
    pt_out_number(out, "weight_bytes", cost->bytes[PT_TRAFFIC_WEIGHTS]);
    pt_out_number(out, "kv_bytes", cost->bytes[PT_TRAFFIC_KV]);
    pt_out_number(out, "activation_bytes", cost->bytes[PT_TRAFFIC_ACTIVATIONS]);
    pt_out_number(out, "bytes", bytes);
    pt_out_number(out, "intensity", bytes > 0 ? cost->flops / bytes : 0);
    pt_out_number(out, "seconds", cost->seconds);
    pt_out_plain(out, "bound", pt_bound_names[pt_cost_bound(cost)]);
}

static void write_band(pt_out *out, const char *low, const char *high, double seconds, double band) {
    pt_out_number(out, low, seconds / band);
    pt_out_number(out, high, seconds * band);
}

void pt_write_cost(pt_out *out, const pt_deployment *d, const pt_workload *workload, pt_phase phase,
                   const pt_cost *cost) {
    write_work(out, cost);
    pt_out_number(out, "linear_flops", cost->linear_flops);
    pt_out_number(out, "attention_flops", cost->attention_flops);
    double ideal = pt_ideal_seconds(d, workload, phase);
    pt_out_number(out, "ideal_seconds", ideal);
    pt_interval band = pt_phase_band(pt_engine_of(d), phase, cost->seconds, ideal);
    pt_out_number(out, "seconds_low", band.low);
    pt_out_number(out, "seconds_high", band.high);
    pt_out_number(out, "weight_seconds", cost->traffic_seconds[PT_TRAFFIC_WEIGHTS]);
    pt_out_number(out, "kv_seconds", cost->traffic_seconds[PT_TRAFFIC_KV]);
    pt_write_whereabouts(out, d, cost);
}

void pt_write_whereabouts(pt_out *out, const pt_deployment *d, const pt_cost *cost) {
    if (!pt_has_host(&d->placement.setup)) return;
    pt_out_number(out, "gpu_seconds", cost->where_seconds[PT_ON_GPU]);
    pt_out_number(out, "link_seconds", cost->where_seconds[PT_ON_LINK]);
    pt_out_number(out, "host_seconds", cost->where_seconds[PT_ON_HOST]);
}

void pt_write_offload(pt_out *out, const pt_deployment *d) {
    const pt_setup *setup = &d->placement.setup;
    const pt_offload *o = &setup->offload;
    if (!pt_has_host(setup) && !o->share_count) return;
    pt_out_object(out, "offload");
    pt_out_number(out, "gpu_layers", o->gpu_layers);
    pt_out_number(out, "all_layers", d->placement.model->layer_count + 1);
    pt_out_number(out, "cpu_moe_layers", o->cpu_moe_layers);
    pt_out_number(out, "chunk_tokens", setup->chunk_tokens);
    if (o->share_count) {
        pt_out_array(out, "tensor_split");
        for (int i = 0; i < o->share_count; i++) pt_out_rounded(out, NULL, o->shares[i], 7);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_ops(pt_out *out, const pt_ops *ops, pt_run run, const pt_cost *rows) {
    bool written[PT_MAX_ROWS] = {0};
    pt_out_array(out, "ops");
    for (const pt_op *op = ops->at; op < ops->at + ops->count; op++) {
        if (written[op->row] || !pt_op_runs(op, pt_step_kinds(run.from))) continue;
        written[op->row] = true;
        char formula[PT_FORMULA_BYTES];
        pt_row_formula(ops, op->row, run, formula);
        pt_out_object(out, NULL);
        pt_out_plain(out, "name", op->name);
        pt_out_plain(out, "group", pt_group_names[op->group]);
        write_work(out, &rows[op->row]);
        pt_out_plain(out, "formula", formula);
        pt_out_end(out);
    }
    pt_out_end(out);
}

void pt_write_breakdown(pt_out *out, const pt_deployment *d, const pt_workload *workload, pt_phase phase,
                        const pt_breakdown *breakdown) {
    const pt_ops *ops = &d->ops;
    pt_slice slice;
    write_ops(out, ops, pt_phase_run(d, workload, phase, &slice), breakdown->rows);

    bool present[PT_GROUP_COUNT] = {0};
    for (int i = 0; i < ops->count; i++) present[ops->at[i].group] = true;
    pt_out_array(out, "groups");
    for (pt_op_group group = 0; group < PT_GROUP_COUNT; group++) {
        if (!present[group]) continue;
        pt_out_object(out, NULL);
        pt_out_plain(out, "name", pt_group_names[group]);
        write_work(out, &breakdown->groups[group]);
        pt_out_end(out);
    }
    pt_out_end(out);
}

void pt_write_request(pt_out *out, const pt_deployment *d, const pt_workload *workload,
                      const pt_cost *prefill, const pt_cost *generation) {
    const pt_engine *engine = pt_engine_of(d);
    pt_interval band = pt_phase_band(engine, PT_PHASE_PREFILL, prefill->seconds,
                                     pt_ideal_seconds(d, workload, PT_PHASE_PREFILL));
    double first = pt_first_token_seconds(engine, workload, prefill->seconds);
    double first_low = pt_first_token_seconds(engine, workload, band.low),
           first_high = pt_first_token_seconds(engine, workload, band.high);
    double rest = generation->seconds, factor = engine->bands[PT_FIGURE_REQUEST];
    pt_out_number(out, "seconds", first + rest);
    pt_out_number(out, "seconds_low", first_low + rest / factor);
    pt_out_number(out, "seconds_high", first_high + rest * factor);
    pt_out_number(out, "first_token_seconds", first);
    pt_out_number(out, "first_token_seconds_low", first_low);
    pt_out_number(out, "first_token_seconds_high", first_high);
    pt_out_number(out, "tokens_per_s", (double)workload->batch * workload->output_tokens / (first + rest));
}

void pt_write_prices(pt_out *out, const pt_fleet *fleet, const pt_workload *workload,
                     const pt_serving *serving) {
    pt_token_prices prices = pt_prices_per_million(fleet, workload, serving);
    if (prices.all_on_output == 0) return;
    pt_out_number(out, "price_per_million_tokens", prices.all_on_output);
    pt_out_number(out, "input_price_per_million", prices.input);
    pt_out_number(out, "output_price_per_million", prices.output);
}

void pt_write_serving_share(pt_out *out, const pt_fleet *fleet, const pt_serving *serving, int users,
                            double requests_per_s, int workers) {
    const double *bands = pt_engine_of(fleet->decode.deployment)->bands;
    pt_out_number(out, "batch", (double)pt_ceil_div(users, workers));
    pt_out_number(out, "running", (double)pt_ceil_div(serving->running, workers));
    pt_out_number(out, "first_token_seconds", serving->first_token_seconds);
    write_band(out, "first_token_seconds_low", "first_token_seconds_high", serving->first_token_seconds,
               bands[PT_FIGURE_FIRST_TOKEN]);
    pt_out_number(out, "per_token_seconds", serving->per_token_seconds);
    write_band(out, "per_token_seconds_low", "per_token_seconds_high", serving->per_token_seconds,
               bands[PT_FIGURE_PER_TOKEN]);
    pt_out_number(out, "request_seconds", serving->request_seconds);
    pt_out_number(out, "waiting_seconds", serving->waiting_seconds);
    pt_out_number(out, "prefill_share", serving->prefill_share);
    pt_out_number(out, "tokens_per_s", serving->tokens_per_s / workers);
    pt_out_number(out, "tokens_per_s_per_device", serving->tokens_per_s / pt_fleet_devices(fleet));
    pt_out_number(out, "tokens_per_s_per_user", 1 / serving->per_token_seconds);
    pt_out_number(out, "requests_per_s", requests_per_s / workers);
    if (pt_is_split(fleet)) {
        pt_out_number(out, "transfer_seconds", serving->transfer_seconds);
        pt_out_number(out, "prefill_utilisation", serving->prefill_utilisation);
    }
}

void pt_write_serving(pt_out *out, const pt_fleet *fleet, const pt_workload *workload,
                      const pt_serving *serving) {
    pt_write_serving_share(out, fleet, serving, workload->batch,
                           serving->tokens_per_s / workload->output_tokens, 1);
    pt_write_prices(out, fleet, workload, serving);
}
