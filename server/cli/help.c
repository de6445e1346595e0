#include "cli/help.h"

#include <string.h>

#include "cli/values.h"

enum { PIPED_COLUMNS = 100, COMMAND_INDENT = 14, FLAG_INDENT = 29 };

const char *const pt_help_terms[][2] = {
    {"MODEL", "a preset (see `pertoken models`), a config.json, a GGUF file, a folder with one of those, or "
              "- for standard input"},
    {"DEVICE", "a profile's id (see `pertoken hardware`), or its JSON file"},
    {"N", "a whole number; 128k is 131072, and 1M is 1048576"},
    {"X", "any number; 60k is 60000, 15T is 15e12, and 40% is 0.4"},
    {"TIME", "seconds, or such as 50ms"},
    {0},
};

static int columns_of(pt_screen screen) {
    return screen.columns ? screen.columns : PIPED_COLUMNS;
}

static void put_heading(pt_out *out, pt_screen screen, const char *heading) {
    pt_out_text(out, "\n");
    pt_put_bold(out, screen, heading);
    pt_out_text(out, "\n");
}

static void put_entry(pt_out *out, pt_screen screen, const char *term, const char *meaning, int indent) {
    int slack = indent - 2 - (int)strlen(term);
    pt_put_spaces(out, 2);
    pt_out_text(out, term);
    if (slack < 2) pt_out_text(out, "\n");
    pt_put_spaces(out, slack < 2 ? indent : slack);
    pt_put_wrapped(out, meaning, indent, columns_of(screen));
}

static void put_example(pt_out *out, const char *example) {
    pt_out_text(out, "  pertoken ");
    pt_out_text(out, example);
    pt_out_text(out, "\n");
}

void pt_help_write(pt_out *out, pt_screen screen) {
    pt_out_text(out, "pertoken " PT_TAGLINE ".\n\nUsage: pertoken COMMAND [MODEL] [FLAG]...\n");
    put_heading(out, screen, "Commands:");
    for (const pt_command *const *command = pt_commands; *command; command++)
        if ((*command)->summary)
            put_entry(out, screen, (*command)->name, (*command)->summary, COMMAND_INDENT);
    put_heading(out, screen, "Examples:");
    for (int i = 0; i < 4; i++) put_example(out, pt_commands[i]->examples[0]);
    put_heading(out, screen, "Values:");
    for (int i = 0; pt_help_terms[i][0]; i++)
        put_entry(out, screen, pt_help_terms[i][0], pt_help_terms[i][1], COMMAND_INDENT);
    pt_out_text(out, "\n");
    pt_put_wrapped(
        out,
        "Answers are tables, unless you ask for --json or --csv. Your runs, profiles and calibrations are "
        "kept in --data-dir. `pertoken COMMAND --help` lists a command's flags, and --version gives the "
        "version.",
        0, columns_of(screen));
}

static void put_default(pt_out *out, const pt_field *field) {
    bool is_number = field->type == PT_FIELD_INT || field->type == PT_FIELD_REAL;
    char text[PT_FLAG_BYTES];
    if (!pt_field_has_default(field) || field->type == PT_FIELD_BOOL) return;
    if (field->fallback == INT32_MAX || strstr(field->doc, "by default")) return;
    if (is_number)
        snprintf(text, sizeof text, " (default %.15g)", field->fallback);
    else
        snprintf(text, sizeof text, " (default %s)", field->choices[(int)field->fallback]);
    pt_out_text(out, text);
}

static void write_flag(pt_out *out, pt_screen screen, const pt_flags *flags, const pt_flag *flag,
                       pt_entry_writer *write) {
    const pt_field *field = flag->field;
    const char *placeholder = pt_value_placeholder(flag), *doc = pt_value_doc(flag);
    bool is_on = field->type == PT_FIELD_BOOL && field->fallback != 0,
         says_off = strncmp(doc, "false: ", 7) == 0;
    char term[2 * PT_FLAG_BYTES], spelled[PT_MESSAGE_BYTES];
    snprintf(term, sizeof term, "--%s%s%s%s",
             !is_on     ? ""
             : says_off ? "no-"
                        : "[no-]",
             flag->name + 2, *placeholder ? " " : "", placeholder);
    snprintf(spelled, sizeof spelled, "%s", doc + (is_on && says_off ? 7 : 0));
    pt_flags_respell(flags, spelled);

    pt_out meaning = {0};
    pt_out_text(&meaning, spelled);
    for (int i = 0; field->choices && field->choices[i]; i++) {
        pt_out_text(&meaning, i ? ", " : strpbrk(spelled, ":;") ? "; one of " : ": ");
        pt_out_text(&meaning, field->choices[i]);
    }
    if (is_on && !says_off) pt_out_text(&meaning, " (on by default)");
    put_default(&meaning, field);
    if (!meaning.failed) write(out, screen, term, meaning.text);
    out->failed |= meaning.failed;
    pt_out_release(&meaning);
}

enum { REQUIRED, REQUIRED_MEMBERS, FIELDS, MEMBERS, OPTIONS, ROUNDS };

static int round_of(const pt_flag *flag) {
    if (flag->parent) return flag->parent->required ? REQUIRED_MEMBERS : MEMBERS;
    return flag->field->required ? REQUIRED : flag->is_option ? OPTIONS : FIELDS;
}

static void write_heading(pt_out *out, pt_screen screen, const pt_flag *flag, bool follows_fields,
                          pt_entry_writer *write) {
    char heading[4 * PT_FLAG_BYTES];
    if (flag->parent)
        snprintf(heading, sizeof heading, "The %s (also as --%s.NAME):", flag->parent->name,
                 flag->parent->name);
    write(out, screen,
          flag->parent            ? heading
          : flag->field->required ? "Required:"
          : follows_fields        ? "Other flags:"
                                  : "Flags:",
          NULL);
}

void pt_help_list_flags(pt_out *out, pt_screen screen, const pt_command *command, pt_entry_writer *write) {
    pt_flags flags;
    pt_flags_gather(&flags, command);
    const pt_flag *last = NULL;
    for (int round = 0; round < ROUNDS; round++)
        for (const pt_flag *flag = flags.at; flag < flags.at + flags.count; flag++) {
            if (round_of(flag) != round || (flag->field->members && flag->field->shape == PT_SHAPE_ANY))
                continue;
            if (!last || round_of(last) != round || last->parent != flag->parent)
                write_heading(out, screen, flag, round == OPTIONS && last && round_of(last) >= FIELDS, write);
            write_flag(out, screen, &flags, flag, write);
            last = flag;
        }
}

static void put_flag(pt_out *out, pt_screen screen, const char *term, const char *meaning) {
    if (meaning)
        put_entry(out, screen, term, meaning, FLAG_INDENT);
    else
        put_heading(out, screen, term);
}

void pt_help_write_command(pt_out *out, pt_screen screen, const pt_command *command) {
    char usage[128];
    snprintf(usage, sizeof usage, "Usage: pertoken %s%s%s\n\n", command->name, *command->usage ? " " : "",
             command->usage);
    pt_out_text(out, usage);
    pt_put_wrapped(out, command->about, 0, columns_of(screen));
    if (command->examples[0]) put_heading(out, screen, "Examples:");
    for (const char *const *example = command->examples; *example; example++) put_example(out, *example);
    pt_help_list_flags(out, screen, command, put_flag);
}
