/* Chooses and reads the model that a name on the Hub stands for. */
#pragma once

#include "cli/gather.h"
#include "cli/hub_name.h"
#include "model/model.h"

/* `checkpoint` gets what an engine's command calls it, or nothing. */
bool pt_gather_from_hub(const pt_hub_name *name, pt_gathered *gathered, char checkpoint[PT_CHECKPOINT_BYTES],
                        pt_error *error);
