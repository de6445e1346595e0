#include "api/machine/describe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/machine/match.h"
#include "base/clock.h"
#include "place/driver.h"
#include "place/setup.h"

_Static_assert((int)PT_MAX_FOUND_GPUS <= (int)PT_MAX_CARDS, "a scenario holds every card");

enum { INVENTORY_SECONDS = 60 };

static bool add_gpu(cJSON *list, const pt_found_gpu *gpu, const pt_gpu_match *match) {
    bool is_shared = match->value && !pt_is_card(&match->hardware);
    double memory_bytes = is_shared ? match->hardware.memory_bytes : gpu->memory_bytes;
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(list, item) && cJSON_AddStringToObject(item, "name", gpu->name) &&
           pt_json_add(item, "memory_gib",
                       memory_bytes > 0 ? cJSON_CreateNumber(pt_found_gib(memory_bytes))
                                        : cJSON_CreateNull()) &&
           pt_json_add(item, "hardware",
                       match->value ? cJSON_CreateString(match->hardware.id) : cJSON_CreateNull());
}

/* Cards, the largest and then the fastest first; then a chip that shares the system's memory; then the rest.
 */
static int by_rank(const void *left, const void *right) {
    const pt_gpu_match *a = left, *b = right;
    if (!a->value || !b->value) return !a->value - !b->value;
    const pt_hardware *x = &a->hardware, *y = &b->hardware;
    if (pt_is_card(x) != pt_is_card(y)) return pt_is_card(y) - pt_is_card(x);
    if (x->memory_bytes != y->memory_bytes) return x->memory_bytes > y->memory_bytes ? -1 : 1;
    if (x->bytes_per_s != y->bytes_per_s) return x->bytes_per_s > y->bytes_per_s ? -1 : 1;
    return strcmp(x->id, y->id);
}

/* `ranked` starts with the scenario's `hardware`. */
static bool add_further_cards(cJSON *scenario, const pt_gpu_match *ranked, int count, pt_warnings *warnings) {
    int like = 1, kinds = 1;
    cJSON *others = NULL;
    for (const pt_gpu_match *card = ranked + 1; card < ranked + count && card->value; card++) {
        kinds += !pt_same_hardware(&card->hardware, &card[-1].hardware);
        if (!pt_is_card(&card->hardware) || kinds > PT_MAX_KINDS) {
            pt_warn(warnings, "The %s is left out: a scenario has only cards together, of up to %d kinds.",
                    card->hardware.name, PT_MAX_KINDS);
        } else if (kinds == 1) {
            like++;
        } else {
            if (!others) others = cJSON_AddArrayToObject(scenario, "other_gpus");
            if (!others || !cJSON_AddItemToArray(others, cJSON_Duplicate(card->value, true))) return false;
        }
    }
    return like == 1 || cJSON_AddNumberToObject(scenario, "pipeline_parallel", like);
}

static bool add_scenario(pt_app *app, cJSON *machine, const pt_inventory *inventory, pt_gpu_match *matches,
                         pt_warnings *warnings, pt_error *error) {
    qsort(matches, (size_t)inventory->gpu_count, sizeof *matches, by_rank);
    cJSON *scenario = cJSON_AddObjectToObject(machine, "scenario");
    if (!scenario ||
        !pt_json_add(scenario, "hardware",
                     matches->value ? cJSON_Duplicate(matches->value, true)
                                    : cJSON_CreateString(PT_NO_HARDWARE)) ||
        !add_further_cards(scenario, matches, inventory->gpu_count, warnings))
        return pt_fail_memory(error);
    if (matches->value && !pt_is_card(&matches->hardware)) return true;
    cJSON *host = pt_match_host(app, inventory, warnings, error);
    return host &&
           ((pt_json_add(scenario, "host", host) &&
             cJSON_AddNumberToObject(scenario, "host_memory_gib", pt_found_gib(inventory->memory_bytes))) ||
            pt_fail_memory(error));
}

cJSON *pt_describe_machine(pt_app *app, const pt_inventory *inventory, pt_warnings *warnings,
                           pt_error *error) {
    pt_gpu_match matches[PT_MAX_FOUND_GPUS] = {0};
    cJSON *machine = cJSON_CreateObject();
    bool ok = cJSON_AddTrueToObject(machine, "detected") &&
              cJSON_AddStringToObject(machine, "cpu", inventory->cpu) &&
              cJSON_AddNumberToObject(machine, "cores", inventory->cores) &&
              cJSON_AddNumberToObject(machine, "memory_gib", pt_found_gib(inventory->memory_bytes));
    cJSON *gpus = ok ? cJSON_AddArrayToObject(machine, "gpus") : NULL;
    ok = gpus || pt_fail_memory(error);
    for (int i = 0; ok && i < inventory->gpu_count; i++)
        ok = pt_match_gpu(inventory, &inventory->gpus[i], &matches[i], warnings, error) &&
             (add_gpu(gpus, &inventory->gpus[i], &matches[i]) || pt_fail_memory(error));
    ok = ok && add_scenario(app, machine, inventory, matches, warnings, error);
    for (int i = 0; i < inventory->gpu_count; i++) cJSON_Delete(matches[i].value);
    if (ok) return machine;
    cJSON_Delete(machine);
    return NULL;
}

/* The inventory is kept a while, since a driver that has gone to sleep takes seconds to answer. */
cJSON *pt_describe_this_machine(pt_app *app, pt_warnings *warnings, pt_error *error) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pt_inventory kept;
    static double taken_seconds;
    pthread_mutex_lock(&mutex);
    if (!kept.cores || pt_clock_seconds() - taken_seconds > INVENTORY_SECONDS) {
        pt_inventory_take("", &kept);
        taken_seconds = pt_clock_seconds();
    }
    pt_inventory inventory = kept;
    pthread_mutex_unlock(&mutex);
    return pt_describe_machine(app, &inventory, warnings, error);
}

static bool is_given(const cJSON *fields, const char *name) {
    const cJSON *value = pt_json_get(fields, name);
    return value && !cJSON_IsNull(value);
}

static bool is_outranked(const cJSON *fields, const char *name) {
    if (is_given(fields, name)) return true;
    if (strncmp(name, "host", 4) == 0) return is_given(fields, "host");
    return is_given(fields, "hardware") ||
           (strcmp(name, "hardware") != 0 && is_given(fields, "tensor_parallel"));
}

bool pt_add_this_machine(pt_app *app, cJSON *fields, pt_warnings *warnings, pt_error *error) {
    cJSON *machine = pt_describe_this_machine(app, warnings, error), *given = cJSON_Duplicate(fields, true);
    bool ok = machine && (given || pt_fail_memory(error));
    const cJSON *field;
    cJSON_ArrayForEach (field, pt_json_get(machine, "scenario"))
        ok =
            ok && (is_outranked(given, field->string) ||
                   pt_json_set(fields, field->string, cJSON_Duplicate(field, true)) || pt_fail_memory(error));
    cJSON_Delete(given);
    cJSON_Delete(machine);
    return ok;
}
