#include "formats/config/exemptions.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/quantise.h"

/* A pattern that picks layers by number is tried on every layer, so those are few. regcomp's time and memory
 * grow exponentially with nested repeats. */
enum { MAX_PATTERN_BYTES = 200, MAX_COSTLY = 128, MAX_REPEATS = 6 };

static const char *const modules[PT_ROLE_COUNT] = {
    [PT_ROLE_Q] = "self_attn.q_proj",
    [PT_ROLE_K] = "self_attn.k_proj",
    [PT_ROLE_V] = "self_attn.v_proj",
    [PT_ROLE_OUT] = "self_attn.o_proj",
    [PT_ROLE_Q_DOWN] = "self_attn.q_a_proj",
    [PT_ROLE_Q_UP] = "self_attn.q_b_proj",
    [PT_ROLE_KV_DOWN] = "self_attn.kv_a_proj_with_mqa",
    [PT_ROLE_K_UP] = "self_attn.kv_b_proj",
    [PT_ROLE_V_UP] = "self_attn.kv_b_proj",
    [PT_ROLE_INDEX_Q] = "self_attn.indexer.wq_b",
    [PT_ROLE_INDEX_K] = "self_attn.indexer.wk",
    [PT_ROLE_MIXER_IN] = "linear_attn.in_proj",
    [PT_ROLE_MIXER_GATES] = "linear_attn.in_proj",
    [PT_ROLE_MIXER_X] = "linear_attn.x_proj",
    [PT_ROLE_MIXER_DT] = "linear_attn.dt_proj",
    [PT_ROLE_MIXER_OUT] = "linear_attn.out_proj",
    [PT_ROLE_GATE] = "mlp.gate_proj",
    [PT_ROLE_UP] = "mlp.up_proj",
    [PT_ROLE_DOWN] = "mlp.down_proj",
    [PT_ROLE_EXPERT_GATE] = "mlp.experts.0.gate_proj",
    [PT_ROLE_EXPERT_UP] = "mlp.experts.0.up_proj",
    [PT_ROLE_EXPERT_DOWN] = "mlp.experts.0.down_proj",
    [PT_ROLE_SHARED_GATE] = "mlp.shared_expert.gate_proj",
    [PT_ROLE_SHARED_UP] = "mlp.shared_expert.up_proj",
    [PT_ROLE_SHARED_DOWN] = "mlp.shared_expert.down_proj",
    [PT_ROLE_LATENT_IN] = "mlp.fc1_latent_proj",
    [PT_ROLE_LATENT_OUT] = "mlp.fc2_latent_proj",
    [PT_ROLE_LAYER_PROJ] = "per_layer_projection",
};

/* Other families' words for those above, and Python's for POSIX's. */
static const struct {
    const char *theirs, *ours;
} synonyms[] = {
    {"language_model.", ""},
    {"language_model\\.", ""},
    {"backbone", "model"},
    {"feed_forward", "mlp"},
    {"block_sparse_moe", "mlp"},
    {"shared_experts", "shared_expert"},
    {"mamba", "linear_attn"},
    {"in_proj_qkvz", "in_proj"},
    {"in_proj_qkv", "in_proj"},
    {"\\d", "[0-9]"},
    {"(?:", "("},
};

typedef struct {
    char text[2 * MAX_PATTERN_BYTES + 32];
    enum { PART, GLOB, REGEX } kind;
    regex_t regex;
    bool says_mixer; /* Nemotron-H calls every block "mixer" */
} pattern;

static void reword(const char *entry, char *out, size_t size) {
    size_t length = strlen(out);
    while (*entry && length + 24 < size) {
        size_t i = 0;
        while (i < PT_COUNT(synonyms) &&
               (synonyms[i].theirs[0] != *entry ||
                strncmp(entry, synonyms[i].theirs, strlen(synonyms[i].theirs)) != 0))
            i++;
        if (i < PT_COUNT(synonyms)) {
            length = (size_t)(stpcpy(out + length, synonyms[i].ours) - out);
            entry += strlen(synonyms[i].theirs);
        } else {
            out[length++] = *entry++;
        }
    }
    out[length] = '\0';
}

static bool is_tame(const char *expression) {
    int repeats = 0;
    for (const char *at = expression; *at; at++) {
        if (*at == '{' || (*at == '\\' && at[1] >= '0' && at[1] <= '9')) return false;
        repeats += *at == '+' || *at == '*';
    }
    return repeats <= MAX_REPEATS;
}

