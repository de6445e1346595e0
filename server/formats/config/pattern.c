#include "formats/config/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Work is counted in quick matches. Backtracking has no bound of its own, so one that takes more steps is
 * tried again, and charged for all that it may take. */
enum { MAX_WORK = 1 << 20, COMPILE_WORK = 32, QUICK_STEPS = 256, SLOW_STEPS = 65536 };

/* Quantisers test for a substring or an ending, so "attn" finds self_attn, and "shared_expert" its plural.
 * But none that lists "gate" means gate_proj. */
static void translate_part(const char *part, char *out) {
    part += *part == '.';
    out = stpcpy(out, *part == '*' ? "" : "(^|[._])");
    bool in_set = false;
    for (; *part && (*part != '.' || part[1]); part++) {
        if (*part == '[' || *part == ']') in_set = *part == '[';
        if (in_set || *part == ']' || isalnum((unsigned char)*part))
            *out++ = (char)(*part == '!' ? '^' : *part);
        else if (*part == '*' || *part == '?')
            out = stpcpy(out, *part == '*' ? ".*" : ".");
        else
            out = stpcpy(out, (char[]){'\\', *part, '\0'});
    }
    stpcpy(out, "s?($|\\.)");
}

bool pt_matcher_spend(pt_matcher *m, int64_t work) {
    m->work += work;
    if (m->state == PT_MATCHER_WORKS && m->work > MAX_WORK) m->state = PT_MATCHER_SPENT;
    return m->state == PT_MATCHER_WORKS;
}

void pt_matcher_set(pt_matcher *m, const char *pattern, pt_pattern_style style) {
    size_t length = strlen(pattern);
    m->has_matched = false;
    if (!pt_matcher_spend(m, COMPILE_WORK + (int64_t)length / 8)) return;
    if (length > PT_MAX_PATTERN_BYTES) {
        m->state = PT_MATCHER_BAD_PATTERN;
        return;
    }
    char *translated = malloc(2 * length + 32);
    if (!translated) {
        m->state = PT_MATCHER_NO_MEMORY;
        return;
    }
    if (style == PT_PATTERN_PART) translate_part(pattern, translated);
    int fault;
    PCRE2_SIZE fault_at;
    pcre2_code_free(m->code);
    m->code = pcre2_compile(
        (PCRE2_SPTR)(style == PT_PATTERN_PART ? translated : pattern), PCRE2_ZERO_TERMINATED,
        PCRE2_NEVER_UTF | (style == PT_PATTERN_MATCH ? PCRE2_ANCHORED : 0), &fault, &fault_at, NULL);
    free(translated);
    if (!m->data) m->data = pcre2_match_data_create(1, NULL);
    if (!m->context) m->context = pcre2_match_context_create(NULL);
    if (!m->code) m->state = fault == PCRE2_ERROR_HEAP_FAILED ? PT_MATCHER_NO_MEMORY : PT_MATCHER_BAD_PATTERN;
    if (!m->data || !m->context) m->state = PT_MATCHER_NO_MEMORY;
}

static int match_within(pt_matcher *m, const char *name, uint32_t steps) {
    if (!pt_matcher_spend(m, steps / QUICK_STEPS)) return PCRE2_ERROR_NOMATCH;
    pcre2_set_match_limit(m->context, steps);
    return pcre2_match(m->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0, m->data, m->context);
}

bool pt_matcher_test(pt_matcher *m, const char *name) {
    int result = PCRE2_ERROR_MATCHLIMIT;
    for (uint32_t steps = QUICK_STEPS; result == PCRE2_ERROR_MATCHLIMIT && steps <= SLOW_STEPS; steps *= 4)
        result = match_within(m, name, steps);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        m->state = result == PCRE2_ERROR_NOMEMORY ? PT_MATCHER_NO_MEMORY : PT_MATCHER_SPENT;
    m->has_matched |= result >= 0;
    return result >= 0;
}

void pt_matcher_release(pt_matcher *m) {
    pcre2_code_free(m->code);
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
}
