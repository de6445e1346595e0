/* A family is a row that says, for each setting, which key holds it and what it is when the key is absent.
 * What a row leaves out comes from the row that it is `like`, and at last from the table in settings.c. */
#pragma once

#include "formats/config/modules.h"
#include "formats/files.h"
#include "formats/json_in.h"
#include "model/model.h"

/* A null is 0. Where 0 is no size, its meaning is given. */
/* clang-format off */
typedef enum {
    HIDDEN, LAYERS, VOCAB, CONTEXT, TIED,
    POSITIONS,         /* a learned table of CONTEXT rows */
    EMBEDDING_WIDTH,   /* 0: HIDDEN */
    EMBEDDING_NORM, FINAL_NORM, HEAD_BIAS, NORM_BIAS,
    MIXER_NORMS, FEED_NORMS,

    HEADS,
    KV_HEADS,          /* 0: HEADS */
    HEAD_DIM,          /* 0: HIDDEN / HEADS */
    V_DIM,             /* 0: HEAD_DIM */
    MULTI_QUERY, QKV_BIAS, OUT_BIAS, FUSED_QKV, SINKS,
    OUTPUT_GATE,       /* as half of Q's matrix */
    GATE_MATRIX, GATE_PER_HEAD,
    QK_NORM, QK_NORM_KIND,

    /* Without layer_types, a layer slides if it is within these bounds and not every FULL_EVERY-th. */
    WINDOW, USE_WINDOW, CHUNKED, FULL_EVERY, FIRST_WINDOW_LAYER, WINDOW_LAYERS_END,

    KV_RANK,           /* 0: attention is not latent */
    Q_RANK, NOPE_DIM, ROPE_DIM, INDEX_HEADS, INDEX_DIM, INDEX_TOP_K,

    /* With a recurrent MIXER, one layer in each period attends. An offset of -1 is the period's last. */
    MIXER, ATTENTION_PERIOD, ATTENTION_OFFSET,
    EXPAND, MIXER_HEADS, MIXER_HEAD_DIM, MIXER_V_DIM, MIXER_GROUPS, STATE_DIM, CONV_KERNEL, CONV_BIAS,
    MIXER_BIAS, MIXER_INNER_NORMS,
    MIXER_WIDTH,       /* 0: EXPAND x HIDDEN */
    DT_RANK,           /* 0 or "auto": HIDDEN / 16 */

    HAS_MLP, GATED, MLP_BIAS,
    WIDTH,             /* 0: 4 x HIDDEN */

    EXPERTS,           /* 0: dense */
    TOP_K, EXPERT_WIDTH, EXPERT_BIAS, FIRST_EXPERT_LAYER, EXPERT_PERIOD, EXPERT_OFFSET,
    SHARED_EXPERTS,
    SHARED_WIDTH,      /* 0: SHARED_EXPERTS x EXPERT_WIDTH */
    SHARED_ROUTER, SHARED_BIAS, LATENT_WIDTH,
    SETTING_COUNT
} pt_setting;
/* clang-format on */

typedef struct {
    bool has_keys, has_fallback; /* else inherited */
    const char *keys;            /* the first present of "a|b|part.c" counts; NULL: always the fallback */
    int fallback;
} pt_rule;

/* What one layer holds. */
typedef struct {
    bool attends, recurs, slides, has_mlp, has_experts;
} pt_layer_plan;

typedef struct pt_reader pt_reader;

/* For what settings cannot say. Each hook may be NULL. */
typedef struct {
    void (*settle)(pt_reader *);                         /* once the settings are read */
    void (*plan)(pt_reader *, int i, pt_layer_plan *);   /* before layer i is built */
    void (*finish)(pt_reader *, int i, pt_layer *layer); /* after */
} pt_oddity;

