#include "store/database.h"

bool pt_store_save_document(pt_store *store, pt_document_kind kind, const char *id, const char *text,
                            pt_error *error) {
    pt_query_rows saved = {.writes = true};
    return pt_query(store, &saved, error,
                    "REPLACE INTO documents SELECT ?1, ?2, ?3 "
                    "WHERE (SELECT count(*) FROM documents WHERE kind = ?1 AND id != ?2) < ?4",
                    "itti", (int64_t)kind, id, text, (int64_t)PT_MAX_STORED_DOCUMENTS) &&
           (saved.rows ||
            pt_fail(error, PT_CONFLICT, "%d of these are stored, which is the limit; delete some",
                    PT_MAX_STORED_DOCUMENTS));
}

bool pt_store_delete_document(pt_store *store, pt_document_kind kind, const char *id, pt_error *error) {
    return pt_query(store, &(pt_query_rows){.writes = true}, error,
                    "DELETE FROM documents WHERE kind = ? AND id = ?", "it", (int64_t)kind, id);
}

typedef struct {
    pt_document_visitor *visit;
    void *context;
    bool skips_damaged, met_damaged;
} visitor;

static void take_document(void *context, sqlite3_stmt *row) {
    visitor *to = context;
    bool is_whole = sqlite3_column_int(row, 2);
    to->met_damaged |= !is_whole;
    if (is_whole || !to->skips_damaged)
        to->visit(to->context, pt_column_text(row, 0), is_whole ? pt_column_text(row, 1) : NULL);
}

static bool visit_documents(pt_store *store, pt_document_kind kind, const char *id, visitor *to,
                            pt_error *error) {
    return pt_query(store, &(pt_query_rows){.take = take_document, .context = to}, error,
                    "SELECT id, body, json_valid(body) FROM documents "
                    "WHERE kind = ?1 AND (?2 IS NULL OR id = ?2) ORDER BY id",
                    "it", (int64_t)kind, id);
}

bool pt_store_read_document(pt_store *store, pt_document_kind kind, const char *id,
                            pt_document_visitor *visit, void *context, pt_error *error) {
    visitor to = {visit, context, .skips_damaged = true};
    return visit_documents(store, kind, id, &to, error) &&
           (!to.met_damaged || pt_fail(error, PT_STORAGE, PT_DAMAGED_DOCUMENT, id));
}

bool pt_store_list_documents(pt_store *store, pt_document_kind kind, pt_document_visitor *visit,
                             void *context, pt_error *error) {
    return visit_documents(store, kind, NULL, &(visitor){visit, context, .skips_damaged = false}, error);
}
