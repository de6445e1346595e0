/* --here: this machine in place of --hardware, --host and their like. */
#pragma once

#include "cli/command.h"

/* Fills in the call's fields, if it has that option. */
bool pt_call_add_machine(pt_call *call, pt_error *error);
