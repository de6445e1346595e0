/* The weight tensors that a block holds. Parameters, weight memory and every op that reads weights are
 * folds over this one list. */
#pragma once

#include "model/model.h"

typedef enum {
    PT_USE_PRODUCT, /* multiplies each token */
    PT_USE_LOOKUP,  /* one row is read for each token */
    PT_USE_NORM,
    PT_USE_OTHER, /* small, and read by an op that is more than its weights */
} pt_use;

/* How tensor parallelism divides a tensor. */
typedef enum {
    PT_SPLIT_NONE,     /* whole on every device */
    PT_SPLIT_ROWS,     /* each device makes a part of the output */
    PT_SPLIT_KV_HEADS, /* by rows, but no finer than one KV head */
    PT_SPLIT_COLUMNS,  /* each device takes a part of the input; the results are summed */
} pt_split;

typedef struct {
    const char *name;
    pt_use use;
    pt_split split;
} pt_role_info;
extern const pt_role_info pt_roles[PT_ROLE_COUNT];

/* True for the matrices of routed experts. */
bool pt_role_is_routed(pt_role role);

/* A matrix maps `columns` inputs to `rows` outputs. A norm has `rows` scales and one column. */
typedef struct {
    pt_role role;
    double rows, columns;
    double bias_elements;
    int copies, copies_used; /* routed experts: all of them, and those that a token chooses */
    double normed_elements;  /* for each token */
    bool borrowed;           /* a tied head, or what a draft head shares with its model */
} pt_tensor;

typedef struct {
    int count;
    pt_tensor at[24];
} pt_tensors;

void pt_block_tensors(const pt_model *model, const pt_block *block, pt_tensors *tensors);

/* All copies, with biases. */
double pt_tensor_bytes(const pt_block *block, const pt_tensor *tensor);

/* What one pass of a block keeps of a sequence: the elements of a cached entry, how many entries there are
 * for each token outside its window, and its state. */
double pt_block_cache_elements(const pt_block *block);
double pt_block_far_entries(const pt_block *block);
double pt_block_state_elements(const pt_block *block);
double pt_block_conv_channels(const pt_block *block);

/* The width of all that goes from block to block. */
double pt_stream_elements(const pt_model *model, const pt_block *block);

typedef struct {
    double parameters, active_parameters, weight_bytes;
    pt_format main_format; /* the one that holds most parameters */
} pt_model_totals;

pt_model_totals pt_model_total(const pt_model *model);
