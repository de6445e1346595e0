#include "formats/config/assign.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "model/quantise.h"

enum { ROUTED_ROLES = 3, ALL_EXPERTS = -1, MAX_PATH_BYTES = 192 };

/* Experts that entries named one by one. */
typedef struct {
    double count, bits;
    pt_format format; /* the last one's */
    bool differ;
} named_experts;

typedef struct pt_layer_modules {
    uint64_t roles; /* that it has, and that have names */
    pt_block *experts;
    named_experts named[ROUTED_ROLES];
} layer_modules;

/* One entry being applied. */
typedef struct {
    pt_assigner *a;
    const pt_naming *names;
    const char *entry;
    pt_format format;
    bool tries_all_spellings;
} assignment;

static uint64_t bit(int role) {
    _Static_assert(PT_ROLE_COUNT <= 64, "a role is a bit");
    return 1ULL << role;
}

static double bits_of(pt_format format, const pt_model *model) {
    return 8 * pt_format_bytes(format, 1, model->hidden) / model->hidden;
}

bool pt_assigner_start(pt_assigner *a, pt_reader *r, pt_format wide) {
    pt_model *model = r->model;
    *a = (pt_assigner){r, model, wide, .layers = calloc((size_t)model->layer_count, sizeof *a->layers)};
    if (!a->layers) pt_reader_fail(r, PT_INTERNAL, "out of memory");
    for (pt_walk at = {0}; a->layers && pt_walk_next(model, &at);) {
        layer_modules *layer = &a->layers[at.layer];
        if (at.block->kind == PT_BLOCK_EXPERTS) layer->experts = at.block;
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++)
            if (r->names.paths[tensor->role] && !pt_role_is_outside_layers(tensor->role))
                layer->roles |= bit(tensor->role);
    }
    return a->layers;
}

/* A block has one format for a role, so experts that differ get their mean width. */
static void blend_experts(const pt_model *model, const named_experts *named, int experts, pt_format *format) {
    if (named->count == 0 || (!named->differ && pt_format_equal(named->format, *format))) return;
    double others = named->count < experts ? experts - named->count : 0;
    double bits = (named->bits + others * bits_of(*format, model)) / (named->count + others);
    pt_math math = pt_format_math(others > named->count ? *format : named->format);
    bool are_alike = others == 0 && !named->differ;
    *format = are_alike ? named->format
                        : pt_format_with_math(pt_format_with_bits(pt_format_of(PT_PACKED), bits), math);
}

/* Entries were applied to whole layers, but blocks that are alike must stay equal bytes. */
static void forget_absent_roles(const pt_assigner *a, pt_block *block) {
    pt_tensors tensors;
    pt_block_tensors(a->model, block, &tensors);
    uint64_t held = 0;
    for (int i = 0; i < tensors.count; i++) held |= bit(tensors.at[i].role);
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++)
        if (!(held & bit(role))) block->formats[role] = a->wide;
}

void pt_assigner_finish(pt_assigner *a) {
    for (const layer_modules *layer = a->layers; layer && layer < a->layers + a->model->layer_count; layer++)
        for (int i = 0; layer->experts && i < ROUTED_ROLES; i++)
            blend_experts(a->model, &layer->named[i], layer->experts->experts,
                          &layer->experts->formats[PT_ROLE_EXPERT_GATE + i]);
    for (pt_walk at = {0}; pt_walk_next(a->model, &at);) forget_absent_roles(a, at.block);
    if (a->matcher.state == PT_MATCHER_NO_MEMORY) pt_reader_fail(a->reader, PT_INTERNAL, "out of memory");
    if (a->matcher.state == PT_MATCHER_SPENT) pt_assigner_give_up(a, "its patterns take too long to match");
    pt_matcher_release(&a->matcher);
    free(a->layers);
}

void pt_assigner_give_up(pt_assigner *a, const char *format, ...) {
    if (*a->model->unread) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(a->model->unread, sizeof a->model->unread, format, arguments);
    va_end(arguments);
}

static void set_in_layer(pt_assigner *a, int i, pt_role role, pt_format format) {
    pt_layer *layer = &a->model->layers[i];
    for (int j = 0; j < layer->count; j++) layer->blocks[j].formats[role] = format;
    if (pt_role_is_routed(role)) a->layers[i].named[role - PT_ROLE_EXPERT_GATE] = (named_experts){0};
}

