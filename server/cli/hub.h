/* A repository on the Hub as a source, through libcurl. Only the command line goes online, never the server.
 */
#pragma once

#include "cli/hub_name.h"
#include "cli/source.h"

typedef struct {
    pt_source source; /* first, so that its functions can find the rest */
    const pt_hub_name *name;
    const char *folder; /* within the repository; or empty */
    const char *token;
    char endpoint[PT_ENDPOINT_BYTES];
    void *transfers;
} pt_hub;

/* Close it even after a failure. */
bool pt_hub_open(pt_hub *hub, const pt_hub_name *name, const char *folder, pt_error *error);
void pt_hub_close(pt_hub *hub);
