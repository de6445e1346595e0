/* Whether the GPU that a file names is the scenario's. Only two built-in devices can be known to differ: a
 * user's own profile, or a name that none of ours has, gets a warning. */
#include <stdio.h>
#include <string.h>

#include "api/catalog.h"
#include "api/profile_names.h"
#include "api/timed/checks.h"
#include "base/names.h"

/* The backends that drive only one maker's devices, and how the classes of those start. */
static const struct {
    const char *backend, *device_class;
} backends[] = {{"CUDA", "nvidia"}, {"ROCm", "amd"},   {"HIP", "amd"},       {"Metal", "apple"},
                {"MTL", "apple"},   {"SYCL", "intel"}, {"MUSA", "mthreads"}, {"CANN", "ascend"},
                {"Vulkan", ""},     {"OpenCL", ""}};

/* Devices that drivers call by other words than ours. */
static const struct {
    const char *words, *id;
} aliases[] = {
    {"8060S", "strix-halo"},
    {"GB10", "dgx-spark"},
    {"H100 HBM3", "h100-sxm"},
    {"A100 SXM4 40GB", "a100-40gb-sxm"},
    {"A100 SXM4 80GB", "a100-80gb-sxm"},
    {"V100 SXM2", "v100-sxm"},
    {"P100 PCIE", "p100-pcie"},
    {"PRO 6000 Max-Q", "rtx-pro-6000-max-q"},
    {"PRO 6000 Workstation", "rtx-pro-6000"},
};

#define FILLER_WORDS "Graphics|Generation|Series|OAM"

/* Says that the device is another than the file's: by a refusal if it is built in. */
static bool object(const pt_hardware *hardware, const char *timed, pt_warnings *warnings, pt_error *error) {
    if (pt_asset_find(pt_profiles, hardware->id))
        return pt_fail(error, PT_UNSUPPORTED,
                       "the run was on %s, not on %s; choose the device that was timed", timed,
                       hardware->name);
    pt_warn(warnings, "The run was on %s, which %s is taken to describe.", timed, hardware->name);
    return true;
}

static bool may_drive(const char *listed, const pt_hardware *hardware) {
    bool is_known = false;
    for (size_t i = 0; i < PT_COUNT(backends); i++) {
        if (!strcasestr(listed, backends[i].backend)) continue;
        is_known = true;
        if (strstr(hardware->kernel_class, backends[i].device_class) == hardware->kernel_class) return true;
    }
    return !is_known;
}

/* Without what is in brackets, such as "(TM)", a driver or a Mac's cores, and without words of no meaning. */
static void plain_name(const char *name, char out[PT_STATED_BYTES]) {
    size_t length = 0;
    for (int depth = 0; *name && length + 1 < PT_STATED_BYTES; name++) {
        depth += *name == '(';
        out[length++] = (char)(depth ? ' ' : *name);
        depth -= depth && *name == ')';
    }
    out[length] = '\0';
    for (pt_options word = {FILLER_WORDS}; pt_options_next(&word);) {
        char *at = strstr(out, word.text);
        if (at) memset(at, ' ', strlen(word.text));
    }
}

static bool is_listed(const char *ids, const char *id) {
    size_t length = strlen(id);
    for (const char *at = ids; *at; at += strcspn(at, ","), at += strspn(at, ", "))
        if (strncmp(at, id, length) == 0 && (!at[length] || at[length] == ',')) return true;
    return false;
}

static bool check_name(const char *reported, const pt_hardware *hardware, pt_warnings *warnings,
                       pt_error *error) {
    char name[PT_STATED_BYTES], own[PT_STATED_BYTES];
    plain_name(reported, name);
    plain_name(hardware->name, own);
    if (pt_same_words(name, own, NULL)) return true;
    const char *typed = name;
    for (size_t i = 0; i < PT_COUNT(aliases) && typed == name; i++)
        if (pt_has_words(name, aliases[i].words, NULL)) typed = aliases[i].id;

    pt_profile_matches matches;
    if (!pt_profiles_called(typed, &matches, error)) return false;
    if (!matches.exact && !*matches.partial) {
        pt_warn(warnings, "The run was on %s, which is no built-in device; %s is taken to describe it.",
                reported, hardware->name);
        return true;
    }
    /* A driver leaves out a card's memory or its socket, but an M4 is never an M4 Max. */
    bool is_own = matches.exact ? strcmp(matches.exact->name, hardware->id) == 0
                                : is_listed(matches.partial, hardware->id) && !strstr(name, "Apple");
    return is_own || object(hardware, reported, warnings, error);
}

bool pt_check_timed_device(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    const pt_hardware *hardware = &pt_scenario_pool(s)->hardware;
    if (pt_is_on_cpu(s)) return true;
    if (*stated->unlike_gpu)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run was split between %s and %s; unlike GPUs on one host are not modelled, so choose "
            "one with -dev",
            stated->gpu, stated->unlike_gpu);
    if (*stated->gpu && !check_name(stated->gpu, hardware, warnings, error)) return false;
    if (!*hardware->kernel_class || may_drive(stated->backends, hardware)) return true;
    char timed[2 * PT_STATED_BYTES];
    snprintf(timed, sizeof timed, "a device that %s drives", stated->backends);
    return object(hardware, timed, warnings, error);
}
