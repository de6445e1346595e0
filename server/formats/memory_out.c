#include "formats/memory_out.h"

#include <math.h>
#include <stdio.h>

/* Beyond this many, a stage's first device stands for the others, which are its equals. */
enum { MAX_LISTED_DEVICES = 128 };

void pt_write_fits(pt_out *out, const pt_memory *memory) {
    if (pt_is_judged(memory) || memory->obstacle)
        pt_out_bool(out, "fits", memory->fits);
    else
        pt_out_json(out, "fits", "null");
}

void pt_write_verdict(pt_out *out, const pt_memory *memory) {
    pt_write_fits(out, memory);
    pt_out_bool(out, "tight", memory->is_tight);
    if (memory->obstacle)
        pt_out_unmarked(out, "obstacle", memory->obstacle);
    else
        pt_out_string(out, "obstacle", NULL);
}

static void write_totals(pt_out *out, const pt_allocation *taken, double total_bytes) {
    pt_out_number(out, "activation_bytes", taken->activation_bytes);
    pt_out_number(out, "overhead_bytes", taken->overhead_bytes);
    pt_out_number(out, "total_bytes", total_bytes);
    pt_out_number(out, "budget_bytes", taken->budget_bytes);
}

void pt_write_memory(pt_out *out, const pt_placement *p, const pt_workload *workload,
                     const pt_memory *memory) {
    pt_need least = pt_need_at(p, workload, memory->place);
    pt_out_number(out, "weight_bytes", least.weight_bytes);
    pt_out_number(out, "kv_bytes", least.kv_bytes);
    pt_out_number(out, "kv_reserved_bytes", least.kv_reserved_bytes);
    pt_out_number(out, "state_bytes", least.state_bytes);
    write_totals(out, &memory->taken, memory->total_bytes);
    pt_out_number(out, "kv_capacity_bytes", memory->kv_capacity_bytes);
    pt_write_verdict(out, memory);
}

static void write_device_name(pt_out *out, const char *key, pt_place place, int rank) {
    char name[sizeof "gpu2147483647"];
    snprintf(name, sizeof name, "gpu%d", place.stage * pt_stage_devices(place.degrees) + rank);
    pt_out_plain(out, key, name);
}

static void write_parts(pt_out *out, const pt_allocation *taken, double total_bytes) {
    pt_out_number(out, "weight_bytes", taken->weight_bytes);
    pt_out_number(out, "kv_bytes", taken->kv_bytes);
    pt_out_number(out, "state_bytes", taken->state_bytes);
    write_totals(out, taken, total_bytes);
}

static void write_stage(pt_out *out, const pt_placement *p, const pt_workload *workload, pt_place place) {
    pt_memory memory = pt_memory_at(p, workload, place);
    int listed = pt_setup_devices(&p->setup) <= MAX_LISTED_DEVICES ? pt_stage_devices(place.degrees) : 1;
    for (int rank = 0; rank < listed; rank++) {
        pt_out_object(out, NULL);
        write_device_name(out, "name", place, rank);
        write_parts(out, &memory.taken, memory.total_bytes);
        pt_out_end(out);
    }
}

void pt_write_places(pt_out *out, const pt_placement *p, const pt_workload *workload,
                     const pt_memory *fullest) {
    write_device_name(out, "fullest", fullest->place, 0);
    pt_out_array(out, "places");
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (part->is_first_there) write_stage(out, p, workload, part->place);
    pt_allocation host = {pt_host_weight_bytes(p),
                          .budget_bytes = NAN}; /* a scenario does not say its size */
    if (host.weight_bytes > 0) {
        pt_out_object(out, NULL);
        pt_out_plain(out, "name", "host");
        write_parts(out, &host, host.weight_bytes);
        pt_out_end(out);
    }
    pt_out_end(out);
}
