#include "cli/progress.h"

#include <string.h>
#include <unistd.h>

#include "cli/terminal.h"

enum { BAR_CELLS = 20, LINE_BYTES = 60 }; /* a line that wrapped could not be overwritten */

static char shown[LINE_BYTES];

/* Spaces rub the old line out, which needs no escape sequence. */
static void replace_line(const char *line) {
    if (!isatty(STDERR_FILENO) || strcmp(line, shown) == 0) return;
    fprintf(stderr, "\r%-*s%s", (int)strlen(shown), line, *line ? "" : "\r");
    snprintf(shown, sizeof shown, "%s", line);
}

void pt_progress_show(double share, const char *stage, double elapsed_seconds) {
    char bar[BAR_CELLS + 1] = "", line[LINE_BYTES];
    for (int i = 0; i < BAR_CELLS; i++) bar[i] = i + 0.5 < share * BAR_CELLS ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %3.0f%%  %s, %.0f s", bar, 100 * share, stage, elapsed_seconds);
    replace_line(line);
}

void pt_progress_end(void) {
    replace_line("");
}