static void set_everywhere(pt_assigner *a, pt_role role, pt_format format) {
    if (!pt_matcher_spend(&a->matcher, 1 + a->model->layer_count / 32)) return;
    a->model->embedding.formats[role] = a->model->head.formats[role] = format;
    for (int i = 0; i < a->model->layer_count; i++) set_in_layer(a, i, role, format);
}

void pt_assign_roles(pt_assigner *a, bool (*is_chosen)(pt_role), pt_format format) {
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++)
        if (is_chosen(role)) set_everywhere(a, role, format);
}

/* Quantisers leave routers, the head and the like alone unless an entry spells them out. */
static bool may_change(const assignment *rule, pt_role role) {
    if (pt_role_is_quantised(role) || !pt_format_is_quantised(rule->format)) return true;
    for (pt_options path = {rule->names->paths[role]}; pt_options_next(&path);) {
        const char *dot = strrchr(path.text, '.');
        if (strstr(rule->entry, dot ? dot + 1 : path.text)) return true;
    }
    return false;
}

static void apply(const assignment *rule, int i, pt_role role, int expert) {
    layer_modules *layer = &rule->a->layers[i];
    if (!may_change(rule, role)) return;
    if (expert == ALL_EXPERTS) {
        set_in_layer(rule->a, i, role, rule->format);
    } else if (expert < layer->experts->experts) {
        named_experts *named = &layer->named[role - PT_ROLE_EXPERT_GATE];
        named->differ |= named->count > 0 && !pt_format_equal(named->format, rule->format);
        named->format = rule->format;
        named->bits += bits_of(rule->format, rule->a->model);
        named->count++;
    }
}

/* Lists of these run to tens of thousands, and need no matcher. */
static void apply_path(const assignment *rule, int i, const char *rest) {
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++) {
        int expert;
        if (rule->a->layers[i].roles & bit(role) && pt_names_role(rule->names, role, rest, &expert))
            apply(rule, i, role, expert);
    }
}

static bool matches(const assignment *rule, int i, pt_role role, int expert) {
    for (pt_options stem = {rule->names->layers}; pt_options_next(&stem);)
        for (pt_options path = {rule->names->paths[role]}; pt_options_next(&path);) {
            if (!rule->tries_all_spellings) path.rest = NULL;
            if (strstr(path.text, "switch_")) continue; /* MLX's, which has no patterns */
            char name[MAX_PATH_BYTES], *mark = strchr(path.text, '#');
            if (mark) *mark = '\0';
            int length = snprintf(name, sizeof name, "%s.%d.%s", stem.text, i, path.text);
            if (mark) snprintf(name + length, sizeof name - (size_t)length, "%d%s", expert, mark + 1);
            if (pt_matcher_test(&rule->a->matcher, name)) return true;
        }
    return false;
}

/* Whether a pattern can tell one layer or expert from another, from `at` on. The 1 of "w1" does not count,
 * nor does a class for any number. */
static bool has_number(const char *at) {
    for (const char *start = at; at && *at; at++) {
        if (strncmp(at, "[0-9]+", 6) == 0 || strncmp(at, "\\d+", 3) == 0) at = strchr(at, '+');
        if (strncmp(at, "\\d", 2) == 0) return true;
        if (isdigit((unsigned char)*at) && (at == start || !isalpha((unsigned char)at[-1]))) return true;
    }
    return false;
}

static void match_role(const assignment *rule, pt_role role, int first, int last) {
    const layer_modules *layers = rule->a->layers;
    while (first <= last && !(layers[first].roles & bit(role))) first++;
    while (first < last && !(layers[last].roles & bit(role))) last--;
    if (first > last) return;
    bool by_expert = pt_role_is_routed(role) && has_number(strstr(rule->entry, "experts"));
    bool in_first = matches(rule, first, role, 0);
    bool by_layer = first < last && (has_number(rule->entry) || in_first != matches(rule, last, role, 0));
    for (int i = first; i <= last && rule->a->matcher.state == PT_MATCHER_WORKS; i++) {
        if (!(layers[i].roles & bit(role))) continue;
        for (int expert = 0; by_expert && expert < layers[i].experts->experts; expert++)
            if (matches(rule, i, role, expert)) apply(rule, i, role, expert);
        if (!by_expert && (by_layer ? matches(rule, i, role, 0) : in_first))
            apply(rule, i, role, ALL_EXPERTS);
    }
}

