#include "attention/cpu/bf16.h"

#include <string.h>

#if defined(__x86_64__) && defined(__linux__) && !defined(PT_SIMDE)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The tiles add 8 KiB to every thread's saved state, so Linux kills a process that has not asked for them. */
static bool may_use_amx(void) {
    enum { AMX_BF16 = 1 << 22, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, features;
    return __get_cpuid_count(7, 0, &a, &b, &c, &features) && features & AMX_BF16 &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

pt_bf16_units pt_bf16_units_of(const char *isa) {
    pt_bf16_units units = {0};
    if (strcmp(isa, "avx512") != 0 && strcmp(isa, "neon") != 0) return units;
#if defined(PT_SIMDE)
    units = (pt_bf16_units){2, {&pt_bf16_amx, &pt_bf16_avx512}};
#elif defined(__x86_64__) && defined(__linux__)
    if (may_use_amx()) units.at[units.count++] = &pt_bf16_amx;
    if (__builtin_cpu_supports("avx512bf16")) units.at[units.count++] = &pt_bf16_avx512;
#elif defined(__aarch64__) && defined(__linux__)
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16) units.at[units.count++] = &pt_bf16_neon;
#endif
    return units;
}
