/* Large buffers straight from the system: zeroed, page-aligned, and on huge pages where it offers them,
 * which spares a streaming kernel most of its TLB misses. Sizes are doubles so that a product of a user's
 * numbers cannot wrap on its way here. */
#pragma once

/* NULL when the system refuses. */
void *pt_pages_allocate(double bytes);

/* Takes the size that was allocated. Ignores NULL. */
void pt_pages_free(void *pages, double bytes);
