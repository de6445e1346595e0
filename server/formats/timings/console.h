/* What a server's load test prints, gathered under the names that vLLM's JSON has for the same figures. */
#pragma once

#include "formats/json_in.h"

/* Adds what the line says, if anything, to an object. False when out of memory. */
bool pt_console_read(cJSON *cells, const char *line);

/* Whether the object has a run's results, and not only its settings. */
bool pt_console_has_results(const cJSON *cells);

/* Whether the line shows that the results before it are whole. */
bool pt_console_ends_run(const cJSON *cells, const char *line);
