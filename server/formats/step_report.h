/* The part of a benchmark's report that tells of whole steps, each beside the forecast for llama.cpp. */
#pragma once

#include "formats/bench_report.h"

/* The items of its `results`. */
void pt_step_report_write(pt_out *out, const pt_bench_report *report);

/* Of steps that were scaled up, and of what the forecast assumes. The report must have one, and a length. */
void pt_step_report_warn(const pt_bench_report *report, pt_warnings *warnings);
