/* For a server that has been told to stop, and has little time. Any thread may call. */
#pragma once

#include "store/store.h"

/* From now on, nothing waits more than a moment for another program's lock. */
void pt_store_hurry(pt_store *store);

/* In place of closing it, while other threads may still use it. Saves what is unsaved; then every other call
 * waits for ever, so that the process can end between two writes. */
void pt_store_seal(pt_store *store);
