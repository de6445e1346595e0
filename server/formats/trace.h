/* A trace of flash attention (attention/trace.h): its request, and its results as JSON or as raw files. */
#pragma once

#include "attention/trace.h"
#include "formats/fields.h"
#include "formats/json_out.h"

typedef enum { PT_TRACE_AS_JSON, PT_TRACE_AS_TAR } pt_trace_format;

typedef struct {
    pt_trace trace;
    int seed; /* -1: the tensors were given */
    double amplitude;
    int input_format; /* the storage that Q, K and V are rounded to */
    int format;
    float *block; /* the caller frees it */
    pt_trace_errors errors;
    pt_warnings warnings;
} pt_trace_call;

extern const pt_field pt_trace_fields[];

/* Fills `call`, as far as Q, K and V. Free its block even after a failure. */
bool pt_trace_read(const cJSON *json, pt_trace_call *call, pt_error *error);

/* These write a call that has run. The first writes members of the object that is open: the settings, the
 * tile, the errors and the warnings. */
void pt_trace_write_summary(pt_out *out, const pt_trace_call *call);
void pt_trace_write_json(pt_out *out, const pt_trace_call *call);
void pt_trace_write_tar(pt_out *out, const pt_trace_call *call);
