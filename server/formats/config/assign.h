/* Gives formats to the modules that a quantiser's entries name. A later entry overrules an earlier one. */
#pragma once

#include "formats/config/family.h"
#include "formats/config/pattern.h"

typedef struct {
    pt_reader *reader;
    pt_model *model;
    pt_format wide; /* of what is not quantised */
    pt_matcher matcher;
    struct pt_layer_modules *layers;
} pt_assigner;

/* A lack of memory fails the reader. Finish it whatever happens. */
bool pt_assigner_start(pt_assigner *assigner, pt_reader *reader, pt_format wide);
void pt_assigner_finish(pt_assigner *assigner);

/* The entry is a module's path or a part of one, a glob, or a regular expression. */
void pt_assign(pt_assigner *assigner, const char *entry, pt_format format);
void pt_assign_matches(pt_assigner *assigner, const char *expression, pt_format format);
void pt_assign_each(pt_assigner *assigner, const cJSON *entries, pt_format format);

/* Only the chosen roles change. */
void pt_assign_roles(pt_assigner *assigner, bool (*is_chosen)(pt_role), pt_format format);

/* Marks the model's formats as unknown. The first cause is kept. */
void pt_assigner_give_up(pt_assigner *assigner, const char *format, ...) PT_PRINTF(2, 3);
