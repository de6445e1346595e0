/* Where llama.cpp's -ngl, --n-cpu-moe and -ts put each layer. */
#pragma once

#include "model/model.h"
#include "place/setup.h"

/* In a micro-batch of this many tokens, the host's ops run on the first card, and their operands are copied
 * there each time. */
enum { PT_UPLOAD_TOKENS = 32 };

/* Brings the counts within the model's layers, an open one leaving all on the cards, and adds their rules. */
void pt_settle_offload(pt_setup *setup, const pt_model *model);

/* The rest take a settled set-up. */

/* The embedding is layer -1, and the head follows the last. */
int pt_stage_of_layer(const pt_setup *setup, const pt_model *model, int layer);

/* Whether a block that is in this place takes part in that copying. Look-ups and a step's few logits do not.
 */
bool pt_is_uploaded(const pt_setup *setup, const pt_block *block, pt_place place);

/* The share of a prefill's time that other stages could spend beside the slowest one; 0 where the engine runs
 * them in turn. */
double pt_overlappable_share(const pt_setup *setup, const pt_model *model);

#define PT_ROUTED_ROLES                                                                                      \
    (PT_ROLE_BIT(PT_ROLE_EXPERT_GATE) | PT_ROLE_BIT(PT_ROLE_EXPERT_UP) | PT_ROLE_BIT(PT_ROLE_EXPERT_DOWN))

bool pt_has_routed_experts(const pt_model *model);
