/* This machine, as the fields of a scenario. */
#pragma once

#include "api/api.h"
#include "api/machine/inventory.h"

/* The reply of GET /machine, less its warnings. The caller deletes it; NULL on failure. */
cJSON *pt_describe_machine(pt_app *app, const pt_inventory *inventory, pt_warnings *warnings,
                           pt_error *error);

/* The same, of the machine that we run on. Only for a request that `is_local`. */
cJSON *pt_describe_this_machine(pt_app *app, pt_warnings *warnings, pt_error *error);

/* Adds that machine to a question's fields, which outrank it: a `hardware` there stands for all of its cards,
 * and a `host` for its memory too. */
bool pt_add_this_machine(pt_app *app, cJSON *fields, pt_warnings *warnings, pt_error *error);
