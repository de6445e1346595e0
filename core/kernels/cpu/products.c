#include "kernels/cpu/products.h"

#include <string.h>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define HAS_DOT_PRODUCT (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#else
#define HAS_DOT_PRODUCT true /* as on every Mac */
#endif

const pt_products *pt_products_for(const char *isa) {
    if (strcmp(isa, "portable") == 0) return &pt_products_portable;
#if defined(PT_SIMDE)
    return &pt_products_vnni;
#elif defined(__x86_64__)
    bool has_vnni = __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw");
    return has_vnni && strcmp(isa, "avx512") == 0 ? &pt_products_vnni : &pt_products_avx2;
#elif defined(__aarch64__)
    return HAS_DOT_PRODUCT ? &pt_products_neon : &pt_products_portable;
#else
    return &pt_products_portable;
#endif
}
