/* Each change is one statement that carries its own condition, so no other process can come between the two.
 */
#include "store/database.h"

#define NAMES_IT(member) "iif(json_valid(body), json_extract(body, '$." member "'), NULL) IS ?2"

/* Whether a row is a calibration on the profile ?2, as its device or its host, if ?1 is the kind of profiles.
 */
#define IS_FITTED_ON_IT "(?1 = 0 AND kind = 1 AND (" NAMES_IT("hardware") " OR " NAMES_IT("host") "))"

/* Sets whichever of those two name it to ?5. */
#define FOLLOWING_IT                                                                                         \
    "json_set(body, iif(" NAMES_IT("hardware") ", '$.hardware', '$.host'), ?5,"                              \
                                               "  iif(" NAMES_IT("host") ", '$.host', '$.hardware'), ?5)"

_Static_assert(PT_PROFILE == 0 && PT_CALIBRATION == 1, "the statements spell out the kinds");

/* Whether the document ?2 of kind ?1 is as a pt_expected_document in ?3 and ?4 says. */
#define IS_AS_EXPECTED "(?3 OR ?4 IS (SELECT CAST(body AS TEXT) FROM documents WHERE kind = ?1 AND id = ?2))"

static bool fail_changed(const char *id, pt_error *error) {
    return pt_fail(error, PT_STALE, "\"%s\" was changed by someone else just now; read it again", id);
}

static bool explain_unsaved(pt_store *store, pt_document_kind kind, const char *id, pt_error *error) {
    pt_query_rows others = {0};
    if (!pt_query(store, &others, error, "SELECT id FROM documents WHERE kind = ? AND id != ?", "it",
                  (int64_t)kind, id))
        return false;
    if (others.rows < PT_MAX_STORED_DOCUMENTS) return fail_changed(id, error);
    return pt_fail(error, PT_CONFLICT, "%d of these are stored, which is the limit; delete some",
                   PT_MAX_STORED_DOCUMENTS);
}

bool pt_store_save_document(pt_store *store, pt_document_kind kind, const char *id,
                            pt_expected_document expected, const char *text, pt_error *error) {
    pt_query_rows saved = {.writes = true};
    return pt_query(store, &saved, error,
                    "REPLACE INTO documents SELECT ?1, ?2, ?5 WHERE " IS_AS_EXPECTED
                    " AND (SELECT count(*) FROM documents WHERE kind = ?1 AND id != ?2) < ?6",
                    "ititti", (int64_t)kind, id, (int64_t)expected.is_any, expected.text, text,
                    (int64_t)PT_MAX_STORED_DOCUMENTS) &&
           (saved.rows || explain_unsaved(store, kind, id, error));
}

bool pt_store_delete_document(pt_store *store, pt_document_kind kind, const char *id,
                              pt_expected_document expected, bool with_calibrations, pt_error *error) {
    pt_query_rows deleted = {.writes = true};
    return pt_query(store, &deleted, error,
                    "DELETE FROM documents WHERE (kind = ?1 AND id = ?2 OR " IS_FITTED_ON_IT
                    ") AND " IS_AS_EXPECTED
                    " AND (?5 OR NOT EXISTS (SELECT 1 FROM documents WHERE " IS_FITTED_ON_IT "))",
                    "ititi", (int64_t)kind, id, (int64_t)expected.is_any, expected.text,
                    (int64_t)with_calibrations) &&
           (deleted.rows || fail_changed(id, error));
}

bool pt_store_rename_document(pt_store *store, pt_document_kind kind, const char *id, const char *text,
                              const char *new_id, pt_error *error) {
    pt_query_rows renamed = {.writes = true};
    return pt_query(store, &renamed, error,
                    "UPDATE documents SET id = iif(kind = ?1, ?5, id),"
                    "  body = iif(kind = ?1, json_set(body, '$.id', ?5), " FOLLOWING_IT ") "
                    "WHERE (kind = ?1 AND id = ?2 OR " IS_FITTED_ON_IT ") AND " IS_AS_EXPECTED
                    " AND NOT EXISTS (SELECT 1 FROM documents WHERE kind = ?1 AND id = ?5)",
                    "ititt", (int64_t)kind, id, (int64_t) false, text, new_id) &&
           (renamed.rows || fail_changed(id, error));
}

typedef struct {
    pt_document_visitor *visit;
    void *context;
} visitor;

static void take_document(void *context, sqlite3_stmt *row) {
    const visitor *to = context;
    to->visit(to->context, pt_column_text(row, 0), pt_column_text(row, 1));
}

bool pt_store_read_documents(pt_store *store, pt_document_kind kind, const char *id,
                             pt_document_visitor *visit, void *context, pt_error *error) {
    pt_query_rows found = {.take = take_document, .context = &(visitor){visit, context}};
    return pt_query(store, &found, error,
                    "SELECT id, body FROM documents WHERE kind = ?1 AND (?2 IS NULL OR id = ?2) ORDER BY id",
                    "it", (int64_t)kind, id);
}

bool pt_store_read_calibrations_on(pt_store *store, const char *profile_id, pt_document_visitor *visit,
                                   void *context, pt_error *error) {
    pt_query_rows found = {.take = take_document, .context = &(visitor){visit, context}};
    return pt_query(store, &found, error,
                    "SELECT id, body FROM documents WHERE " IS_FITTED_ON_IT " ORDER BY id", "it",
                    (int64_t)PT_PROFILE, profile_id);
}
