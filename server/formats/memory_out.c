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

static void write_device_name(pt_out *out, const char *key, const pt_setup *setup, pt_place place, int rank) {
    char name[sizeof "gpu2147483647"];
    bool is_cpu = setup->pools[place.pool].hardware.is_cpu;
    snprintf(name, sizeof name, "%s%d", is_cpu ? "cpu" : "gpu",
             place.stage * pt_stage_devices(place.degrees) + rank);
    bool is_host = place.pool == PT_HOST_POOL || (is_cpu && pt_setup_devices(setup) == 1);
    pt_out_plain(out, key, is_host ? "host" : name);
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
        write_device_name(out, "name", &p->setup, place, rank);
        pt_out_string(out, "hardware", p->setup.pools[place.pool].hardware.id);
        write_parts(out, &memory.taken, memory.total_bytes);
        pt_out_end(out);
    }
}

void pt_write_places(pt_out *out, const pt_placement *p, const pt_workload *workload,
                     const pt_memory *fullest) {
    write_device_name(out, "fullest", &p->setup, fullest->place, 0);
    pt_out_array(out, "places");
    for (int i = 0; i < p->site_count; i++) write_stage(out, p, workload, p->sites[i]);
    pt_allocation host = {pt_host_weight_bytes(p), .budget_bytes = NAN};
    if (host.weight_bytes > 0 && !pt_has_host(&p->setup)) { /* so its size is not known */
        pt_out_object(out, NULL);
        pt_out_plain(out, "name", "host");
        write_parts(out, &host, host.weight_bytes);
        pt_out_end(out);
    }
    pt_out_end(out);
}
