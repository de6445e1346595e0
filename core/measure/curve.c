#include "measure/curve.h"

#include <assert.h>
#include <math.h>

enum { PREFILL_QUERIES = 32, HEAD_DIM = 128 };

/* Softmax and the sums across lanes cost a score about what this many more columns of K would. */
enum { SCORE_COLUMNS = 24 };

const char *const pt_curve_names[] = {"flash_decode", "flash_prefill", "unfused_decode", "unfused_prefill",
                                      NULL};

int pt_curve_kind(const pt_bench_case *bench) {
    return 2 * (bench->kernel == PT_KERNEL_UNFUSED) + (bench->shape.q_len >= PREFILL_QUERIES);
}

static double intensity_of(const pt_bench_case *bench) {
    double columns = bench->shape.head_dim + bench->shape.v_dim;
    return pt_bench_flops(bench) * (columns + SCORE_COLUMNS) / columns / pt_bench_bytes(bench);
}

bool pt_curve_wants(const pt_curve *curve, int kind, double flops_per_s, pt_bench_case *yardstick) {
    static const int groups[PT_MAX_YARDSTICKS] = {1, 3, 6, 16};
    bool prefill = kind % 2;
    if (curve->count >= (prefill ? 2 : PT_MAX_YARDSTICKS)) return false;

    /* From 1,152 keys on a software adapter, through 6,144 on a few cores, to 24,576 on a GPU. */
    int scale = flops_per_s < 1e11 ? 1 : flops_per_s < 3e12 ? 32 : 128;
    int group = prefill ? 2 : groups[curve->count];
    int keys = prefill ? (int)(48 * sqrt(scale)) << 2 * curve->count : 192 * (scale > 6 ? scale : 6);
    *yardstick = (pt_bench_case){
        .shape = {1, 6 * group, 6, prefill ? keys : 1, keys, HEAD_DIM, HEAD_DIM, PT_STORAGE_F16,
                  .causal = true},
        .kernel = kind / 2 ? PT_KERNEL_UNFUSED : PT_KERNEL_FLASH,
    };
    return true;
}

void pt_curve_add(pt_curve *curve, const pt_bench_case *yardstick, double seconds) {
    assert(curve->count < PT_MAX_YARDSTICKS);
    curve->points[curve->count].intensity = intensity_of(yardstick);
    curve->points[curve->count++].bytes_per_s = pt_bench_bytes(yardstick) / seconds;
}

bool pt_curves_pass(const pt_curve curves[PT_CURVE_KINDS], double bytes_per_s) {
    for (int i = 0; i < curves->count; i++)
        if (curves->points[i].bytes_per_s > 1.25 * bytes_per_s) return true;
    return false;
}

/* A byte's time is level below the first point, straight between points, and in step with FLOPs beyond the
 * last. */
double pt_curve_seconds(const pt_curve *curve, const pt_bench_case *bench) {
    assert(curve->count > 0);
    double intensity = intensity_of(bench), bytes = pt_bench_bytes(bench);
    int above = 0;
    while (above < curve->count && curve->points[above].intensity < intensity) above++;
    if (above == 0) return bytes / curve->points[0].bytes_per_s;

    double low = curve->points[above - 1].intensity,
           low_seconds = bytes / curve->points[above - 1].bytes_per_s;
    if (above == curve->count) return low_seconds * intensity / low;
    double share = (intensity - low) / (curve->points[above].intensity - low);
    return (1 - share) * low_seconds + share * bytes / curve->points[above].bytes_per_s;
}
