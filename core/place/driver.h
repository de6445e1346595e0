/* What a device's driver and its system leave to an engine. */
#pragma once

#include "place/hardware.h"

typedef struct {
    double total_bytes;   /* what a program sees, and so what its fraction is of */
    double lent_share;    /* of that, unless the system is told otherwise */
    double context_bytes; /* taken from it by any process that uses the device */
    double torch_bytes;   /* by PyTorch's libraries and graphs there, beyond what they take under CUDA */
} pt_driver;

pt_driver pt_driver_of(const pt_hardware *hardware);

/* Whether it has memory apart from the system's, and so can have a host. */
bool pt_is_card(const pt_hardware *hardware);

/* Whether the limit is macOS's, which iogpu.wired_limit_mb raises. */
bool pt_is_mac(const pt_hardware *hardware);
