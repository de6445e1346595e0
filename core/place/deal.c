#include "place/deal.h"

enum { FULLNESS_TRIALS = 24 };

typedef struct {
    int layers, cards;
    double layer_bytes[PT_MAX_LAYERS + 1]; /* of those that are on the cards */
    double room_bytes[PT_MAX_CARDS];
    bool is_slowest[PT_MAX_CARDS];
} hand;

static void weigh_layers(const pt_placement *p, const pt_workload *workload, hand *h) {
    h->layers = p->setup.offload.gpu_layers;
    int first = p->model->layer_count + 1 - h->layers;
    for (pt_walk at = {0}; pt_walk_next(p->model, &at);) {
        int layer = at.layer + (at.block->kind == PT_BLOCK_HEAD);
        if (layer >= first) h->layer_bytes[layer - first] += pt_part_bytes(p, workload, pt_home_part(p, &at));
    }
}

static double bandwidth_of(const pt_placement *p, int card) {
    return p->setup.pools[p->sites[card].pool].hardware.bytes_per_s;
}

static void measure_cards(const pt_placement *p, const pt_workload *workload, double spare_bytes, hand *h) {
    h->cards = pt_setup_stages(&p->setup);
    double least = INFINITY;
    for (int card = 0; card < h->cards; card++) least = fmin(least, bandwidth_of(p, card));
    for (int card = 0; card < h->cards; card++) {
        pt_allocation taken = pt_allocation_at(p, workload, p->sites[card]);
        double room = taken.budget_bytes - spare_bytes - taken.activation_bytes - taken.overhead_bytes;
        h->room_bytes[card] = fmax(room, PT_MIB); /* so that some fullness places every layer */
        h->is_slowest[card] = bandwidth_of(p, card) == least;
    }
}

/* Fills each card in turn up to that share of its room, and says whether every layer found one. */
static bool fill(const hand *h, double fullness, float *counts) {
    int layer = 0;
    for (int card = 0; card < h->cards; card++) {
        double left = h->room_bytes[card] * (h->is_slowest[card] ? fullness : fmax(fullness, 1));
        int first = layer;
        while (layer < h->layers && h->layer_bytes[layer] <= left) left -= h->layer_bytes[layer++];
        counts[card] = (float)(layer - first);
    }
    return layer == h->layers;
}

void pt_deal_layers(const pt_placement *even, const pt_workload *workload, double spare_bytes,
                    pt_offload *offload) {
    hand h = {0};
    weigh_layers(even, workload, &h);
    measure_cards(even, workload, spare_bytes, &h);
    double too_little = 0, enough = 1;
    while (!fill(&h, enough, offload->shares)) too_little = enough, enough *= 2;
    for (int trial = 0; trial < FULLNESS_TRIALS; trial++) {
        double middle = (too_little + enough) / 2;
        if (fill(&h, middle, offload->shares))
            enough = middle;
        else
            too_little = middle;
    }
    fill(&h, enough, offload->shares);
    offload->share_count = h.layers ? h.cards : 0;
}
