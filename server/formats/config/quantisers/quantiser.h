/* A quantiser's reader gives a model the formats that its block of settings describes, or gives up through
 * the assigner. The lists of exempt modules, which all of them share, are applied afterwards. */
#pragma once

#include "formats/config/assign.h"
#include "model/quantise.h"

typedef void pt_quantiser(pt_assigner *assigner, const cJSON *settings);

pt_quantiser pt_read_fp8, pt_read_fbgemm, pt_read_mxfp8, pt_read_mxfp4, pt_read_w4afp8,
    pt_read_mistral_fp8; /* floats.c */
pt_quantiser pt_read_gptq, pt_read_auto_round, pt_read_bitsandbytes, pt_read_mlx,
    pt_read_exllama;                                                      /* integers.c */
pt_quantiser pt_read_compressed_tensors, pt_read_modelopt, pt_read_quark; /* each in a file of its name */

double pt_setting_number(const cJSON *settings, const char *key, double fallback);
bool pt_setting_is(const cJSON *settings, const char *key, const char *text); /* whatever the case */

/* A group that is not above 0 is a row. */
pt_format pt_scaled_by(pt_type type, double group);

/* By blocks of [rows, columns], or else as the type is. */
pt_format pt_scaled_by_blocks(pt_type type, const cJSON *sides);

/* Gives up on a width outside 1 to 8. From 16 on, the module is not quantised. */
pt_format pt_integers(pt_assigner *assigner, pt_type type, double bits, double group);

/* For lists in which the first entry that fits counts: for (e = pt_last(list); e; e = pt_before(list, e)) */
const cJSON *pt_last(const cJSON *list);
const cJSON *pt_before(const cJSON *list, const cJSON *entry);
