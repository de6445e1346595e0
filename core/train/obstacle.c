#include "train/obstacle.h"

static bool check_experts(const pt_trainee *t, const pt_training *run, pt_error *error) {
    int groups = run->expert_parallel, stage_devices = run->devices / run->pipeline_parallel;
    if (groups > 1 && !t->experts)
        return pt_refuse(error, "expert_parallel", "is %d, but the model has no experts; it must be 1",
                         groups);
    int nearest = groups;
    while (t->experts % nearest || stage_devices % nearest) nearest--;
    return nearest == groups ||
           pt_refuse(error, "expert_parallel",
                     "is %d; it must divide both the model's %d experts and a stage's %d devices, as %d does",
                     groups, t->experts, stage_devices, nearest);
}

bool pt_check_training_split(const pt_trainee *t, const pt_training *run, pt_error *error) {
    const pt_model *model = pt_trainee_model(t);
    int64_t replica = pt_replica_devices(run);
    int stages = run->pipeline_parallel, most_chunks = pt_most_chunks(model) / stages;
    if (run->devices % replica)
        return pt_refuse(error, "devices",
                         "is %d; it must be a multiple of `tensor_parallel` x `context_parallel` x "
                         "`pipeline_parallel`, such as %lld",
                         run->devices, (long long)(pt_ceil_div(run->devices, replica) * replica));
    if (stages > model->layer_count)
        return pt_refuse(error, "pipeline_parallel", "is %d; it can be at most the model's %d layers", stages,
                         model->layer_count);
    if (stages > 1 && run->virtual_stages > most_chunks)
        return pt_refuse(error, "virtual_stages",
                         "is %d; the model's %d layers allow %d stages at most %d each", run->virtual_stages,
                         model->layer_count, stages, most_chunks);
    if (run->sequence % run->context_parallel)
        return pt_refuse(error, "context_parallel", "is %d; it must divide the sequence's %d tokens",
                         run->context_parallel, run->sequence);
    return check_experts(t, run, error);
}

static unsigned bit_if(bool holds, pt_training_obstacle obstacle) {
    return holds ? 1U << obstacle : 0;
}

unsigned pt_schedule_obstacles(const pt_cluster *c, const pt_training *run, double busy_share) {
    const pt_framework_traits *traits = pt_traits_of(c);
    bool interleaves = run->virtual_stages > 1 && run->pipeline_parallel > 1;
    return bit_if(pt_training_math(run) > PT_MATH_F16 && !pt_casts(c, run), PT_OBSTACLE_PRECISION) |
           bit_if(run->zero_stage > traits->most_zero_stage, PT_OBSTACLE_ZERO_STAGE) |
           bit_if(interleaves && !traits->interleaves, PT_OBSTACLE_VIRTUAL_STAGES) |
           bit_if(run->global_batch % pt_round_sequences(run), PT_OBSTACLE_BATCH) |
           bit_if(interleaves && pt_micro_batches(run) < run->pipeline_parallel, PT_OBSTACLE_INTERLEAVING) |
           bit_if(busy_share > pt_pipeline_ceiling(run), PT_OBSTACLE_BUBBLE);
}

unsigned pt_memory_obstacles(const pt_cluster *c, const pt_training *run, const pt_training_memory *memory) {
    return bit_if(memory->total_bytes > pt_training_budget(c, run), PT_OBSTACLE_MEMORY) |
           bit_if(memory->host_bytes > c->host.memory_bytes, PT_OBSTACLE_HOST_MEMORY);
}

bool pt_training_is_tight(const pt_cluster *c, const pt_training *run, const pt_training_memory *memory) {
    return memory->total_bytes > (1 - PT_TRAINING_HEADROOM) * pt_training_budget(c, run);
}
