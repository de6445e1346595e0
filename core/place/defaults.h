/* The settings that an engine chooses for itself when a set-up leaves them open. */
#pragma once

#include "place/setup.h"

/* For a program whose own memory is not modelled: a share that leaves room for it. */
double pt_plain_fraction(const pt_hardware *hardware);

int pt_default_chunk(const pt_pool *pool);

/* Fills in the chunk, and each pool's memory fraction. */
void pt_settle_defaults(pt_setup *setup, const pt_model *model);

/* The rest take a set-up that is settled, and whose pool has an allocator. */

/* How many sequences the engine is started for, if `batch` of them are to run. */
int pt_started_sequences(const pt_setup *setup, const pt_pool *pool, int batch);

/* The most tokens in one rank's step, with that many started in all: a chunk, or each sequence's own and its
 * drafts. */
int pt_step_tokens(const pt_setup *setup, const pt_pool *pool, int sequences);

/* The largest step that it captures in a graph. */
int pt_graph_batch(const pt_setup *setup, const pt_pool *pool, int sequences);
