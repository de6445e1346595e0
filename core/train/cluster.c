#include "train/cluster.h"

#include "place/driver.h"

enum { MOST_HOST_DEVICES = 8 };

/* NCCL's buffers lie outside PyTorch's allocator. */
static const double COLLECTIVES_BYTES = 1.5 * PT_GIB;

double pt_training_budget(const pt_cluster *c, const pt_training *run) {
    if (c->memory_fraction > 0) return floor(c->memory_fraction * c->device.memory_bytes);
    pt_driver driver = pt_driver_of(&c->device);
    double lent = driver.lent_share * driver.total_bytes;
    double outside = driver.context_bytes + driver.torch_bytes + (run->devices > 1 ? COLLECTIVES_BYTES : 0);
    return floor(fmax(lent - outside, lent / 2)); /* a made-up device may be tiny */
}

int pt_host_devices(const pt_cluster *c, const pt_training *run) {
    return (int)pt_min(run->devices, pt_min(pt_hardware_node_devices(&c->device), MOST_HOST_DEVICES));
}
