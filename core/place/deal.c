#include "place/deal.h"

enum { LEVEL_TRIALS = 24 };

typedef struct {
    int layers, cards;
    double layer_bytes[PT_MAX_LAYERS + 1]; /* of those that are on the cards */
    double room_bytes[PT_MAX_CARDS];
    int ranks[PT_MAX_CARDS]; /* how many cards are faster */
} hand;

static void weigh_layers(const pt_placement *p, const pt_workload *workload, hand *h) {
    h->layers = p->setup.offload.gpu_layers;
    int first = p->model->layer_count + 1 - h->layers;
    for (pt_walk at = {0}; pt_walk_next(p->model, &at);) {
        int layer = at.layer + (at.block->kind == PT_BLOCK_HEAD);
        if (layer >= first) h->layer_bytes[layer - first] += pt_part_bytes(p, workload, pt_home_part(p, &at));
    }
}

static void measure_cards(const pt_placement *p, const pt_workload *workload, const pt_dealing *rules,
                          hand *h) {
    h->cards = pt_setup_stages(&p->setup);
    for (int card = 0; card < h->cards; card++) {
        pt_allocation taken = pt_allocation_at(p, workload, p->sites[card]);
        double room = taken.budget_bytes - rules->spare_bytes - taken.activation_bytes - taken.overhead_bytes;
        h->room_bytes[card] = fmax(room, PT_MIB); /* so that some level places every layer */
        for (int other = 0; other < h->cards; other++)
            h->ranks[card] += rules->seconds[p->sites[other].pool] < rules->seconds[p->sites[card].pool];
    }
}

/* As the level rises, each rank of cards fills in its turn. Past the last, all overflow together. */
static double fullness_at(const hand *h, int card, double level) {
    return fmin(fmax(level - h->ranks[card], 0), 1) + fmax(level - h->cards, 0);
}

/* Fills each card in turn as far as that level lets it, and says whether every layer found one. */
static bool fill(const hand *h, double level, float *counts) {
    int layer = 0;
    for (int card = 0; card < h->cards; card++) {
        double left = h->room_bytes[card] * fullness_at(h, card, level);
        int first = layer;
        while (layer < h->layers && h->layer_bytes[layer] <= left) left -= h->layer_bytes[layer++];
        counts[card] = (float)(layer - first);
    }
    return layer == h->layers;
}

void pt_deal_layers(const pt_placement *even, const pt_workload *workload, const pt_dealing *rules,
                    pt_offload *offload) {
    hand h = {0};
    weigh_layers(even, workload, &h);
    measure_cards(even, workload, rules, &h);
    double too_little = 0, enough = h.cards;
    while (!fill(&h, enough, offload->shares)) too_little = enough, enough *= 2;
    for (int trial = 0; trial < LEVEL_TRIALS; trial++) {
        double middle = (too_little + enough) / 2;
        if (fill(&h, middle, offload->shares))
            enough = middle;
        else
            too_little = middle;
    }
    fill(&h, enough, offload->shares);
    offload->share_count = h.layers ? h.cards : 0;
}
