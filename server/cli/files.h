/* The files that a command is given. "-" is standard input. */
#pragma once

#include "formats/files.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

/* What errors call it. */
const char *pt_file_name(const char *path);

/* Close it with close(). -1 on failure; standard input opens only once. */
int pt_file_open(const char *path, pt_error *error);

/* Appends until `bytes` holds `size` or the file ends. */
bool pt_file_read_up_to(int file, const char *path, size_t size, pt_out *bytes, pt_error *error);

/* Refuses a file of more than `limit` bytes. */
bool pt_file_read(const char *path, size_t limit, pt_out *bytes, pt_error *error);

/* The caller deletes the result; NULL on failure. */
cJSON *pt_file_read_json(const char *path, pt_error *error);
