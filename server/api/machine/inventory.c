#include "api/machine/inventory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include "api/machine/system.h"
#include "attention/cpu/machine.h"
#include "place/hardware.h"

enum { MAX_THREADS = 8192, MAX_MEMORY_SLOTS = 64, MAX_MEGA_TRANSFERS_PER_S = 100000 };

/* Threads that share a core list the same one first. */
static int core_of(const char *root, long thread) {
    pt_system_line line;
    const char *siblings = pt_system_read(
        &line, "", "%s/sys/devices/system/cpu/cpu%ld/topology/thread_siblings_list", root, thread);
    return (int)((*siblings ? strtoul(siblings, NULL, 10) : (unsigned long)thread) % MAX_THREADS);
}

/* The list is like "0-3,8". */
static int count_allowed_cores(const char *root) {
    pt_system_line line;
    bool is_counted[MAX_THREADS] = {0};
    int cores = 0;
    char *at = pt_system_read(&line, "Cpus_allowed_list:", "%s/proc/self/status", root);
    for (; *at >= '0' && *at <= '9'; at += *at == ',') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long thread = first; thread <= last && thread < MAX_THREADS; thread++) {
            int core = core_of(root, thread);
            cores += !is_counted[core];
            is_counted[core] = true;
        }
    }
    return cores;
}

static int count_cores(const char *root) {
    int cores = count_allowed_cores(root);
#ifdef __APPLE__
    if (!cores) sysctlbyname("hw.physicalcpu", &cores, &(size_t){sizeof cores}, NULL, 0);
#endif
    return cores ? cores : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Only root may read the firmware's tables, but udev keeps a copy of this part. */
static const char *read_slot(pt_system_line *line, const char *root, int slot, const char *property) {
    char key[64];
    snprintf(key, sizeof key, "E:MEMORY_DEVICE_%d_%s=", slot, property);
    return pt_system_read(line, key, "%s/run/udev/data/+dmi:id", root);
}

static void read_modules(const char *root, pt_found_memory *memory) {
    pt_system_line line;
    for (int slot = 0; slot < MAX_MEMORY_SLOTS; slot++) {
        if (!(strtod(read_slot(&line, root, slot, "SIZE"), NULL) > 0)) continue;
        long speed = strtol(read_slot(&line, root, slot, "CONFIGURED_SPEED_MTS"), NULL, 10);
        if (!speed) speed = strtol(read_slot(&line, root, slot, "SPEED_MTS"), NULL, 10);
        const char *kind = read_slot(&line, root, slot, "TYPE");
        /* A virtual machine's one module is of the kind "RAM", and a server may list its flash. */
        if (!strstr(kind, "DDR") || speed <= 0 || speed > MAX_MEGA_TRANSFERS_PER_S) continue;
        snprintf(memory->kind, sizeof memory->kind, "%s", kind);
        memory->mega_transfers_per_s = (int)speed;
        memory->modules++;
    }
}

void pt_inventory_take(const char *root, pt_inventory *inventory) {
    pt_machine allowed = pt_machine_read(root);
    *inventory = (pt_inventory){
        .cores = (int)fmax(fmin(fmin(count_cores(root), floor(allowed.quota_cores)), PT_MAX_CORES), 1),
        .memory_bytes = allowed.memory_bytes};
    pt_machine_cpu_name_under(root, inventory->cpu, sizeof inventory->cpu);
    read_modules(root, &inventory->memory);
    pt_inventory_find_gpus(root, inventory);
}
