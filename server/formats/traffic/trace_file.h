/* Traces of requests as people have them: Azure's and BurstGPT's CSV, Mooncake's JSON Lines, or a plain table
 * of times and lengths in either form. */
#pragma once

#include "formats/json_out.h"
#include "serve/traffic/recording.h"
#include "serve/traffic/simulator.h"

/* Of a file on the command line, and of one that is sent to a server. */
enum { PT_MAX_TRACE_MIB = 2000, PT_MAX_TRACE_REQUESTS = 1 << 25, PT_MAX_TRACE_BLOCKS = 1 << 28 };
enum { PT_MAX_SENT_TRACE_MIB = 128, PT_MAX_SENT_TRACE_REQUESTS = 1 << 22 };

typedef struct {
    pt_recording recording; /* to be released, even on failure */
    const char *layout;
    int skipped; /* requests that failed */
} pt_trace_file;

typedef struct {
    const char *bytes;
    size_t size;
    int most_requests;
    pt_onlooker onlooker; /* is told the share that has been read */
} pt_trace_source;

/* `trace` arrives zeroed, and is left settled and not empty. Errors name the line. */
bool pt_trace_file_read(pt_trace_file *trace, pt_trace_source source, pt_warnings *warnings, pt_error *error);

/* The member `trace`. */
void pt_write_trace_file(pt_out *out, const pt_trace_file *trace);