typedef struct {
    const char *model_type, *like;
    pt_rule rules[SETTING_COUNT];
    const pt_oddity *oddity;
    const pt_naming *names;
    const char *part; /* the member that holds the model, if not text_config */
    bool wraps_any;   /* its text_config may be of any family */

    /* llama.cpp's names for it, as "a|b", if no earlier row has them. They are not inherited. */
    const char *gguf;
    bool gguf_implies_window; /* its files may leave the window's size out */
} pt_family;

/* Ends with a NULL model_type. */
extern const pt_family pt_families[];

/* In oddities/. */
extern const pt_oddity pt_falcon, pt_mpt, pt_opt, pt_stablelm, pt_smollm3, pt_exaone4, pt_muse, pt_nanbeige,
    pt_mllama, pt_nemotron_nas, pt_mistral_params;
extern const pt_oddity pt_llama4, pt_mimo_flash, pt_mimo, pt_ernie, pt_ling, pt_step3, pt_deepseek;
extern const pt_oddity pt_glm_dsa, pt_minimax_m3, pt_deepseek_v4;
extern const pt_oddity pt_gemma3n, pt_gemma4, pt_gemma4_unified;
extern const pt_oddity pt_jamba, pt_nemotron_h, pt_lfm2, pt_kimi_linear;
extern const pt_oddity pt_bert, pt_vit, pt_clip_text;

/* The first error sticks and later reads return their fallback, so that readers need not check each. */
struct pt_reader {
    const cJSON *top, *text; /* the file, and the decoder's part of it */
    const pt_oddity *oddity;
    const pt_files *files; /* beside it; or NULL */
    pt_naming names;
    int is[SETTING_COUNT];
    const char *key[SETTING_COUNT]; /* what errors call each setting */
    pt_model *model;
    pt_warnings *warnings;
    pt_error *error;
    bool failed, has_measured_towers;
};

#define pt_reader_fail(reader, ...)                                                                          \
    ((reader)->failed ? (void)0 : ((reader)->failed = true, pt_error_set((reader)->error, __VA_ARGS__)))

const pt_family *pt_family_find(const char *model_type);
const pt_family *pt_family_of_gguf(const char *architecture);

/* What the setting is when a file says nothing. */
int pt_family_default(const pt_family *family, pt_setting setting);

void pt_read_settings(pt_reader *reader, const pt_family *family);
void pt_build_layers(pt_reader *reader);
void pt_read_quantization(pt_reader *reader);
void pt_read_towers(pt_reader *reader);
void pt_read_weights(pt_reader *reader);

/* A draft head's config is that of its few layers, with some keys more. It is read as a model first. */
bool pt_is_eagle(const pt_reader *reader);
void pt_read_eagle(pt_reader *reader);
void pt_refuse_other_drafts(pt_reader *reader);

/* A key that only an oddity reads. A null is 0. */
int pt_read_int(pt_reader *reader, const char *key, int fallback, int max);
bool pt_read_switch(pt_reader *reader, const char *key, bool fallback);
const cJSON *pt_read_key(const pt_reader *reader, const char *keys);

/* Where transformers ignores a key, so do we, aloud. */
void pt_warn_if_ignored(pt_reader *reader, const char *key, int used);

/* Fails if the key is there, and is not false, 0 or null. */
void pt_refuse_feature(pt_reader *reader, const char *key);

/* How many layers the file has for multi-token prediction, after its own. */
int pt_read_draft_layers(const pt_reader *reader);

/* Layer i's entry in a list with one for each layer; NULL if the list is absent or empty. */
const cJSON *pt_read_layer_entry(pt_reader *reader, const char *key, int i);

/* The same of a list of 0 and 1. */
bool pt_read_layer_flag(pt_reader *reader, const char *key, int i, bool fallback);

/* Whether a list of layer numbers holds i. */
bool pt_list_holds(const cJSON *list, int i);

/* Sets what a name in layer_types says of a layer. */
void pt_plan_from_type(pt_reader *reader, const cJSON *type, pt_layer_plan *plan);
