#include "serve/traffic/jobs.h"

#include "base/grow.h"

int pt_add_job(pt_jobs *jobs, const pt_serving_job *job) {
    if (!jobs->spare.count && jobs->made + 1 >= jobs->room) {
        pt_serving_job *grown = pt_grown(jobs->at, &jobs->room, sizeof *grown);
        if (!grown) return 0;
        jobs->at = grown;
    }
    int id = jobs->spare.count ? pt_leave_line(jobs, &jobs->spare, jobs->spare.last) : ++jobs->made;
    jobs->at[id] = *job;
    return id;
}
