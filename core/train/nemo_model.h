/* A model in NeMo's terms, so that nobody need type its config. */
#pragma once

#include "train/nemo.h"
#include "train/run.h"

typedef struct {
    int family;            /* a place in pt_nemo_families */
    pt_nemo_config config; /* of one sequence; its pattern points into this structure */
    char pattern[PT_MAX_LAYERS * PT_MAX_LAYER_BLOCKS + 1];
} pt_nemo_model;

/* Chooses the family by the model's blocks. False if none of NeMo's formulas is for such a model. */
bool pt_describe_for_nemo(const pt_model *model, const pt_training *run, pt_nemo_model *described);
