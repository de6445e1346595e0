#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/axis.h"
#include "api/handlers.h"
#include "formats/csv.h"
#include "formats/memory_out.h"
#include "formats/results.h"

static const char *const formats[] = {"json", "csv", NULL};

typedef struct {
    const cJSON *sweep;
    int format;
} options;

const pt_field pt_sweep_fields[] = {
    {PT_FIELD(options, sweep, JSON), .members = pt_axis_fields, .required = true,
     .doc = "what varies, such as {\"field\": \"context\", \"from\": 1, \"to\": 131072}"},
    {PT_FIELD(options, format, CHOICE), .choices = formats, .doc = "of the reply"},
    {0},
};

/* The totals, and the parts that the plot stacks. */
static void write_lean_point(pt_out *out, const pt_deployment *d, const pt_cost *decode,
                             const pt_memory *memory) {
    pt_out_object(out, "decode");
    pt_out_number(out, "seconds", decode->seconds);
    pt_out_number(out, "weight_seconds", decode->traffic_seconds[PT_TRAFFIC_WEIGHTS]);
    pt_out_number(out, "kv_seconds", decode->traffic_seconds[PT_TRAFFIC_KV]);
    pt_out_number(out, "flops", decode->flops);
    pt_out_number(out, "linear_flops", decode->linear_flops);
    pt_out_number(out, "attention_flops", decode->attention_flops);
    pt_out_number(out, "bytes", pt_cost_bytes(decode));
    pt_out_number(out, "weight_bytes", decode->bytes[PT_TRAFFIC_WEIGHTS]);
    pt_out_number(out, "kv_bytes", decode->bytes[PT_TRAFFIC_KV]);
    pt_write_whereabouts(out, d, decode);
    pt_out_end(out);
    pt_out_object(out, "memory");
    pt_out_number(out, "total_bytes", memory->total_bytes);
    pt_write_fits(out, memory);
    pt_out_end(out);
}

static void write_full_point(pt_out *out, const pt_scenario *s, const pt_memory *memory, bool all_phases) {
    pt_cost costs[PT_PHASE_COUNT];
    for (pt_phase phase = 0; phase < (all_phases ? PT_PHASE_COUNT : PT_PHASE_DECODE + 1); phase++) {
        costs[phase] = pt_phase_cost(&s->deployment, &s->given.workload, phase, NULL);
        pt_out_object(out, pt_phase_names[phase]);
        pt_write_cost(out, &s->deployment, &s->given.workload, phase, &costs[phase]);
        if (phase == PT_PHASE_PREFILL) pt_out_number(out, "tokens", s->given.workload.prompt_tokens);
        pt_out_end(out);
    }
    if (all_phases) {
        pt_out_object(out, "request");
        pt_write_request(out, &s->deployment, &s->given.workload, &costs[PT_PHASE_PREFILL],
                         &costs[PT_PHASE_GENERATION]);
        pt_out_end(out);
    }
    pt_out_object(out, "memory");
    pt_write_memory(out, &s->deployment.placement, &s->given.workload, memory);
    pt_out_end(out);
}

typedef struct {
    int written, misfits, blocked;
    char obstacle[PT_MESSAGE_BYTES]; /* of the first point that is blocked */
    double largest;
    pt_cost without_past; /* the same at every context */
    pt_error refusal;     /* of the first value left out */
} progress;

static void write_point(pt_out *out, const pt_scenario *s, const pt_axis *axis, double value, progress *p) {
    const pt_deployment *d = &s->deployment;
    pt_memory memory = pt_memory_of(&d->placement, &s->given.workload);
    pt_out_object(out, NULL);
    pt_out_number(out, "value", value);
    if (axis->detail != PT_DETAIL_LEAN) {
        write_full_point(out, s, &memory, axis->detail == PT_DETAIL_FULL);
    } else {
        pt_slice slice;
        pt_run run = pt_phase_run(d, &s->given.workload, PT_PHASE_DECODE, &slice);
        if (!p->written || axis->field != PT_AXIS_CONTEXT || d->asked)
            p->without_past = pt_cost_without_past(d, run);
        pt_cost decode = pt_cost_with_past(d, run, p->without_past);
        write_lean_point(out, d, &decode, &memory);
    }
    pt_write_offload(out, d);
    pt_out_end(out);
    p->written++;
    p->misfits += pt_is_judged(&memory) && !pt_has_room(&memory);
    if (!p->obstacle[0] && memory.obstacle) snprintf(p->obstacle, sizeof p->obstacle, "%s", memory.obstacle);
    p->blocked += memory.obstacle != NULL;
    p->largest = fmax(p->largest, value);
}

/* A range may cross values that the model does not allow, such as 3 devices for 32 heads. A list may not. */
static bool write_points(pt_out *out, pt_scenario *s, const pt_axis *axis, pt_error *error) {
    progress p = {0};
    pt_out_object(out, NULL);
    pt_out_string(out, "field", pt_sweep_paths[axis->field]);
    pt_out_array(out, "points");
    for (int i = 0; i < axis->count; i++) {
        if (!pt_turn_is_wanted(&s->turn, error)) return false;
        if (pt_axis_move(axis, axis->values[i], s, error))
            write_point(out, s, axis, axis->values[i], &p);
        else if (axis->listed || error->kind == PT_INTERNAL)
            return false;
        else if (!p.refusal.kind)
            p.refusal = *error;
    }
    pt_out_end(out);
    if (!p.written) {
        *error = p.refusal;
        return false;
    }

    if (!pt_axis_move(axis, p.largest, s, error)) return false;
    pt_scenario_warn_of_unknown_memory(s);
    pt_scenario_warn_of_workload(s, &s->given.workload);
    if (p.refusal.kind)
        pt_warn(&s->warnings, "%d of the %d values were left out; for the first, %s.",
                axis->count - p.written, axis->count, p.refusal.text);
    if (p.misfits) pt_warn(&s->warnings, "%d of the %d points do not fit in memory.", p.misfits, p.written);
    if (p.blocked)
        pt_warn(&s->warnings, "%d of the %d points do not start; for the first, %s.", p.blocked, p.written,
                p.obstacle);
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

static bool turn_into_csv(pt_reply *reply, pt_error *error) {
    cJSON *json = reply->out.failed ? NULL : cJSON_Parse(reply->out.text);
    if (!json) return pt_fail_memory(error);
    pt_out_release(&reply->out);
    pt_write_csv(&reply->out, pt_json_get(json, "points"));
    reply->content_type = "text/csv; charset=utf-8";
    cJSON_Delete(json);
    return true;
}

bool pt_api_sweep(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    options o;
    pt_axis *axis = malloc(sizeof *axis);
    if (!axis) return pt_fail_memory(error);
    pt_scenario *s =
        pt_scenario_parse(request->fields, PT_FOR_ESTIMATE, (pt_binding){pt_sweep_fields, &o}, error);
    if (s) s->turn.client = request->client;
    bool ok = s && pt_scenario_equip(app, s, s->given.hardware, error) && pt_scenario_keep_model(s, error) &&
              pt_scenario_reshape(s, error) && pt_axis_read(o.sweep, axis, error) &&
              pt_turn_take(&s->turn, pt_axis_work(axis, s),
                           "ask for fewer `sweep.points`, less `sweep.detail`", error) &&
              write_points(&reply->out, s, axis, error) && (!o.format || turn_into_csv(reply, error));
    pt_scenario_free(s);
    free(axis);
    return ok;
}
