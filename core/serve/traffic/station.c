#include "serve/traffic/station.h"

#include "place/defaults.h"

/* An engine with slots is told how many to make, so only its memory limits it. */
int pt_most_sequences(const pt_deployment *d, int users) {
    const pt_setup *setup = &d->placement.setup;
    const pt_pool *pool = pt_main_pool(setup);
    const pt_allocator *a = pt_allocator_of(pool);
    int64_t most = pt_min(pt_sequence_limit(setup).most, PT_MAX_SIMULATED_SEQUENCES);
    return (int)(a && !a->most_slots ? pt_min(most, pt_started_sequences(setup, pool, users)) : most);
}

int pt_crowd_of(const pt_deployment *d, const pt_workload *usual) {
    return (int)pt_max(pt_min(pt_serving_room(d, usual), pt_most_sequences(d, 0)), 1);
}

bool pt_station_init(pt_station *s, const pt_deployment *d, pt_duty duty, pt_lengths lengths, bool is_varied,
                     pt_error *error) {
    const pt_setup *setup = &d->placement.setup;
    if (duty == PT_ONLY_PREFILLS)
        lengths = (pt_lengths){pt_prefill_workload(lengths.mean), pt_prefill_workload(lengths.longest)};
    *s = (pt_station){
        .deployment = d,
        .duty = duty,
        .room = pt_cache_room_of(&d->placement, lengths),
        .crowd = pt_crowd_of(d, &lengths.mean),
        .yield = pt_step_yield(d),
        .usual_steps = (lengths.mean.output_tokens - 1) / pt_step_yield(d),
        .step_tokens = (double)setup->chunk_tokens * pt_attention_ranks(setup) * pt_lanes(d),
    };
    if (s->room.slot_tokens) s->crowd = pt_crowd_of(d, &lengths.longest);
    return pt_step_table_init(&s->steps, d, lengths.mean, is_varied, error);
}

void pt_station_release(pt_station *s) {
    pt_step_table_release(&s->steps);
}
