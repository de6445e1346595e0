/* How a matrix is held for the CPU's products. As llama.cpp does when it loads a file, the blocks of a few
 * neighbouring rows are interleaved, so that a vector holds the same field of each. No bit changes, and no
 * byte is added but for the last rows of a matrix. Floats stay as they are.
 *
 * A panel is as many rows as a vector has lanes, block by block. What was at `offset` in a block is at
 * lanes * offset, once for each row: a scale whole, and everything else four bytes at a time. */
#pragma once

#include "kernels/seeded.h"

enum { PT_PANEL_ROWS = 16 }; /* the most */

/* Of each copy. */
size_t pt_panelled_rows(const pt_seeded *matrix);
uint64_t pt_panelled_bytes(const pt_seeded *matrix);

/* Into zeroed memory, for every thread of a team to call. They do not wait for each other. */
void pt_panels_fill(const pt_seeded *matrix, int lanes, char *panels);
