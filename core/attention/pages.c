#include "attention/pages.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

void *pt_pages_allocate(double bytes) {
    if (!(bytes < (double)(SIZE_MAX >> 2))) return NULL;
    void *pages = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(pages, (size_t)bytes, MADV_HUGEPAGE); /* only advice: small pages work too */
#endif
    return pages;
}

void pt_pages_free(void *pages, double bytes) {
    if (pages) munmap(pages, (size_t)bytes);
}
