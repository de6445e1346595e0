/* The figures are from engines' start-up logs; docs/accuracy.md says how they are checked. */
#include "place/driver.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *device_class;
    double reserved_gib, context_gib, torch_gib;
    bool shares_memory; /* with the system */
} class_facts;

static const class_facts classes[] = {
    {"nvidia-dc", .reserved_gib = 0.45, .context_gib = 0.4},
    {"nvidia-rtx", .reserved_gib = 0.45, .context_gib = 0.4},
    {"amd-dc", .context_gib = 0.4, .torch_gib = 1},
    {"amd-radeon", .reserved_gib = 0.14, .context_gib = 0.4, .torch_gib = 1},
    {"unified", .shares_memory = true},
    {"cpu", .shares_memory = true},
    {.device_class = "apple"},
    {NULL, .context_gib = 0.4}, /* any other */
};

/* Of a DGX Spark's 128 GiB, programs see 121.7, and an idle one has 114.8 free. */
static const double SHARED_VISIBLE = 0.95, SHARED_FREE = 0.94;

/* recommendedMaxWorkingSetSize under macOS 26. */
static const struct {
    double from_gib, share;
} mac_loans[] = {{512, 0.906}, {256, 0.87}, {128, 0.84}, {64, 0.81}, {32, 0.78}, {16, 0.74}, {0, 2.0 / 3}};

bool pt_is_mac(const pt_hardware *hardware) {
    return strcmp(hardware->device_class, "apple") == 0;
}

static double mac_loan(double memory_bytes) {
    int i = 0;
    while (memory_bytes < mac_loans[i].from_gib * PT_GIB) i++;
    return mac_loans[i].share;
}

static const class_facts *facts_of(const pt_hardware *hardware) {
    const class_facts *facts = classes;
    while (facts->device_class && strcmp(facts->device_class, hardware->device_class) != 0) facts++;
    return facts;
}

bool pt_is_card(const pt_hardware *hardware) {
    return !facts_of(hardware)->shares_memory && !pt_is_mac(hardware);
}

pt_driver pt_driver_of(const pt_hardware *hardware) {
    const class_facts *facts = facts_of(hardware);
    double bytes = hardware->memory_bytes;
    if (facts->shares_memory) return (pt_driver){SHARED_VISIBLE * bytes, .lent_share = SHARED_FREE};
    return (pt_driver){
        .total_bytes =
            fmax(bytes - facts->reserved_gib * PT_GIB, bytes / 2), /* a made-up device may be tiny */
        .lent_share = pt_is_mac(hardware) ? mac_loan(bytes) : 1,
        .context_bytes = facts->context_gib * PT_GIB,
        .torch_bytes = facts->torch_gib * PT_GIB,
    };
}
