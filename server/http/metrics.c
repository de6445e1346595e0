#include "http/metrics.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const double bucket_seconds[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10};

enum { BUCKETS = PT_COUNT(bucket_seconds) + 1, STATUS_CLASSES = 6 };

typedef struct {
    atomic_ullong by_class[STATUS_CLASSES], by_bucket[BUCKETS], nanoseconds;
} tally;

/* Labels come from the table of routes, never from a request, so the number of series has a bound. */
struct pt_metrics {
    time_t started;
    size_t route_count;
    tally tallies[]; /* one for each route, then one for everything else */
};

pt_metrics *pt_metrics_new(void) {
    size_t count = 0;
    while (pt_routes[count].path) count++;
    pt_metrics *metrics = calloc(1, sizeof *metrics + (count + 1) * sizeof(tally));
    if (metrics) *metrics = (pt_metrics){.started = time(NULL), .route_count = count};
    return metrics;
}

void pt_metrics_count(pt_metrics *metrics, const pt_route *route, int status, double seconds) {
    tally *counts = &metrics->tallies[route ? (size_t)(route - pt_routes) : metrics->route_count];
    size_t bucket = 0;
    while (bucket < BUCKETS - 1 && seconds > bucket_seconds[bucket]) bucket++;
    counts->by_class[status / 100]++;
    counts->by_bucket[bucket]++;
    counts->nanoseconds += (unsigned long long)(seconds * 1e9);
}

static void describe(pt_out *out, const char *name, const char *type, const char *help) {
    pt_out_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_value(pt_out *out, const char *name, const char *type, double value, const char *help) {
    describe(out, name, type, help);
    pt_out_format(out, "%s %.15g\n", name, value);
}

static const char *operation_at(size_t index) {
    return pt_routes[index].path ? pt_routes[index].name : "other";
}

#define REQUESTS "pertoken_http_requests_total"
#define DURATION "pertoken_http_request_duration_seconds"

static void write_requests(pt_metrics *metrics, pt_out *out) {
    describe(out, REQUESTS, "counter", "Requests answered.");
    for (size_t i = 0; i <= metrics->route_count; i++)
        for (int status_class = 0; status_class < STATUS_CLASSES; status_class++) {
            unsigned long long count = metrics->tallies[i].by_class[status_class];
            if (count)
                pt_out_format(out, REQUESTS "{operation=\"%s\",status=\"%dxx\"} %llu\n", operation_at(i),
                              status_class, count);
        }
}

static void write_durations(tally *counts, const char *operation, pt_out *out) {
    unsigned long long within[BUCKETS], count = 0;
    for (size_t i = 0; i < BUCKETS; i++) within[i] = count += counts->by_bucket[i];
    if (!count) return;
    for (size_t i = 0; i < BUCKETS - 1; i++)
        pt_out_format(out, DURATION "_bucket{operation=\"%s\",le=\"%g\"} %llu\n", operation,
                      bucket_seconds[i], within[i]);
    pt_out_format(out, DURATION "_bucket{operation=\"%s\",le=\"+Inf\"} %llu\n", operation, count);
    pt_out_format(out, DURATION "_sum{operation=\"%s\"} %.9f\n", operation,
                  (double)counts->nanoseconds / 1e9);
    pt_out_format(out, DURATION "_count{operation=\"%s\"} %llu\n", operation, count);
}

/* 0 where there is no /proc. */
static double resident_bytes(void) {
    char line[128], *second = line;
    FILE *file = fopen("/proc/self/statm", "re");
    bool has_line = file && fgets(line, sizeof line, file);
    if (file) fclose(file);
    if (!has_line || strtod(line, &second) == 0) return 0;
    return strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE);
}

void pt_metrics_write(pt_metrics *metrics, const pt_app *app, int connections, pt_out *out) {
    describe(out, "pertoken_build_info", "gauge", "The version that is running.");
    pt_out_text(out, "pertoken_build_info{version=\"" PT_VERSION "\"} 1\n");
    write_requests(metrics, out);
    describe(out, DURATION, "histogram", "Time from a request's headers to its reply being ready.");
    for (size_t i = 0; i <= metrics->route_count; i++)
        write_durations(&metrics->tallies[i], operation_at(i), out);
    write_value(out, "pertoken_http_connections", "gauge", connections, "Connections being served.");
    pt_app_backlog backlog = pt_app_backlog_of(app);
    write_value(out, "pertoken_benchmarks_queued", "gauge", backlog.queued_runs,
                "Benchmarks waiting or running.");
    write_value(out, "pertoken_benchmarks_unsaved", "gauge", backlog.unsaved_runs,
                "Runs whose latest state the disk has not taken.");
    write_value(out, "process_start_time_seconds", "gauge", (double)metrics->started,
                "When the server started, since the Unix epoch.");
    write_value(out, "process_cpu_seconds_total", "counter", (double)clock() / CLOCKS_PER_SEC,
                "CPU time of the server, without its workers.");
    double resident = resident_bytes();
    if (resident > 0)
        write_value(out, "process_resident_memory_bytes", "gauge", resident, "Resident memory.");
}
