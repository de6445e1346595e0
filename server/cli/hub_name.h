/* A model on the Hugging Face Hub, as people name it: "owner/repo", "owner/repo:Q4_K_M", or an address. */
#pragma once

#include "base/error.h"

typedef struct {
    char id[200];
    char revision[128]; /* as it stands in an address */
    char path[512];     /* of a file or a folder in the repository; or empty */
    char tag[64];       /* picks a GGUF file; or empty */
} pt_hub_name;

/* HF_ENDPOINT, or the Hub's own address, without a slash at the end. */
enum { PT_ENDPOINT_BYTES = 512 };
void pt_hub_endpoint(char out[PT_ENDPOINT_BYTES]);

/* False if it is not of that form. */
bool pt_hub_name_read(const char *typed, pt_hub_name *name);
