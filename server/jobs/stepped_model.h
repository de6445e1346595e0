/* The model of a run of whole steps: which graph times it at each length, and how llama.cpp would run it. */
#pragma once

#include "cost/deployment.h"
#include "formats/bench_request.h"

typedef struct {
    pt_model *model;     /* its own, in the formats that are timed */
    pt_setup setup;      /* a scenario's, but for the device and its engine */
    const cJSON *fitted; /* the engines' constants, which it borrows */
    pt_deployment forecast;
} pt_stepped_model;

void pt_stepped_model_free(pt_stepped_model *stepped);

/* The room in which all of the request's steps are made, so that they stand on one footing: the whole model
 * is run at every length or at none. `limits` is NULL until the device has them. Refuses a request whose
 * longest step cannot be timed even in part. */
bool pt_stepped_model_room(const pt_stepped_model *stepped, const pt_bench_request *request,
                           const pt_device_limits *limits, pt_token_room *room, pt_error *error);

/* Makes `forecast` anew, for this device. */
bool pt_stepped_model_deploy(pt_stepped_model *stepped, const pt_hardware *hardware, pt_error *error);
