/* What the system says of this machine, before any of it is matched to a profile. Whatever it does not tell
 * an unprivileged process is left 0 or empty. */
#pragma once

#include <stdbool.h>

enum { PT_MAX_FOUND_GPUS = 16, PT_FOUND_NAME_BYTES = 80 };

typedef struct {
    char name[PT_FOUND_NAME_BYTES];
    double memory_bytes; /* of its own; on a chip that shares the system's, what is set aside for it */
    int cores;           /* of an Apple chip, which is sold with several counts under one name */
} pt_found_gpu;

/* The firmware's account of the memory. */
typedef struct {
    char kind[16]; /* such as DDR5 */
    int mega_transfers_per_s, modules;
} pt_found_memory;

typedef struct {
    char cpu[PT_FOUND_NAME_BYTES];
    int cores;           /* physical ones that this process may use */
    double memory_bytes; /* likewise */
    pt_found_memory memory;
    int gpu_count;
    pt_found_gpu gpus[PT_MAX_FOUND_GPUS];
} pt_inventory;

/* Reads the system's files under `root`, which is "" outside tests, and asks its programs on the PATH. */
void pt_inventory_take(const char *root, pt_inventory *inventory);

/* Its last step, once the CPU is known. */
void pt_inventory_find_gpus(const char *root, pt_inventory *inventory);
