/* A hardware profile, as a file in hwprofiles/ or inline in a request. */
#pragma once

#include "formats/fields.h"
#include "place/hardware.h"

enum { PT_PROFILE_VERSION = 1 };

extern const pt_field pt_profile_fields[];

bool pt_profile_read(const cJSON *json, pt_hardware *hardware, pt_error *error);

/* One that a request holds in another field, and that is of `usual_class` unless it says otherwise. */
bool pt_profile_read_as(const cJSON *json, const char *field, const char *usual_class, pt_hardware *hardware,
                        pt_error *error);
