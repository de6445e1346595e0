#include "store/store.h"

#include "store/database.h"
#include "store/runs.h"
#include "store/stop.h"

pt_store *pt_store_open_to_read(const char *folder, pt_error *error) {
    pt_store *store = pt_database_new(folder, error);
    if (!store) return NULL;
    store->awaits_opening = true;
    pt_error_set(&store->refusal, PT_INTERNAL, "the store was opened only for reading");
    return store;
}

pt_store *pt_store_open(const char *folder, pt_error *error) {
    pt_store *store = pt_database_new(folder, error);
    if (!store) return NULL;
    if (pt_database_open_to_write(store, error) && pt_runs_interrupt_orphans(store, error)) return store;
    pt_store_close(store);
    return NULL;
}

void pt_store_close(pt_store *store) {
    if (!store) return;
    pt_runs_flush(store);
    pt_database_free(store);
}

void pt_store_hurry(pt_store *store) {
    atomic_store(&store->is_hurried, true);
}

void pt_store_seal(pt_store *store) {
    pthread_mutex_lock(&store->mutex);
    pt_runs_flush(store);
}

const char *pt_store_folder(const pt_store *store) {
    return store->folder;
}

bool pt_store_takes_writes(pt_store *store, pt_error *error) {
    pthread_mutex_lock(&store->mutex);
    *error = store->refusal;
    pthread_mutex_unlock(&store->mutex);
    return !error->kind;
}
