/* What the table of runs needs when a store that may write opens and closes. */
#pragma once

#include "store/store.h"

bool pt_runs_interrupt_orphans(pt_store *store, pt_error *error);

/* Saves what is still unsaved; or else sets it aside for the next start; or else prints it. */
void pt_runs_flush(pt_store *store);
