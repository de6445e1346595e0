#include "formats/shell.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+-";

void pt_shell_words(pt_out *command, const char *format, ...) {
    char words[PT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    pt_out_format(command, "%s%s", command->length ? " " : "", words);
}

static void add_word(pt_out *command, const char *prefix, const char *text) {
    const char *quote = text[strspn(text, PLAIN)] ? "'" : "";
    pt_out_format(command, " %s%s", quote, prefix);
    for (const char *at = text; *at; at++) {
        /* Outside the quotes a backslash is safe in fish too, which reads one within them as an escape. */
        if (*at == '\'' || *at == '\\')
            pt_out_format(command, "'\\%c'", *at);
        else
            pt_out_bytes(command, at, 1);
    }
    pt_out_text(command, quote);
}

void pt_shell_text(pt_out *command, const char *text) {
    add_word(command, "", text);
}

void pt_shell_path(pt_out *command, const char *path) {
    add_word(command, *path == '-' ? "./" : "", path); /* or it would be read as a flag */
}
