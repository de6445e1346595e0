/* A quantised checkpoint lists the modules that it left in 16 bits. */
#pragma once

#include "formats/json_in.h"
#include "model/model.h"

/* Gives `plain` back to the tensors that the list names. Entries are module paths or parts of them, globs,
 * or regular expressions after "re:". */
void pt_apply_exemptions(pt_model *model, const cJSON *list, pt_format plain, pt_warnings *warnings);
