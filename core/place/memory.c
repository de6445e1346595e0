#include "place/memory.h"

#include <math.h>

pt_capacity pt_sequence_limit(const pt_setup *setup) {
    const pt_allocator *a = pt_allocator_of(pt_main_pool(setup));
    if (setup->max_sequences) return (pt_capacity){setup->max_sequences, "max_sequences"};
    if (a && a->most_slots) return (pt_capacity){a->most_slots, "engine"};
    return (pt_capacity){PT_MAX_SEQUENCES, "none"};
}

static const char *obstacle_to(const pt_placement *p, const pt_workload *workload) {
    if (*p->obstacle) return p->obstacle;
    if (workload->batch <= pt_sequence_limit(&p->setup).most) return NULL;
    return p->setup.max_sequences ? "the batch is more than `max_sequences` lets run at once; raise that"
                                  : "the batch is more than the engine has slots for; lower `batch`";
}

pt_memory pt_memory_at(const pt_placement *p, const pt_workload *workload, pt_place place) {
    pt_allocation taken = pt_allocation_at(p, workload, place);
    if (p->setup.pools[place.pool].hardware.memory_bytes == 0) taken.budget_bytes = NAN;
    double fixed_bytes = taken.weight_bytes + taken.activation_bytes + taken.overhead_bytes;
    pt_memory m = {
        .place = place,
        .taken = taken,
        .total_bytes = fixed_bytes + taken.kv_bytes + taken.state_bytes,
        .kv_capacity_bytes = taken.budget_bytes - fixed_bytes,
        .obstacle = obstacle_to(p, workload),
    };
    m.fits = !m.obstacle && pt_has_room(&m);
    const pt_allocator *a = pt_allocator_of(&p->setup.pools[place.pool]);
    m.is_tight = a && !m.obstacle && fabs(taken.budget_bytes - m.total_bytes) < a->error_gib * PT_GIB;
    return m;
}

static double fullness(const pt_memory *memory) {
    return memory->total_bytes / memory->taken.budget_bytes;
}

pt_memory pt_fullest_device(const pt_placement *p, const pt_workload *workload) {
    pt_memory fullest = pt_memory_at(p, workload, p->sites[0]);
    for (int i = 1; i < p->site_count; i++) {
        if (p->sites[i].pool == PT_HOST_POOL) continue;
        pt_memory memory = pt_memory_at(p, workload, p->sites[i]);
        if (fullness(&memory) > fullness(&fullest)) fullest = memory;
    }
    return fullest;
}

pt_memory pt_memory_of(const pt_placement *p, const pt_workload *workload) {
    pt_memory device = pt_fullest_device(p, workload);
    if (!pt_has_host(&p->setup) || !pt_has_room(&device)) return device;
    pt_memory host = pt_memory_at(p, workload, pt_host_place());
    return !pt_has_room(&host) || (host.is_tight && !device.is_tight) ? host : device;
}

static const char *culprit(const pt_allocation *m) {
    if (m->weight_bytes + m->overhead_bytes > m->budget_bytes) return "weights";
    if (m->kv_bytes >= m->state_bytes && m->kv_bytes >= m->activation_bytes) return "kv";
    return m->state_bytes >= m->activation_bytes ? "state" : "activations";
}

/* Memory never falls as `*size`, a member of `trial`, grows. */
static pt_capacity largest_with_room(pt_sizer sizer, pt_workload *trial, int *size, pt_capacity limit,
                                     double spare_bytes) {
    pt_capacity found = {0, limit.limited_by};
    for (int too_many = limit.most + 1; too_many - found.most > 1;) {
        *size = found.most + (too_many - found.most) / 2;
        pt_memory memory = sizer.memory_of(sizer.context, trial);
        if (memory.total_bytes + spare_bytes <= memory.taken.budget_bytes) {
            found.most = *size;
        } else {
            too_many = *size;
            found.limited_by = culprit(&memory.taken);
        }
    }
    return found;
}

static pt_memory memory_as_placed(void *placement, const pt_workload *workload) {
    return pt_memory_of(placement, workload);
}

pt_sizer pt_as_placed(const pt_placement *p) {
    return (pt_sizer){memory_as_placed, (void *)p};
}

pt_capacity pt_batch_room(const pt_placement *p, const pt_workload *workload, double spare_bytes) {
    pt_workload trial = *workload;
    return largest_with_room(pt_as_placed(p), &trial, &trial.batch, pt_sequence_limit(&p->setup),
                             spare_bytes);
}

pt_capacity pt_max_batch(const pt_placement *p, pt_sizer sizer, const pt_workload *workload) {
    if (*p->obstacle) return (pt_capacity){0, "engine"};
    pt_workload trial = *workload;
    return largest_with_room(sizer, &trial, &trial.batch, pt_sequence_limit(&p->setup), 0);
}

pt_capacity pt_max_context(const pt_placement *p, pt_sizer sizer, const pt_workload *workload) {
    if (obstacle_to(p, workload)) return (pt_capacity){0, "engine"};
    pt_workload trial = *workload;
    return largest_with_room(sizer, &trial, &trial.context, (pt_capacity){PT_MAX_CONTEXT, "none"}, 0);
}

pt_capacity pt_within_model(const pt_model *model, pt_capacity context) {
    int stated = model->trained_context;
    return stated && stated <= context.most ? (pt_capacity){stated, "model"} : context;
}
