/* Expands a deployment's blocks into ops. Every FLOP and byte formula of the product is in ops.c. */
#pragma once

#include "cost/deployment.h"

/* Fills an empty list. False when out of memory. */
bool pt_expand(const pt_deployment *deployment, bool prefill, pt_ops *ops, pt_warnings *warnings);
