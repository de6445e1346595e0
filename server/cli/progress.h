/* One line of progress on standard error, if that is a terminal. */
#pragma once

void pt_progress_show(double share, const char *stage, double elapsed_seconds);
void pt_progress_end(void);
