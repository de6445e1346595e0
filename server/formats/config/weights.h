/* Holds a model to what its safetensors really hold, whatever made them. headers.c reads each tensor's size,
 * index.c only their total, and weights.c chooses between the two. */
#pragma once

#include "formats/config/family.h"

/* False if the headers lack a part of the model, or the reader has failed. */
bool pt_read_headers(pt_reader *reader, const pt_files *shards);

void pt_read_index(pt_reader *reader, const cJSON *index);

/* The format of that many bits a weight, scales included, that is most like `like`. */
pt_format pt_format_of_size(pt_format like, double bits);

/* Makes the model's weights come to `bytes`. A large difference goes to the layers' matrices, so that it is
 * read in each step and split among devices as they are; but not to the roles in `measured`, a set for each
 * layer, or NULL. */
void pt_fit_total(pt_reader *reader, double bytes, const uint64_t *measured);
