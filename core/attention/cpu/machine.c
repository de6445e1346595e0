#include "attention/cpu/machine.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

enum { LINE_BYTES = 1024, PATH_BYTES = 2048 };

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_BYTES];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_BYTES ? fopen(path, "r") : NULL;
}

/* The rest of a file's first line that starts with `key`, or "". */
static char *read_line(const char *folder, const char *name, const char *key, char line[LINE_BYTES]) {
    FILE *file = open_in(folder, name);
    bool found = false;
    while (file && !found && fgets(line, LINE_BYTES, file)) found = strncmp(line, key, strlen(key)) == 0;
    if (file) fclose(file);
    line[found ? strcspn(line, "\n") : 0] = '\0';
    return found ? line + strlen(key) : line;
}

/* NaN, which fmin and fmax ignore, when there is no number or it says "no limit". */
static double read_number(const char *folder, const char *name, const char *key) {
    char line[LINE_BYTES], *text = read_line(folder, name, key, line), *end;
    double number = strtod(text, &end);
    return end != text && number >= 0 ? number : NAN;
}

/* Tries the files of both versions of cgroups. The page cache is not counted as used: it gives way. */
static void apply_group(const char *folder, pt_machine *machine) {
    double limit_bytes =
        fmin(read_number(folder, "memory.max", ""), read_number(folder, "memory.limit_in_bytes", ""));
    double used_bytes =
        fmax(read_number(folder, "memory.stat", "anon "), read_number(folder, "memory.stat", "total_rss "));
    machine->memory_bytes = fmin(machine->memory_bytes, limit_bytes);
    machine->available_bytes = fmin(machine->available_bytes, limit_bytes - fmax(used_bytes, 0));

    char line[LINE_BYTES], *period;
    double quota = strtod(read_line(folder, "cpu.max", "", line), &period);
    double cores = quota > 0 ? quota / strtod(period, NULL)
                             : read_number(folder, "cpu.cfs_quota_us", "") /
                                   read_number(folder, "cpu.cfs_period_us", "");
    machine->quota_cores = fmin(machine->quota_cores, cores);
}

/* A line of /proc/self/cgroup is "id:controllers:path". The limits of a group's ancestors bind it too. */
static void apply_hierarchy(const char *root, char *line, pt_machine *machine) {
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) return;
    *path++ = '\0';
    path[strcspn(path, "\n")] = '\0';
    for (char *cut = path + strlen(path); cut; cut = strrchr(path, '/')) {
        *cut = '\0';
        char folder[PATH_BYTES];
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, path) < PATH_BYTES)
            apply_group(folder, machine);
    }
}

pt_machine pt_machine_read(const char *root) {
    double memory_bytes = 1024 * read_number(root, "proc/meminfo", "MemTotal:");
    if (isnan(memory_bytes)) memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available_bytes = 1024 * read_number(root, "proc/meminfo", "MemAvailable:");
    /* macOS has no such figure, and compresses or swaps rather than kills. */
    pt_machine machine = {memory_bytes, isnan(available_bytes) ? memory_bytes / 2 : available_bytes,
                          INFINITY};

    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) return machine;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, groups);) apply_hierarchy(root, line, &machine);
    fclose(groups);
    return machine;
}

void pt_machine_cpu_name(char *name, size_t size) {
    pt_machine_cpu_name_under("", name, size);
}

void pt_machine_cpu_name_under(const char *root, char *name, size_t size) {
#ifdef __APPLE__
    size_t length = size;
    if (!*root && sysctlbyname("machdep.cpu.brand_string", name, &length, NULL, 0) == 0) return;
#endif
    char line[LINE_BYTES], *text = read_line(root, "proc/cpuinfo", "model name", line);
    text += strspn(text, "\t :");
    snprintf(name, size, "%s", *text ? text : "CPU");
}
