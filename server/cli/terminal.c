#include "cli/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

enum { MIN_COLUMNS = 60, MAX_COLUMNS = 100, NOT_UTF8 = 0x110000 };

pt_screen pt_screen_of(FILE *stream) {
    if (!isatty(fileno(stream))) return (pt_screen){0};
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    const char *kind = getenv("TERM"), *plain = getenv("NO_COLOR");
    return (pt_screen){.columns =
                           size.ws_col ? (int)pt_min(pt_max(size.ws_col, MIN_COLUMNS), MAX_COLUMNS) : 80,
                       .styled = kind && strcmp(kind, "dumb") != 0 && !(plain && *plain)};
}

/* Steps over one character, or over one byte that starts none. */
static uint32_t take_character(const char **text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)(*text)++;
    if (*at < 0x80) return *at;
    int more = (*at >= 0xC0) + (*at >= 0xE0) + (*at >= 0xF0);
    uint32_t code = *at & 0x7F >> more;
    for (int i = 1; i <= more; i++) {
        if ((at[i] & 0xC0) != 0x80) return NOT_UTF8;
        code = code << 6 | (at[i] & 0x3F);
    }
    if (!more || code < least[more] || code >= NOT_UTF8 || code >> 11 == 0xD800 >> 11) return NOT_UTF8;
    *text += more;
    return code;
}

/* The last two ranges break lines, or turn the rest of one around. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void pt_neutralise(char *text) {
    char *out = text;
    for (const char *at = text; *at;) {
        const char *start = at;
        uint32_t code = take_character(&at);
        if (is_control(code) || code == NOT_UTF8)
            *out++ = code == '\t' || code == '\n' || code == '\r' ? ' ' : '?';
        else
            while (start < at) *out++ = *start++;
    }
    *out = '\0';
}

/* The C library knows widths only under a UTF-8 locale, which the user's need not be. */
static int character_width(uint32_t code) {
    static locale_t utf8;
    if (code < 0x300) return 1;
    if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : width;
}

int pt_text_width(const char *text, size_t size) {
    int width = 0;
    for (const char *end = text + size; text < end;) width += character_width(take_character(&text));
    return width;
}

void pt_put_spaces(pt_out *out, int count) {
    while (count-- > 0) pt_out_text(out, " ");
}

void pt_put_bold(pt_out *out, pt_screen screen, const char *text) {
    if (screen.styled) pt_out_text(out, "\033[1m");
    pt_out_text(out, text);
    if (screen.styled) pt_out_text(out, "\033[0m");
}

void pt_put_wrapped(pt_out *out, const char *text, int indent, int columns) {
    for (int column = indent; *text;) {
        size_t gap = strspn(text, " "), size = gap + strcspn(text + gap, " ");
        if (columns && column > indent && column + pt_text_width(text, size) > columns) {
            pt_out_text(out, "\n");
            pt_put_spaces(out, column = indent);
            text += gap, size -= gap;
        }
        pt_out_bytes(out, text, size);
        column += pt_text_width(text, size);
        text += size;
    }
    pt_out_text(out, "\n");
}

void pt_tell(const char *lead, const char *text) {
    char safe[2 * PT_MESSAGE_BYTES];
    snprintf(safe, sizeof safe, "%s", text);
    pt_neutralise(safe);
    pt_screen screen = pt_screen_of(stderr);
    pt_out line = {0};
    pt_put_bold(&line, screen, lead);
    pt_put_wrapped(&line, safe, (int)strlen(lead), screen.columns);
    fputs(line.failed ? safe : line.text, stderr);
    pt_out_release(&line);
}
