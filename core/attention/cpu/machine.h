/* What this process may use of the machine. A container's limits count, since inside one the system still
 * reports all of the host's cores and memory. */
#pragma once

#include <stddef.h>

typedef struct {
    double memory_bytes;    /* in all */
    double available_bytes; /* that can be taken now without swapping or being killed */
    double quota_cores;     /* infinite without a quota */
} pt_machine;

/* Reads /proc and /sys under `root`, which is "" outside tests. */
pt_machine pt_machine_read(const char *root);

void pt_machine_cpu_name(char *name, size_t size);
void pt_machine_cpu_name_under(const char *root, char *name, size_t size);
