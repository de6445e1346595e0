/* A placed model and its ops. It is made once, then costed at any batch and length. */
#pragma once

#include "cost/ops.h"

typedef struct {
    pt_placement placement;
    pt_ops ops;
    const pt_setup *asked; /* borrowed: one with open choices, which were made for a workload; else NULL */
} pt_deployment;

/* Refuses a split that the model's heads, experts or layers do not allow. Release it even then. */
bool pt_deploy(pt_deployment *deployment, const pt_model *model, const pt_setup *setup, pt_error *error);
void pt_deployment_release(pt_deployment *deployment);

/* Warns of the rates that timing has to assume, the profiles being silent. */
void pt_deployment_warn(const pt_deployment *deployment, pt_warnings *warnings);

/* The mean tokens that a decode step yields for each sequence: 1 without speculation. */
double pt_step_yield(const pt_deployment *deployment);

/* The main pool's, with the widest bands of all the pools that have ops. */
static inline const pt_engine *pt_engine_of(const pt_deployment *deployment) {
    return &pt_main_pool(&deployment->placement.setup)->engine;
}
