/* A planned set-up, as the fields that /serving takes. */
#include <string.h>

#include "api/catalog.h"
#include "api/plan.h"
#include "formats/profile.h"

/* The request's own fields that hold for every set-up, and for those at a rate. */
static const char *const shared_fields[] = {
    "kv", "chunk_tokens", "max_sequences", "memory_fraction", "multimodal", "acceptance_length", NULL};
static const char *const rate_fields[] = {"requests_per_s", "arrivals", "burstiness", "length_spread", NULL};

static void repeat_fields(pt_out *out, const pt_plan *p, const char *const *names) {
    for (; *names; names++) {
        const cJSON *value = pt_json_get(p->fields, *names);
        if (value && !cJSON_IsNull(value)) pt_out_tree(out, *names, value);
    }
}

/* A profile is repeated many times, so without its prose, and without how it was measured. */
static void write_device(pt_out *out, const char *key, const cJSON *device) {
    if (!cJSON_IsObject(device)) {
        pt_out_tree(out, key, device);
        return;
    }
    pt_out_object(out, key);
    for (const pt_field *field = pt_profile_fields; field->name; field++) {
        const cJSON *value = pt_json_get(device, field->name);
        if (!value || strcmp(field->name, "source") == 0 || strcmp(field->name, "notes") == 0) continue;
        if (field->shape == PT_SHAPE_OBJECT && !cJSON_IsNull(value))
            pt_out_json(out, field->name, "{}");
        else
            pt_out_tree(out, field->name, value);
    }
    pt_out_end(out);
}

void pt_plan_write_layout(pt_out *out, pt_worker_layout layout) {
    pt_out_number(out, "tensor_parallel", layout.tensor_parallel);
    pt_out_number(out, "expert_parallel", layout.expert_parallel);
    pt_out_number(out, "pipeline_parallel", layout.pipeline_parallel);
    pt_out_bool(out, "data_parallel_attention", layout.data_parallel_attention);
}

static void write_team(pt_out *out, const pt_plan *p, const pt_team *team) {
    write_device(out, "hardware", p->devices[team->offer - p->offers]);
    pt_plan_write_layout(out, team->layout);
    pt_out_number(out, "replicas", team->replicas);
    if (team->offer->price_per_hour > 0) pt_out_number(out, "price_per_hour", team->offer->price_per_hour);
}

void pt_plan_write_prefill_fields(pt_out *out, const char *key, const pt_plan *p, const pt_team *prefill) {
    pt_out_object(out, key);
    write_team(out, p, prefill);
    pt_out_end(out);
}

void pt_plan_write_scenario(pt_out *out, const pt_plan *p, const pt_candidate *c) {
    const pt_settings *given = &p->scenario->given;
    pt_out_object(out, "scenario");
    write_team(out, p, &c->decode);
    pt_out_string(out, "engine", pt_team_engine(&c->decode)->id);
    pt_out_plain(out, "weights", pt_scheme_names[c->decode.scheme]);
    if (c->has_host || (given->host && strcmp(c->decode.offer->hardware.id, PT_NO_HARDWARE) == 0)) {
        write_device(out, "host", given->host);
        repeat_fields(out, p, (const char *const[]){"host_memory_gib", NULL});
    }
    pt_out_number(out, "draft_tokens", c->decode.layout.draft_tokens);
    if (c->decode.layout.draft_tokens && cJSON_IsString(given->draft_model))
        pt_out_tree(out, "draft_model", given->draft_model);
    if (c->prefill.offer) pt_plan_write_prefill_fields(out, "prefill_fleet", p, &c->prefill);
    repeat_fields(out, p, shared_fields);
    if (c->users)
        pt_out_number(out, "batch", c->users);
    else
        repeat_fields(out, p, rate_fields);
    pt_out_end(out);
}
