/* llama-bench's output, as JSON, CSV or a Markdown table, is a list of rows; these turn one into a row of
 * timings. */
#pragma once

#include "formats/json_in.h"

bool pt_is_llama_bench(const cJSON *row);

/* Adds to the row the fields of a scenario and a measured time, and `parameters` if it states them. */
bool pt_read_llama_bench(cJSON *row, pt_error *error);
