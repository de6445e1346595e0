/* In a large micro-batch the host's ops run on the first card, and what they read crosses the link.
 *
 * llama.cpp does so from 32 tokens, even at -ngl 0 and in decode, and copies them again for every
 * micro-batch. The card keeps a buffer for the largest. */
#pragma once

#include "cost/ops.h"

enum { PT_UPLOAD_OPS = 2 }; /* added for each of the host's, at most */

/* Leaves the ops from `first` on to small steps, and adds their twins for large ones. There must be room. */
void pt_add_uploads(pt_ops *ops, int first);
