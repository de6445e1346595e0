#include "http/allowance.h"

#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { SMALL_SHARE_BYTES = 512 << 10, MAX_ALL_BYTES = 1 << 30 };

/* A share this large goes back to the system before another may take its place. */
enum { RETURNED_SHARE_BYTES = 4 << 20 };

/* Left alone, glibc gives each of many heaps what its largest request took, and never takes it back. */
void pt_allowance_prepare_heap(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MXFAST, 0); /* a parsed tree's nodes merge as they are freed */
    mallopt(M_MMAP_THRESHOLD, RETURNED_SHARE_BYTES / 4);
    mallopt(M_TRIM_THRESHOLD, RETURNED_SHARE_BYTES);
#endif
}

void pt_allowance_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

bool pt_share_grow(pt_share *share, size_t bytes, pt_error *error) {
    share->bytes += bytes;
    if (atomic_fetch_add(share->all_bytes, bytes) + bytes <= MAX_ALL_BYTES ||
        share->bytes <= SMALL_SHARE_BYTES)
        return true;
    /* At once, or the others would be refused on its account, and none would finish. */
    atomic_fetch_sub(share->all_bytes, share->bytes);
    share->bytes = 0;
    return pt_fail(error, PT_BUSY,
                   "large requests in progress have reached their limit of %d GiB of memory; try again",
                   MAX_ALL_BYTES >> 30);
}

void pt_share_end(pt_share *share) {
    if (share->bytes >= RETURNED_SHARE_BYTES) pt_allowance_trim_heap();
    atomic_fetch_sub(share->all_bytes, share->bytes);
    share->bytes = 0;
}
