#include "jobs/worker.h"
#include "cli/command.h"

static bool work(pt_call *call, pt_error *error) {
    (void)call;
    return pt_worker_serve(error);
}

const pt_command pt_worker_command = {"worker",
                                      .about = "Runs kernels for another pertoken process, which starts it.",
                                      .usage = "", .run = work};