/* Paths are matched with a dot at the end, so that "gate" finds the router but not "gate_proj". */
static bool compile(const char *entry, pattern *p) {
    if (strlen(entry) > MAX_PATTERN_BYTES) return false;
    p->kind = strncmp(entry, "re:", 3) == 0 ? REGEX : strpbrk(entry, "*?") ? GLOB : PART;
    p->says_mixer = strstr(entry, "mixer");
    stpcpy(p->text, p->kind == REGEX ? "^(" : p->kind == GLOB ? "*." : ".");
    reword(entry + (p->kind == REGEX ? 3 : 0), p->text, sizeof p->text);
    char *end = p->text + strlen(p->text);
    stpcpy(p->kind == PART && end - p->text > 1 && end[-1] == '.' ? end - 1 : end, p->kind == REGEX  ? ")"
                                                                                   : p->kind == GLOB ? ".*"
                                                                                                     : ".");
    return p->kind != REGEX ||
           (is_tame(p->text) && regcomp(&p->regex, p->text, REG_EXTENDED | REG_NOSUB) == 0);
}

static bool matches(const pattern *p, const char *layer_path, pt_role role) {
    const char *module = modules[role], *leaf = strchr(module, '.');
    char path[128], *end = stpcpy(path, layer_path);
    end = p->says_mixer && leaf ? stpcpy(stpcpy(end, "mixer"), leaf) : stpcpy(end, module);
    if (p->kind == REGEX) return regexec(&p->regex, path + 1, 0, NULL, 0) == 0;
    stpcpy(end, ".");
    return p->kind == GLOB ? fnmatch(p->text, path, 0) == 0 : strstr(path, p->text + 1) != NULL;
}

/* A bit for each role that the pattern names in layer i. */
static uint64_t roles_named(const pattern *p, int i) {
    _Static_assert(PT_ROLE_COUNT <= 64, "a role is a bit");
    char layer_path[32];
    snprintf(layer_path, sizeof layer_path, ".model.layers.%d.", i);
    uint64_t roles = 0;
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++)
        if (modules[role] && matches(p, layer_path, role)) roles |= 1ULL << role;
    return roles;
}

/* Only the block's own tensors change, so that blocks which are alike stay equal bytes. */
static void exempt(const pt_model *model, pt_layer *layer, uint64_t roles, pt_format plain) {
    for (pt_block *block = layer->blocks; roles && block < layer->blocks + layer->count; block++) {
        pt_tensors tensors;
        pt_block_tensors(model, block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++)
            if (roles >> tensor->role & 1) block->formats[tensor->role] = plain;
    }
}

/* The one layer that a path names, or -1. */
static long layer_named(const pattern *p) {
    const char *at = p->kind == REGEX ? NULL : strstr(p->text, ".layers.");
    char *end = NULL;
    long layer = at ? strtol(at + strlen(".layers."), &end, 10) : -1;
    return at && end > at + strlen(".layers.") && *end == '.' ? layer : -1;
}

void pt_apply_exemptions(pt_model *model, const cJSON *list, pt_format plain, pt_warnings *warnings) {
    int costly = 0;
    const cJSON *entry;
    cJSON_ArrayForEach (entry, list) {
        pattern p;
        char quote[PT_QUOTE_BYTES];
        if (!cJSON_IsString(entry) || costly == MAX_COSTLY || !compile(entry->valuestring, &p)) {
            pt_warn(warnings,
                    "quantization_config's exemptions from %s on are too many or too intricate to follow, "
                    "so the weights may be larger than shown.",
                    pt_json_quote(entry, quote));
            return;
        }
        long only = layer_named(&p);
        if (only >= 0 && only < model->layer_count)
            exempt(model, &model->layers[only], roles_named(&p, (int)only), plain);
        if (only >= 0) continue;

        bool by_number = p.kind != PART && strpbrk(p.text, "0123456789");
        costly += by_number || p.kind == REGEX;
        uint64_t roles = roles_named(&p, 0);
        for (int i = 0; i < model->layer_count; i++)
            exempt(model, &model->layers[i], by_number ? roles_named(&p, i) : roles, plain);
        if (p.kind == REGEX) regfree(&p.regex);
    }
}
