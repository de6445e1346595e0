#include "place/hardware.h"

#include <math.h>

enum { ASSUMED_DEVICES_PER_NODE = 8, PCIE4_GB_S = 32, INFINIBAND_GB_S = 50 };

pt_math pt_hardware_math(const pt_hardware *hardware, pt_math wanted) {
    if (hardware->flops_per_s[wanted] > 0) return wanted;
    if (hardware->flops_per_s[PT_MATH_F16] > 0) return PT_MATH_F16;
    pt_math widest = PT_MATH_F32;
    while (widest + 1 < PT_MATH_COUNT && hardware->flops_per_s[widest] <= 0) widest++;
    return widest;
}

int pt_hardware_node_devices(const pt_hardware *hardware) {
    return hardware->devices_per_node ? hardware->devices_per_node : ASSUMED_DEVICES_PER_NODE;
}

double pt_hardware_link(const pt_hardware *hardware, int devices) {
    double within = hardware->link_bytes_per_s > 0 ? hardware->link_bytes_per_s : 1e9 * PCIE4_GB_S;
    if (devices <= pt_hardware_node_devices(hardware)) return within;
    double between = hardware->node_link_bytes_per_s;
    return fmin(within, between > 0 ? between : 1e9 * INFINIBAND_GB_S);
}

void pt_hardware_warn_of_link(const pt_hardware *hardware, int devices, pt_warnings *warnings) {
    if (hardware->link_bytes_per_s <= 0)
        pt_warn(warnings, "The profile has no link_gb_s; %d GB/s (PCIe 4.0 x16) is assumed between devices.",
                PCIE4_GB_S);
    int per_node = pt_hardware_node_devices(hardware);
    if (devices > per_node && hardware->node_link_bytes_per_s <= 0)
        pt_warn(
            warnings,
            "The devices span nodes of %d, and the profile has no node_link_gb_s; %d GB/s for each device "
            "(400 Gb/s InfiniBand) is assumed between nodes.",
            per_node, INFINIBAND_GB_S);
}

double pt_call_seconds(const pt_hardware *hardware, pt_math math, double flops, double bytes) {
    double peak = hardware->flops_per_s[pt_hardware_math(hardware, math)];
    return hardware->call_seconds + fmax(flops / peak, bytes / hardware->bytes_per_s);
}
