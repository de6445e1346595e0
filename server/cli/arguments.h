/* From the words after a command's name to its request. */
#pragma once

#include "cli/flags.h"

/* Fills the call's fields and options, and notes in `flags` how each was typed. */
bool pt_arguments_read(pt_call *call, pt_flags *flags, char **arguments, pt_error *error);
