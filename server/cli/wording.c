#include "cli/wording.h"

#include <string.h>

#include "cli/files.h"

static const char *const phrases[][2] = {
    {"GET /api/v1/hardware", "`pertoken hardware`"},
    {"GET /api/v1/engines", "`pertoken engines`"},
    {"GET /api/v1/backends", "`pertoken backends`"},
    {"in /backends", "in `pertoken backends`"},
    {"no stored profile", "no profile"},
    {"backend browser needs an adapter, and a page to run on", "--backend browser needs a page to run on"},
    {"only /training", "only `pertoken training`"},
    {"a profile as an object", "its JSON file"},
    {"sweep needs values", "sweep needs --values"},
    {"use overrides", "use flags such as --overrides.kv-heads"},
    {"such as [1024, 8192]", "such as 1k,8k"},
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const pt_flag *flag_called(const pt_flags *flags, const char *word, size_t size) {
    for (const pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++) {
        const char *name = flag->given && !memchr(word, '.', size) ? flag->field->name : flag->path;
        bool is_bare = flag->field->shape == PT_SHAPE_MODEL || (flag->field->members && !flag->given);
        if (!is_bare && strlen(name) == size && strncmp(name, word, size) == 0) return flag;
    }
    return NULL;
}

/* A name such as "batch" is also a plain word, so it takes the sentence to tell. */
static bool means_a_field(const char *before, const char *word, size_t size) {
    static const char *const verbs[] = {" is ", " must ", " cannot ", " applies ", " has ", " plays ", " \""};
    static const char *const leads[] = {"set ", "Set ", "given with ", "is for ", "are for ", "; use "};
    if (strstr(before, "must be one of ")) return false;
    if (strcspn(word, "_.") < size) return true;
    for (size_t i = 0; i < PT_COUNT(verbs); i++)
        if (!*before && starts_with(word + size, verbs[i])) return true;
    for (size_t i = 0; i < PT_COUNT(leads); i++)
        if (pt_has_suffix(before, leads[i])) return true;
    const char *flag = strstr(before, "--");
    while (flag && strstr(flag + 1, "--")) flag = strstr(flag + 1, "--");
    flag = flag ? flag + strcspn(flag, " ") : "";
    return strcmp(flag, " or ") == 0 || strcmp(flag, " and ") == 0;
}

/* Returns how much of `text` it has dealt with. */
static size_t reword_next(pt_out *out, const pt_flags *flags, const char *text) {
    for (size_t i = 0; i < PT_COUNT(phrases); i++)
        if (starts_with(text, phrases[i][0])) {
            pt_out_text(out, phrases[i][1]);
            return strlen(phrases[i][0]);
        }
    size_t size = *text == '"' ? 1 + strcspn(text + 1, "\"") : strcspn(text, " ,;:()`\"");
    if (!size || (*text == '"' && text[size])) size++;
    if (size > 1 && text[size - 1] == '.') size--;
    const pt_flag *flag = flag_called(flags, text, size);
    if (flag && means_a_field(out->failed ? "" : out->text, text, size))
        pt_out_text(out, flag->name);
    else
        pt_out_bytes(out, text, size);
    return size;
}

void pt_reword(const pt_flags *flags, char text[PT_MESSAGE_BYTES]) {
    static const pt_flags none;
    pt_out out = {0};
    pt_out_text(&out, "");
    if (starts_with(text, "in line ")) flags = &none; /* these names are a file's columns */
    for (const char *at = text; *at;) at += reword_next(&out, flags, at);
    if (!out.failed) snprintf(text, PT_MESSAGE_BYTES, "%s", out.text);
    pt_out_release(&out);
}
