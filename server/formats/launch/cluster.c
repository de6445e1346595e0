/* Set-ups of several machines. */
#include <string.h>

#include "formats/launch/recipe.h"

/* No machine has more devices than this. A link that joins more is a rack's, whose machines have four. */
enum { MOST_MACHINE_DEVICES = 16, TRAY_DEVICES = 4 };

void pt_recipe_add_degree(pt_recipe *r, const char *flag, int degree) {
    if (degree > 1) pt_shell_words(&r->command, "%s %d", flag, degree);
}

void pt_recipe_count_nodes(pt_recipe *r) {
    int devices = pt_setup_devices(r->setup), linked = pt_hardware_node_devices(&r->pool->hardware);
    r->node_devices = (int)pt_min(devices, linked > MOST_MACHINE_DEVICES ? TRAY_DEVICES : linked);
    while (devices % r->node_devices) r->node_devices--; /* engines use as many in each */
    r->nodes = devices / r->node_devices;
    if (r->nodes > 1)
        pt_warn(&r->notes, "It spans %d nodes, and uses %d of the devices in each.", r->nodes,
                r->node_devices);
}

const char *pt_recipe_blank(pt_recipe *r, pt_blank blank) {
    static const struct {
        const char *name, *meaning;
    } blanks[] = {
        [PT_FIRST_NODE] = {"FIRST_NODE", "the first node's address on a private network"},
        [PT_THIS_NODE] = {"THIS_NODE", "the node's own address on a private network"},
        [PT_NODE_RANK] = {"NODE_RANK", "the node's number, counting the first as 0"},
        [PT_PREFILL_NODE] = {"PREFILL_NODE",
                             "a prefill worker's address, and list each such worker likewise"},
        [PT_DECODE_NODE] = {"DECODE_NODE", "a decode worker's address, and list each such worker likewise"},
    };
    pt_warn(&r->notes, "In place of %s, put %s.", blanks[blank].name, blanks[blank].meaning);
    return blanks[blank].name;
}

void pt_recipe_fork_command(pt_recipe *r) {
    if (!r->command.failed) pt_out_text(&r->other_nodes, r->command.text);
}

bool pt_recipe_exchanges_between_nodes(const pt_recipe *r) {
    return r->ranks > r->node_devices && r->setup->degrees.expert_parallel == r->ranks;
}

bool pt_recipe_exchanges_by_network(const pt_recipe *r) {
    return pt_recipe_exchanges_between_nodes(r) && r->ranks > pt_hardware_node_devices(&r->pool->hardware);
}

bool pt_recipe_is_on(const pt_recipe *r, const char *device_class) {
    return strcmp(r->pool->hardware.device_class, device_class) == 0;
}

bool pt_recipe_has_block(const pt_recipe *r, bool (*test)(const pt_block *)) {
    for (pt_walk at = {0}; pt_walk_next(r->model, &at);)
        if (test(at.block)) return true;
    return false;
}

void pt_recipe_add_workers(pt_recipe *r, int port) {
    pt_shell_words(&r->router, "--prefill http://%s:%d", pt_recipe_blank(r, PT_PREFILL_NODE), port);
    pt_shell_words(&r->router, "--decode http://%s:%d", pt_recipe_blank(r, PT_DECODE_NODE), port);
    pt_shell_words(&r->router, "--host 127.0.0.1 --port %d", PT_ROUTER_PORT);
}

pt_expert_slots pt_recipe_expert_slots(const pt_recipe *r) {
    const pt_placement *p = r->launch->placement;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        int redundant = pt_redundant_experts(part);
        if (redundant) return (pt_expert_slots){redundant, part->block->experts + redundant};
    }
    return (pt_expert_slots){0};
}
