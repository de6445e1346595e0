#include "cli/view.h"

#include <assert.h>
#include <string.h>

#include "cli/rows.h"
#include "cli/template.h"

enum { MAX_COLUMNS = 16, GAP = 2 };

typedef struct {
    pt_out *out;
    pt_screen screen;
    const cJSON *whole; /* the reply as one row */
    pt_out cell;        /* the last one filled */
    bool is_number;
} page;

static const char *fill(page *p, const char *template, const cJSON *row) {
    p->cell.length = 0;
    p->is_number = pt_template_fill(&p->cell, template, row);
    if (p->cell.failed) return "";
    pt_neutralise(p->cell.text);
    return p->cell.text;
}

static int width_of(const char *text) {
    return pt_text_width(text, strlen(text));
}

static void begin_section(page *p, const pt_section *section) {
    if (p->out->length) pt_out_text(p->out, "\n");
    const char *title = section->title ? fill(p, section->title, p->whole) : "";
    if (*title) pt_put_wrapped(p->out, title, 0, p->screen.columns);
}

static void write_lines(page *p, const pt_section *section) {
    int width = 0;
    for (const pt_cell *cell = section->cells; cell->label; cell++)
        if (*fill(p, cell->template, p->whole)) width = (int)pt_max(width, width_of(cell->label) + GAP);
    if (width) begin_section(p, section);
    for (const pt_cell *cell = section->cells; cell->label; cell++) {
        const char *text = fill(p, cell->template, p->whole);
        if (!*text) continue;
        pt_put_bold(p->out, p->screen, cell->label);
        pt_put_spaces(p->out, width - width_of(cell->label));
        pt_put_wrapped(p->out, text, width, p->screen.columns);
    }
}

typedef struct {
    const pt_cell *cell;
    int width;
    bool to_the_right;
} column;

/* With no row, the labels. Spaces wait for text to follow them, so that no line ends in any. */
static void write_row(page *p, const column *columns, int count, const cJSON *row) {
    int spaces = 0;
    for (const column *c = columns; c < columns + count; c++) {
        const char *text = row ? fill(p, c->cell->template, row) : fill(p, c->cell->label, p->whole);
        int slack = c->width - width_of(text);
        if (*text) {
            pt_put_spaces(p->out, spaces + (c->to_the_right ? slack : 0));
            pt_put_bold(p->out, row ? (pt_screen){0} : p->screen, text);
            spaces = c->to_the_right ? -slack : 0;
        }
        spaces += slack + GAP;
    }
    pt_out_text(p->out, "\n");
}

static void write_table(page *p, const pt_section *section, const cJSON *rows) {
    column columns[MAX_COLUMNS];
    int count = 0;
    for (const pt_cell *cell = section->cells; cell->label; cell++) {
        column c = {cell, 0, true};
        for (const cJSON *row = rows->child; row; row = row->next) {
            c.width = (int)pt_max(c.width, width_of(fill(p, cell->template, row)));
            c.to_the_right &= p->is_number || !p->cell.length;
        }
        if (!c.width) continue;
        c.width = (int)pt_max(c.width, width_of(fill(p, cell->label, p->whole)));
        assert(count < MAX_COLUMNS);
        columns[count++] = c;
    }
    if (!count && section->none) begin_section(p, &(pt_section){section->none});
    if (!count) return;
    begin_section(p, section);
    write_row(p, columns, count, NULL);
    for (const cJSON *row = rows->child; row; row = row->next) write_row(p, columns, count, row);
}

/* Indented but never wrapped, so that it can be pasted. */
static void write_verbatim(page *p, const char *title, const char *text) {
    if (!text) return;
    pt_put_wrapped(p->out, title, 0, p->screen.columns);
    while (*text) {
        int length = (int)strcspn(text, "\n");
        p->cell.length = 0;
        pt_out_format(&p->cell, "%.*s", length, text);
        if (p->cell.failed) return;
        pt_neutralise(p->cell.text);
        pt_out_format(p->out, "  %s\n", p->cell.text);
        text += length + (text[length] == '\n');
    }
}

