/* Reads from a source what /models/inspect needs of a model, and no more. */
#pragma once

#include "cli/source.h"
#include "formats/files.h"

/* Either `body` or `files` is filled. Start it zeroed, and release it whatever happens. */
typedef struct {
    pt_out body;
    pt_files files;
    pt_fetch *fetches; /* that hold the files' bytes */
    int fetch_count;
    bool has_config, has_weights;
} pt_gathered;

void pt_gathered_release(pt_gathered *gathered);

/* One JSON file, or a GGUF's header. Any part of a split GGUF stands for all of them, which lie beside it. */
bool pt_gather_file(pt_source *source, const char *name, pt_gathered *gathered, pt_error *error);

/* The first of `configs`, "a|b", that is there, with the quantiser's settings and the safetensors' headers.
 */
bool pt_gather_checkpoint(pt_source *source, const char *configs, pt_gathered *gathered, pt_error *error);

/* False for the second and later parts of a model, and for what only goes with one, such as a projector. */
bool pt_is_gguf_model(const char *name, const char *name_before);
