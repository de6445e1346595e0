#include "attention/cpu/isa.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "attention/cpu/cpu.h"
#include "attention/cpu/machine.h"
#include "base/names.h"

enum { MAX_ISAS = 3 };

/* Fills a NULL-ended list, widest first. */
static void list_usable(const pt_isa *isas[MAX_ISAS + 1]) {
#if defined(PT_SIMDE)
    *isas++ = &pt_isa_avx512;
#elif defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) *isas++ = &pt_isa_avx512;
    /* Every CPU with these two has F16C, which older compilers cannot ask about. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) *isas++ = &pt_isa_avx2;
#elif defined(__aarch64__)
    *isas++ = &pt_isa_neon;
#endif
    *isas++ = &pt_isa_portable;
    *isas = NULL;
}

const pt_isa *pt_isa_find(const char *name) {
    const pt_isa *isas[MAX_ISAS + 1];
    list_usable(isas);
    for (int i = 0; isas[i]; i++)
        if (strcmp(isas[i]->name, name) == 0) return isas[i];
    return NULL;
}

const char *pt_cpu_isa_name(int index) {
    const pt_isa *isas[MAX_ISAS + 1];
    list_usable(isas);
    for (int i = 0; isas[i]; i++)
        if (i == index) return isas[i]->name;
    return NULL;
}

int pt_cpu_default_threads(void) {
    int cores = (int)pt_min(pt_min(omp_get_num_procs(), omp_get_thread_limit()), PT_MAX_THREADS);
    return (int)fmin(cores, fmax(floor(pt_machine_read("").quota_cores), 1));
}

bool pt_cpu_options_resolve(pt_cpu_options *options, pt_error *error) {
    if (options->threads < 0 || options->threads > PT_MAX_THREADS)
        return pt_refuse(error, "threads", "is %d; it must be from 1 to %d, or 0 for every core",
                         options->threads, PT_MAX_THREADS);
    if (!options->threads) options->threads = pt_cpu_default_threads();
    if (!options->isa) options->isa = getenv("PERTOKEN_ISA");
    if (!options->isa || !*options->isa) options->isa = pt_cpu_isa_name(0);
    if (pt_isa_find(options->isa)) return true;

    const char *names[MAX_ISAS + 1];
    for (int i = 0; i <= MAX_ISAS; i++) names[i] = pt_cpu_isa_name(i);
    char list[64];
    return pt_refuse(error, "isa", "\"%.40s\" is not one that this CPU runs; it has %s", options->isa,
                     pt_names_join(names, list, sizeof list));
}
