#include "train/run.h"

#include <math.h>

#include "model/quantise.h"

const char *const pt_pairs_names[] = {"causal", "half", "full", "none", NULL};
const char *const pt_trained_names[] = {"all", "lora", "frozen", NULL};
const char *const pt_recompute_names[] = {"none", "selective", "half", "full", NULL};
const char *const pt_training_kernels_names[] = {"auto", "fused", "eager", NULL};
const char *const pt_optimiser_names[] = {"adam", "adam_8bit", "muon", NULL};
const char *const pt_offloaded_names[] = {"none", "optimiser", "all", NULL};
const char *const pt_precision_names[] = {"bf16", "f16", "f32", "fp8", "fp4", NULL};

/* Large runs take from 4 to 60 million tokens a step. A few devices take far fewer. */
static const double USUAL_STEP_TOKENS = 1 << 24;
static const double LEAST_SEQUENCES_A_DEVICE = 1.0 / 8, MOST_SEQUENCES_A_DEVICE = 8;

pt_math pt_training_math(const pt_training *run) {
    static const pt_math maths[] = {PT_MATH_F16, PT_MATH_F16, PT_MATH_F32, PT_MATH_FP8, PT_MATH_FP4};
    return maths[run->precision];
}

double pt_training_element(const pt_training *run) {
    return pt_training_math(run) == PT_MATH_F32 ? 4 : 2;
}

int64_t pt_least_devices(const pt_training *run) {
    int64_t devices = pt_replica_devices(run);
    while (devices / run->pipeline_parallel % run->expert_parallel) devices += pt_replica_devices(run);
    return devices;
}

/* A power of two for each device, so that most layouts divide it. It is the same for all counts up to the
 * next power of two, so that those compare fairly. */
int64_t pt_usual_batch(const pt_training *run) {
    double each = exp2(round(log2(USUAL_STEP_TOKENS / run->sequence)) - ceil(log2(run->devices)));
    each = fmin(fmax(each, LEAST_SEQUENCES_A_DEVICE), MOST_SEQUENCES_A_DEVICE);
    while (fmod(each * run->devices, 1) > 0) each *= 2;
    return (int64_t)(each * run->devices);
}

int64_t pt_whole_batch(const pt_training *run, int64_t least) {
    int64_t unit = pt_round_sequences(run) * run->pipeline_parallel;
    return pt_ceil_div(least, unit) * unit;
}

int64_t pt_batch_of(const pt_training *run) {
    return run->global_batch ? run->global_batch : pt_whole_batch(run, pt_usual_batch(run));
}

int64_t pt_micro_batches(const pt_training *run) {
    return pt_ceil_div(pt_batch_of(run), pt_round_sequences(run));
}

double pt_pipeline_ceiling(const pt_training *run) {
    double micro_batches = (double)pt_micro_batches(run);
    return micro_batches / (micro_batches + (run->pipeline_parallel - 1.0) / run->virtual_stages);
}

double pt_adapter_parameters(const pt_training *run, const pt_tensor *tensor) {
    bool adapted = run->trained == PT_TRAIN_LORA && pt_role_is_quantised(tensor->role) &&
                   !pt_role_is_routed(tensor->role);
    return adapted ? run->lora_rank * (tensor->rows + tensor->columns) : 0;
}
