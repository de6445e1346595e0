/* Checks the table of WebGPU cases on a host at the other end of a pipe. The argument describes its adapter,
 * as a browser does. Each plan goes out as a line of JSON, and the bytes of its output come back. With a
 * second argument, the cases are the whole steps. */
#include <stdio.h>

#include "formats/plan.h"
#include "webgpu_cases.h"
#include "webgpu_steps.h"

static bool run_over_pipe(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                          pt_error *error) {
    (void)host;
    pt_out json = {0};
    pt_plan_write(&json, plan);
    bool sent = !json.failed && puts(json.text) >= 0 && fflush(stdout) == 0;
    pt_out_release(&json);
    return (sent && fread(outcome->output, pt_gpu_plan_output_bytes(plan), 1, stdin) == 1) ||
           pt_fail(error, PT_INTERNAL, "the host gave no output");
}

int main(int count, char **arguments) {
    pt_error error = {.text = "usage: webgpu_piped ADAPTER_JSON [steps]"};
    pt_gpu_host host = {.run = run_over_pipe};
    cJSON *adapter = count >= 2 ? cJSON_Parse(arguments[1]) : NULL;
    bool right = adapter && pt_adapter_read(adapter, &host.adapter, &error) &&
                 (count > 2 ? check_webgpu_steps(&host, true, &error) : check_webgpu_cases(&host, 1, &error));
    cJSON_Delete(adapter);
    if (!right) fprintf(stderr, "%s\n", error.text);
    return !right;
}
