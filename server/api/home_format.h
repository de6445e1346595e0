/* The format that someone at home would run a model in. docs/will-it-run.md states the rule. */
#pragma once

#include "api/scenario.h"

enum { PT_MAX_HOME_TRIALS = 6 };

/* The scenario is equipped and keeps its model. If some format `fits`, it is left deployed in that one, with
 * only that one's warnings. */
bool pt_choose_home_format(pt_scenario *scenario, bool *fits, pt_error *error);
