/* A host's bandwidth is the best of three: measured, worked out from its modules, or assumed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/machine/match.h"
#include "base/names.h"
#include "formats/measured_profile.h"
#include "formats/profile.h"
#include "store/store.h"

#define MEASURE_IT "`pertoken bench --probe` measures it, and that is then used."

enum { CHANNEL_BYTES = 8 };

static const pt_found_memory ASSUMED_MEMORY = {"DDR4", 3200, 2};

typedef struct {
    const pt_inventory *inventory;
    char id[PT_MAX_ID_BYTES];
    double bytes_per_s;
} measured_search;

/* A probe calls its device "CPU (8 threads, avx2)". One on a few of the cores is not the whole machine's. */
static bool is_probe_of(const char *device, const pt_inventory *inventory) {
    size_t length = strlen(inventory->cpu);
    return strncmp(device, inventory->cpu, length) == 0 && strncmp(device + length, " (", 2) == 0 &&
           strtol(device + length + 2, NULL, 10) > inventory->cores / 2;
}

static void offer_measured(void *context, const char *id, const char *text) {
    measured_search *search = context;
    pt_error damage; /* which GET /hosts reports */
    cJSON *profile = pt_json_parse(text, strlen(text), id, &damage);
    pt_findings found;
    pt_hardware cpu;
    if (pt_findings_read(profile, &found) && is_probe_of(found.limits.name, search->inventory) &&
        pt_profile_read(profile, &cpu, &damage) && cpu.is_cpu && cpu.bytes_per_s > search->bytes_per_s) {
        snprintf(search->id, sizeof search->id, "%s", id);
        search->bytes_per_s = cpu.bytes_per_s;
    }
    cJSON_Delete(profile);
}

/* Of one socket, and 64 bits each. The first row that fits holds. */
static int most_channels(const char *cpu, const char *kind) {
    static const struct {
        const char *names;
        int with_ddr4, with_ddr5;
    } families[] = {{"EPYC 4|Xeon(R) E-|Xeon(R) CPU E3-|Xeon(R) W-1", 2, 2},
                    {"EPYC", 8, 12},
                    {"Threadripper PRO", 8, 8},
                    {"Threadripper|Xeon(R) CPU E5-|Xeon(R) W-2|Xeon(R) w3-2|Xeon(R) w5-2|Xeon(R) w7-2", 4, 4},
                    {"Xeon", 6, 8}};
    for (size_t i = 0; i < PT_COUNT(families); i++)
        if (pt_holds_any(cpu, families[i].names))
            return strstr(kind, "DDR5") ? families[i].with_ddr5 : families[i].with_ddr4;
    return 2;
}

/* Soldered memory is listed in pieces of any width, which nearly always come to 128 bits. */
static int channels_of(const char *cpu, const pt_found_memory *memory) {
    bool is_soldered = strncmp(memory->kind, "LP", 2) == 0;
    return is_soldered ? 2 : (int)pt_min(memory->modules, most_channels(cpu, memory->kind));
}

/* Sets `*found` to a built-in host with that very memory and those cores, if there is one. */
static bool find_built_in(const pt_found_memory *memory, double gb_s, int cores, const pt_asset **found,
                          pt_error *error) {
    *found = NULL;
    for (const pt_asset *host = pt_hosts; host->name && !*found; host++) {
        if (!strcasestr(host->name, memory->kind)) continue;
        cJSON *json = pt_json_parse(host->data, host->size, host->name, error);
        if (!json) return false;
        if (fabs(cJSON_GetNumberValue(pt_json_get(json, "bandwidth_gb_s")) / gb_s - 1) < 0.01 &&
            cJSON_GetNumberValue(pt_json_get(json, "cores")) == cores)
            *found = host;
        cJSON_Delete(json);
    }
    return true;
}

static cJSON *own_profile(const pt_inventory *inventory, double gb_s) {
    cJSON *host = cJSON_CreateObject();
    if (cJSON_AddStringToObject(host, "id", "this-machine") &&
        cJSON_AddStringToObject(host, "name", inventory->cpu) &&
        cJSON_AddStringToObject(host, "class", PT_CPU_CLASS) &&
        cJSON_AddNumberToObject(host, "memory_gib", pt_found_gib(inventory->memory_bytes)) &&
        cJSON_AddNumberToObject(host, "bandwidth_gb_s", gb_s) &&
        cJSON_AddNumberToObject(host, "cores", inventory->cores))
        return host;
    cJSON_Delete(host);
    return NULL;
}

static double bandwidth_gb_s(const pt_inventory *inventory, const pt_found_memory *memory,
                             pt_warnings *warnings) {
    int channels = channels_of(inventory->cpu, memory);
    double gb_s = memory->mega_transfers_per_s * CHANNEL_BYTES * channels / 1e3;
    pt_warn(warnings, "%s %s-%d in %d channel%s, so its bandwidth is taken as %.3g GB/s. " MEASURE_IT,
            inventory->memory.modules ? "The system's memory seems to be"
                                      : "The system does not say what its memory is. It is assumed to be",
            memory->kind, memory->mega_transfers_per_s, channels, channels == 1 ? "" : "s", gb_s);
    return gb_s;
}

cJSON *pt_match_host(pt_app *app, const pt_inventory *inventory, pt_warnings *warnings, pt_error *error) {
    measured_search measured = {inventory};
    pt_error unread;
    if (!pt_store_read_documents(app->store, PT_PROFILE, NULL, offer_measured, &measured, &unread))
        pt_warn(warnings, "No measured profile was looked for: %s.", unread.text);
    cJSON *host;
    if (*measured.id) {
        host = cJSON_CreateString(measured.id);
    } else {
        const pt_found_memory *memory = inventory->memory.modules ? &inventory->memory : &ASSUMED_MEMORY;
        double gb_s = bandwidth_gb_s(inventory, memory, warnings);
        const pt_asset *built_in;
        if (!find_built_in(memory, gb_s, inventory->cores, &built_in, error)) return NULL;
        host = built_in ? cJSON_CreateString(built_in->name) : own_profile(inventory, gb_s);
    }
    if (!host) pt_error_set(error, PT_INTERNAL, "out of memory");
    return host;
}
