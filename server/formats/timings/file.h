/* Finds the timed runs in a file, as tools print them and people keep them: tables, JSON and a console's
 * text, one after another, with logs and prose between. */
#pragma once

#include "formats/timings/record.h"

enum { PT_MAX_RECORDS = 500 };

typedef struct {
    int count;
    pt_record *at;
} pt_records;

/* Refuses a file that has none. Start from a zeroed set, and release it even after a failure. */
bool pt_records_find(const char *file, size_t size, pt_records *records, pt_warnings *warnings,
                     pt_error *error);
void pt_records_release(pt_records *records);

/* By the reader of the record's tool; once for each record. */
pt_record_reader pt_record_read;
