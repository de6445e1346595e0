/* A flag's text as the JSON that its field takes. Limits are left to the handler that reads the field. */
#pragma once

#include "cli/flags.h"

/* Reads the files that the text names. NULL on failure. */
cJSON *pt_value_read(const pt_flag *flag, const char *text, pt_error *error);

/* For the help: what stands for the value, such as "N", and what the flag means on a command line. */
const char *pt_value_placeholder(const pt_flag *flag);
const char *pt_value_doc(const pt_flag *flag);
