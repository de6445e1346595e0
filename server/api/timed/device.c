/* Whether the GPU that a file names is the scenario's. A user's own profile cannot be known to differ, and
 * only gets a warning. */
#include <ctype.h>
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

#define MAKERS "NVIDIA|AMD|Intel|Apple"
#define SOFTWARE "llvmpipe|lavapipe|SwiftShader"
/* Each makes another card of the same number. */
#define VARIANTS "Laptop|Mobile|SUPER|Ti|XT|XTX|GRE|NVL|PCIe|Max|Ultra"
#define FILLER_WORDS "Graphics|Generation|Series|OAM"

/* Says that the device is another than the file's: by a refusal if it is built in. */
static bool object(const pt_hardware *hardware, const char *timed, pt_warnings *warnings, pt_error *error) {
    if (pt_asset_find(pt_profiles, hardware->id))
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run was on %s, not on %s; choose the device that was timed, or write a profile of it", timed,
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

static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = strcasestr(text, word); at; at = strcasestr(at + 1, word))
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

/* Whether the name has one of those words that the device's own lacks. */
static bool adds_any(const char *name, const char *own, const char *words) {
    for (pt_options word = {words}; pt_options_next(&word);)
        if (has_word(name, word.text) && !has_word(own, word.text)) return true;
    return false;
}

/* "AMD Radeon Graphics" may be any of that maker's. Any other name must have the card's number: "MI300X VF".
 */
static bool may_be_called(const char *name, const char *own) {
    if (adds_any(name, own, MAKERS "|" SOFTWARE "|" VARIANTS)) return false;
    if (!strpbrk(name, "0123456789")) return true;
    const char *number = own + strcspn(own, "0123456789");
    while (number > own && isalnum((unsigned char)number[-1])) number--;
    char word[PT_STATED_BYTES];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(number, " -"), number);
    return *word && has_word(name, word);
}

/* Sets `*is_named` if the name alone shows it to be the device. */
static bool check_name(const char *reported, const pt_hardware *hardware, bool *is_named,
                       pt_warnings *warnings, pt_error *error) {
    char name[PT_STATED_BYTES], own[PT_STATED_BYTES];
    plain_name(reported, name);
    plain_name(hardware->name, own);
    *is_named = pt_same_words(name, own, NULL);
    if (*is_named) return true;
    const char *typed = name;
    for (size_t i = 0; i < PT_COUNT(aliases) && typed == name; i++)
        if (pt_has_words(name, aliases[i].words, NULL)) typed = aliases[i].id;

    pt_profile_matches matches;
    if (!pt_profiles_called(typed, &matches, error)) return false;
    if (!matches.exact && !*matches.partial) {
        if (!may_be_called(name, own)) return object(hardware, reported, warnings, error);
        pt_warn(warnings, "The run was on %s, which is no built-in device; %s is taken to describe it.",
                reported, hardware->name);
        return true;
    }
    /* A driver leaves out a card's memory or its socket, but an M4 is never an M4 Max. */
    *is_named = matches.exact ? strcmp(matches.exact->name, hardware->id) == 0
                              : is_listed(matches.partial, hardware->id) && !strstr(name, "Apple") &&
                                    may_be_called(name, own);
    return *is_named || object(hardware, reported, warnings, error);
}

bool pt_check_timed_gpu(const char *name, const char *listed, const pt_hardware *hardware, bool *is_named,
                        pt_warnings *warnings, pt_error *error) {
    *is_named = false; /* if it is, the backend's word does not count: early ROCm builds said CUDA */
    if (*name && !check_name(name, hardware, is_named, warnings, error)) return false;
    if (*is_named || !*hardware->kernel_class || may_drive(listed, hardware)) return true;
    char timed[2 * PT_STATED_BYTES];
    snprintf(timed, sizeof timed, "a device that %s drives", listed);
    return object(hardware, timed, warnings, error);
}
