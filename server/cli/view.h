/* How a reply looks on a terminal, as data. A view is a list of sections that ends with a zeroed one. A cell
 * whose template (template.h) comes to nothing is left out, and so is a column or a section of such cells.
 * Beside the reply's members, "asked" has the request's whole numbers and its devices, defaults included,
 * and "asked.given" says of each field whether it was given. */
#pragma once

#include "cli/terminal.h"
#include "formats/json_in.h"

/* A list ends with a NULL label. A column's label is a template over the whole reply. */
typedef struct {
    const char *label, *template;
} pt_cell;

typedef struct {
    const char *title; /* a template over the whole reply; with no cells, a paragraph */
    const pt_cell *cells;
    const char *rows; /* a path (rows.h), for a table with the cells as columns; NULL: a cell on each line */
    const char *none; /* stands in for a table with no rows */
    const char *flag; /* shown only if this flag is set */
    /* A path to rows with a `launch`, whose commands are shown under the title: the first one's, or with
     * --commands every one's. The title is then a template over the row. */
    const char *launches;
    /* With `rows` and no cells: a paragraph for each row, and under it the row's `flags`, if it has any. */
    const char *each;
} pt_section;

#define PT_CELLS(...) ((const pt_cell[]){__VA_ARGS__, {0}})
#define PT_VIEW(...) ((const pt_section[]){__VA_ARGS__, {0}})

void pt_view_write(pt_out *out, pt_screen screen, const pt_section *view, const cJSON *reply,
                   const cJSON *flags);
