#include "place/hardware.h"

#include <math.h>
#include <string.h>

enum { ASSUMED_DEVICES_PER_NODE = 8, PCIE4_GB_S = 32, INFINIBAND_GB_S = 50 };

/* Two 256-bit multiply-adds a cycle at 3 GHz; and four bytes go where one float does. */
static const double CORE_FLOPS_PER_S = 96e9, DOT_SPEEDUP = 4;

bool pt_same_hardware(const pt_hardware *a, const pt_hardware *b) {
    for (pt_math math = 0; math < PT_MATH_COUNT; math++)
        if (a->flops_per_s[math] != b->flops_per_s[math]) return false;
    return strcmp(a->id, b->id) == 0 && strcmp(a->kernel_class, b->kernel_class) == 0 &&
           a->memory_bytes == b->memory_bytes && a->bytes_per_s == b->bytes_per_s &&
           a->link_bytes_per_s == b->link_bytes_per_s;
}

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

double pt_spaced_ring_link(const pt_hardware *hardware, int devices, int stride) {
    int span = devices * stride, per_node = pt_hardware_node_devices(hardware), near = per_node / stride;
    double within = pt_hardware_link(hardware, 1), between = pt_hardware_link(hardware, span);
    if (span <= per_node) return within;
    return near <= 1 ? between : 1 / (1 / within + 1 / (near * between));
}

double pt_ring_link(const pt_hardware *hardware, int devices) {
    return pt_spaced_ring_link(hardware, devices, 1);
}

double pt_scatter_link(const pt_hardware *hardware, int devices, int choices, bool forwards) {
    double within = pt_hardware_link(hardware, 1), per_node = pt_hardware_node_devices(hardware);
    if (devices <= per_node) return within;
    double far_share =
        forwards ? pt_others_chosen(devices / per_node, choices) / pt_others_chosen(devices, choices)
                 : (devices - per_node) / (devices - 1);
    return fmin(within, pt_hardware_link(hardware, devices) / far_share);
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

double pt_host_link(const pt_hardware *host, const pt_hardware *gpu) {
    double slot = host->link_bytes_per_s > 0 ? host->link_bytes_per_s : 1e9 * PCIE4_GB_S;
    return gpu->link_bytes_per_s > 0 ? fmin(slot, gpu->link_bytes_per_s) : slot;
}

void pt_warn_of_host_link(const pt_hardware *host, pt_warnings *warnings) {
    if (host->link_bytes_per_s <= 0)
        pt_warn(warnings, "The host has no link_gb_s; at most %d GB/s (PCIe 4.0 x16) is assumed to the GPU.",
                PCIE4_GB_S);
}

/* Laptops and desktops have a core for every 8 GB/s or so, up to eight; servers have one for every 16. */
static int usual_cores(double bytes_per_s) {
    double gb_s = bytes_per_s / 1e9;
    return (int)fmin(fmax(fmax(fmin(gb_s / 8, 8), gb_s / 16), 1), PT_MAX_CORES);
}

void pt_complete_cpu(pt_hardware *cpu) {
    cpu->is_cpu = true;
    cpu->assumes_cores = !cpu->is_measured && !cpu->cores;
    if (cpu->assumes_cores) cpu->cores = usual_cores(cpu->bytes_per_s);
    double *peaks = cpu->flops_per_s;
    if (peaks[PT_MATH_F32] + peaks[PT_MATH_F16] == 0) peaks[PT_MATH_F32] = cpu->cores * CORE_FLOPS_PER_S;
    cpu->dot_flops_per_s = DOT_SPEEDUP * peaks[pt_hardware_math(cpu, PT_MATH_F32)];
    if (cpu->is_measured) cpu->cores = 0;
}

double pt_call_seconds(const pt_hardware *hardware, pt_math math, double flops, double bytes) {
    double peak = hardware->flops_per_s[pt_hardware_math(hardware, math)];
    return hardware->call_seconds + fmax(flops / peak, bytes / hardware->bytes_per_s);
}
