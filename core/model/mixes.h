/* llama.cpp's mixes: which of its types each tensor gets in a file that is called "Q4_K_M". */
#pragma once

#include "model/tensors.h"

/* Which layers get another type. */
typedef enum {
    PT_NO_LAYER,
    PT_EVERY_LAYER,
    PT_FIRST_TWO,
    PT_FIRST_FOUR,
    PT_FIRST_EIGHTH,
    PT_FIRST_SIXTEENTH,
    PT_MIDDLE_LAYERS,
    PT_SENSITIVE_LAYERS,
} pt_layer_rule;

typedef struct {
    pt_layer_rule where;
    pt_type there, otherwise;
} pt_layer_types;

/* A type that is 0 is the main one. */
typedef struct {
    pt_type main;
    pt_layer_types v, down, gate_and_up;
    pt_type grouped_v; /* V when four or more heads share it */
    pt_type q_and_k, out, experts, embedding;
    pt_type head;               /* 0: q6_k */
    pt_layer_rule mixtral_down; /* further layers whose down matrix is wider, with eight experts */
    bool keeps_mixtral_out;     /* which is otherwise widened to q5_k */
    bool is_tiny;               /* IQ1 and IQ2 have rules of their own */
} pt_mix;

void pt_model_mix(pt_model *model, const pt_mix *mix);
