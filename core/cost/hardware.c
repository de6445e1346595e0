#include "cost/hardware.h"

#include <math.h>
#include <string.h>

enum { USUAL_DEVICES_PER_NODE = 8, PCIE4_GB_S = 32, INFINIBAND_GB_S = 50 };

pt_math pt_hardware_math(const pt_hardware *hardware, pt_math wanted) {
    if (hardware->flops_per_s[wanted] > 0) return wanted;
    if (hardware->flops_per_s[PT_MATH_F16] > 0) return PT_MATH_F16;
    pt_math widest = PT_MATH_F32;
    while (widest + 1 < PT_MATH_COUNT && hardware->flops_per_s[widest] <= 0) widest++;
    return widest;
}

double pt_hardware_lent_share(const pt_hardware *hardware) {
    if (strcmp(hardware->device_class, "apple") != 0) return 1;
    return hardware->memory_bytes > 32 * PT_GIB ? 0.75 : 2.0 / 3;
}

double pt_hardware_link(const pt_hardware *hardware, int devices, pt_warnings *warnings) {
    double link = hardware->link_bytes_per_s, between = hardware->node_link_bytes_per_s;
    if (link <= 0) {
        link = 1e9 * PCIE4_GB_S;
        pt_warn(warnings, "The profile has no link_gb_s; %d GB/s (PCIe 4.0 x16) is assumed between devices.",
                PCIE4_GB_S);
    }
    int per_node = hardware->devices_per_node ? hardware->devices_per_node : USUAL_DEVICES_PER_NODE;
    if (devices <= per_node) return link;
    if (between <= 0) {
        between = 1e9 * INFINIBAND_GB_S;
        pt_warn(
            warnings,
            "The devices span nodes of %d, and the profile has no node_link_gb_s; %d GB/s for each device "
            "(400 Gb/s InfiniBand) is assumed between nodes.",
            per_node, INFINIBAND_GB_S);
    }
    return fmin(link, between);
}

double pt_call_seconds(const pt_hardware *hardware, pt_math math, double flops, double bytes) {
    double peak = hardware->flops_per_s[pt_hardware_math(hardware, math)];
    return hardware->call_seconds + fmax(flops / peak, bytes / hardware->bytes_per_s);
}