static void write_launch(page *p, const char *title, const cJSON *row) {
    if (!pt_json_get(row, "launch.command")) return;
    pt_out_text(p->out, "\n");
    pt_put_wrapped(p->out, fill(p, title, row), 0, p->screen.columns);
    pt_out_format(p->out, "  %s\n", fill(p, "{launch.command}", row));
    static const char *const parts[][2] = {
        {"launch.other_nodes", "On each other node:"},
        {"launch.config", "With this as options.yml:"},
        {"launch.router", "To join the workers:"},
        {"launch.router_config", "With this as router.yml:"},
    };
    for (size_t i = 0; i < PT_COUNT(parts); i++)
        write_verbatim(p, parts[i][1], cJSON_GetStringValue(pt_json_get(row, parts[i][0])));
    const cJSON *note;
    cJSON_ArrayForEach (note, pt_json_get(row, "launch.notes"))
        pt_put_wrapped(p->out, note->valuestring, 0, p->screen.columns);
    if (pt_json_get(row, "launch.log"))
        pt_put_wrapped(p->out, fill(p, "Its log should say about: {launch.log}", row), 0, p->screen.columns);
}

static void write_launches(page *p, const pt_section *section, const cJSON *reply, bool of_all) {
    cJSON *rows = pt_rows_of(reply, section->launches);
    p->out->failed |= !rows;
    for (const cJSON *row = rows ? rows->child : NULL; row; row = of_all ? row->next : NULL)
        write_launch(p, section->title, row);
    cJSON_Delete(rows);
}

/* A long line goes on after a backslash, so that it can still be pasted. */
static void write_flags(page *p, const char *flags) {
    enum { INDENT = 2, BACKSLASH = 2 };
    int used = 0;
    while (*flags) {
        const char *next = strstr(flags, " --");
        int size = (int)(next ? (size_t)(next - flags) : strlen(flags));
        if (used && p->screen.columns && used + 1 + size + BACKSLASH > p->screen.columns) {
            pt_out_text(p->out, " \\\n");
            used = 0;
        }
        int spaces = used ? 1 : INDENT;
        pt_out_format(p->out, "%*s%.*s", spaces, "", size, flags);
        used += spaces + size;
        flags += size + !!next;
    }
    if (used) pt_out_text(p->out, "\n");
}

static void write_paragraphs(page *p, const pt_section *section, const cJSON *rows) {
    if (rows->child) begin_section(p, section);
    for (const cJSON *row = rows->child; row; row = row->next) {
        pt_put_wrapped(p->out, fill(p, section->each, row), 0, p->screen.columns);
        write_flags(p, fill(p, "{flags}", row));
    }
}

static void write_section(page *p, const pt_section *section, const cJSON *reply, const cJSON *flags) {
    if (section->launches) {
        write_launches(p, section, reply, cJSON_IsTrue(pt_json_get(flags, "commands")));
    } else if (section->rows) {
        cJSON *rows = pt_rows_of(reply, section->rows);
        if (rows) (section->each ? write_paragraphs : write_table)(p, section, rows);
        p->out->failed |= !rows;
        cJSON_Delete(rows);
    } else if (section->cells) {
        write_lines(p, section);
    } else if (*fill(p, section->title, p->whole)) {
        begin_section(p, section);
    }
}

void pt_view_write(pt_out *out, pt_screen screen, const pt_section *view, const cJSON *reply,
                   const cJSON *flags) {
    cJSON *whole = pt_rows_of(reply, "");
    page p = {.out = out, .screen = screen, .whole = whole ? whole->child : NULL};
    for (; view->title || view->cells || view->each; view++)
        if (!view->flag || cJSON_IsTrue(pt_json_get(flags, view->flag)))
            write_section(&p, view, reply, flags);
    out->failed |= !whole || p.cell.failed;
    pt_out_release(&p.cell);
    cJSON_Delete(whole);
}
