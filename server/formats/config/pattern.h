/* The patterns with which quantisers pick modules, matched by PCRE2, whose syntax is Python's for this. */
#pragma once

#include "base/error.h"

enum { PT_MAX_PATTERN_BYTES = 8192 };

typedef enum {
    PT_PATTERN_PART,   /* of a name, as whole words; or a glob */
    PT_PATTERN_SEARCH, /* a regular expression, anywhere in the name */
    PT_PATTERN_MATCH,  /* or from its start */
} pt_pattern_style;

typedef enum {
    PT_MATCHER_WORKS,
    PT_MATCHER_BAD_PATTERN,
    PT_MATCHER_SPENT,
    PT_MATCHER_NO_MEMORY
} pt_matcher_state;

/* Holds one pattern at a time, and one bound on the work of them all. Start it zeroed. Once it has stopped
 * working, nothing matches. */
typedef struct {
    pt_matcher_state state;
    bool has_matched; /* with this pattern */
    int64_t work;
    struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *data;
    struct pcre2_real_match_context_8 *context;
} pt_matcher;

void pt_matcher_set(pt_matcher *matcher, const char *pattern, pt_pattern_style style);
bool pt_matcher_test(pt_matcher *matcher, const char *name);

/* Charges for other work, in quick matches. False once it has stopped working. */
bool pt_matcher_spend(pt_matcher *matcher, int64_t work);

void pt_matcher_release(pt_matcher *matcher);
