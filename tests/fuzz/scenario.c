/* A question to a route that calculates, as {"/estimate": {...}}; or a benchmark, which is admitted and not
 * run. */
#include "fuzz.h"
#include "jobs/job.h"
#include "jobs/queue.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's name */
__typeof__(pt_queue_submit) __wrap_pt_queue_submit;

bool __wrap_pt_queue_submit(pt_queue *queue, const pt_bench_request *request, pt_stepped_model *stepped,
                            int64_t *id, pt_error *error) {
    static const pt_hardware device = {.bytes_per_s = 1e10, .flops_per_s = {1e11}};
    (void)queue;
    if (!pt_job_admit(request, stepped, error)) return false;
    if (stepped && !pt_stepped_model_deploy(stepped, &device, error))
        fuzz_fail("a model that was admitted has no forecast: %s", error->text);
    pt_stepped_model_free(stepped);
    *id = 1;
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* clang-format off */
    static const char *const paths[] = {
        "/estimate", "/sweep", "/shortlist", "/runnable", "/accuracy/device", "/serving", "/plan",
        "/training", "/training/layouts", "/training/accuracy", "/training/nemo", "/benchmarks", NULL};
    /* clang-format on */
    fuzz_post_members(paths, data, size);
    return 0;
}
