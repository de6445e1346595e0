/* A run as its tool wrote it, and the readers that make a pt_timed of one. They add to the record's cells.
 * One that fails as PT_UNSUPPORTED has read a run that is not modelled. */
#pragma once

#include "formats/timings/llama_log.h"

typedef struct {
    cJSON *cells;
    int line;
    pt_tool tool;
    pt_llama_log log; /* as it stood at that line */
} pt_record;

typedef bool pt_record_reader(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error);
pt_record_reader pt_read_llama_bench, pt_read_batched_bench, pt_read_serving_bench;

/* The parts that llama.cpp's two tools share. */
pt_record_reader pt_read_llama_devices;
bool pt_read_llama_model(const pt_record *record, pt_stated *stated, pt_error *error);

/* 0 if it is not known. */
int pt_llama_build(const pt_record *record);
