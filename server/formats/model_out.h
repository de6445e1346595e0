/* A model's sizes as JSON. */
#pragma once

#include "formats/json_out.h"
#include "model/model.h"

/* Its name and totals, as members of the object that is open. */
void pt_write_model_totals(pt_out *out, const pt_model *model);

/* The `model` member of a reply. */
void pt_write_model(pt_out *out, const pt_model *model);