static bool matches_outside(const assignment *rule, pt_role role) {
    static const char *const roots = "|model.|language_model.|model.language_model.|language_model.model.";
    for (pt_options root = {roots}; pt_options_next(&root);)
        for (pt_options path = {rule->names->paths[role]}; pt_options_next(&path);) {
            char name[MAX_PATH_BYTES];
            snprintf(name, sizeof name, "%s%s", root.text, path.text);
            if (pt_matcher_test(&rule->a->matcher, name)) return true;
        }
    return false;
}

/* `only` is the one layer that it can match, or -1. */
static void match_all(const assignment *rule, int only) {
    pt_assigner *a = rule->a;
    for (pt_role role = 0; role < PT_ROLE_COUNT && a->matcher.state == PT_MATCHER_WORKS; role++)
        if (!pt_role_is_outside_layers(role))
            match_role(rule, role, only < 0 ? 0 : only, only < 0 ? a->model->layer_count - 1 : only);
        else if (only < 0 && matches_outside(rule, role) && may_change(rule, role))
            set_everywhere(a, role, rule->format);
}

/* Lists often have a pattern for each layer. This is the one that it spells out between dots, with no choice
 * or repeat around it; or -1. */
static int only_layer(const char *entry, pt_pattern_style style) {
    const char *dot = style == PT_PATTERN_PART ? "." : "\\.", *at = strstr(entry, "layers");
    size_t step = strlen(dot);
    if (!at || strcspn(entry, "([|") < (size_t)(at - entry)) return -1;
    at += strlen("layers");
    size_t digits = strncmp(at, dot, step) == 0 ? strspn(at + step, "0123456789") : 0;
    const char *after = at + step + digits;
    if (!digits || digits > 4 || strncmp(after, dot, step) != 0) return -1;
    if (style != PT_PATTERN_PART && (strspn(after + step, "?*{") || strchr(after, '|'))) return -1;
    return (int)strtol(at + step, NULL, 10);
}

/* A pattern that finds nothing under the published names may be written for others. One that does is not
 * tried on them: "mlp.*" may then mean the dense layers alone, where transformers calls the experts so too.
 */
static void apply_pattern(assignment *rule, pt_pattern_style style) {
    pt_assigner *a = rule->a;
    int only = only_layer(rule->entry, style);
    if (only >= a->model->layer_count) return;
    pt_matcher_set(&a->matcher, rule->entry, style);
    match_all(rule, only);
    rule->tries_all_spellings = true;
    if (!a->matcher.has_matched) match_all(rule, only);
    if (a->matcher.state == PT_MATCHER_BAD_PATTERN)
        pt_assigner_give_up(a, "the pattern \"%.56s\" is not valid", rule->entry);
}

void pt_assign_matches(pt_assigner *a, const char *expression, pt_format format) {
    apply_pattern(&(assignment){a, &a->reader->names, expression, format}, PT_PATTERN_MATCH);
}

void pt_assign(pt_assigner *a, const char *entry, pt_format format) {
    assignment rule = {a, &a->reader->names, entry, format};
    const char *rest;
    int layer = pt_layer_named(rule.names, entry, &rest);
    bool is_glob = strpbrk(entry, "*?[");
    if (strncmp(entry, "re:", 3) == 0)
        pt_assign_matches(a, entry + 3, format);
    else if (strpbrk(entry, "\\(^$+|") || strncmp(entry, ".*", 2) == 0)
        apply_pattern(&rule, PT_PATTERN_SEARCH);
    else if (!*entry || layer >= a->model->layer_count ||
             (layer < 0 && (pt_names_tower(entry) || pt_names_draft(entry))))
        return;
    else if (layer >= 0 && !is_glob)
        apply_path(&rule, layer, rest);
    else
        apply_pattern(&rule, PT_PATTERN_PART);
}

void pt_assign_each(pt_assigner *a, const cJSON *entries, pt_format format) {
    if (cJSON_IsString(entries)) pt_assign(a, entries->valuestring, format);
    const cJSON *entry;
    cJSON_ArrayForEach (entry, entries)
        if (cJSON_IsString(entry)) pt_assign(a, entry->valuestring, format);
}
