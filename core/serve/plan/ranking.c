#include "serve/plan/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "serve/plan/workshop.h"

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static bool was_timed(const pt_candidate *c) {
    return c->decode.offer->rows_measured[c->decode.packing] > 0;
}

static bool is_class_measured(const pt_candidate *c) {
    return pt_team_engine(&c->decode)->devices_measured > 1;
}

int pt_compare_merit(const pt_candidate *a, const pt_candidate *b) {
    const pt_offer *first = a->decode.offer, *second = b->decode.offer;
    int order = b->meets - a->meets;
    if (!order && !a->meets) order = compare_numbers(a->miss, b->miss);
    if (!order) order = compare_numbers(pt_candidate_cost(a), pt_candidate_cost(b));
    if (!order) order = compare_numbers(pt_candidate_devices(a), pt_candidate_devices(b));
    if (!order) order = a->is_tight - b->is_tight;
    if (!order) order = is_class_measured(b) - is_class_measured(a);
    if (!order) order = was_timed(b) - was_timed(a);
    /* Without prices, the smaller device stands for the cheaper. */
    if (!order) order = compare_numbers(first->hardware.memory_bytes, second->hardware.memory_bytes);
    if (!order) order = compare_numbers(a->serving.per_token_seconds, b->serving.per_token_seconds);
    if (!order) order = (first > second) - (first < second);
    return order ? order : a->decode.scheme - b->decode.scheme;
}

void pt_rank(pt_search_result *found, int at) {
    pt_candidate *all = found->candidates, moved = all[at];
    for (; at > 0 && pt_compare_merit(&moved, &all[at - 1]) < 0; at--) all[at] = all[at - 1];
    for (; at + 1 < found->count && pt_compare_merit(&moved, &all[at + 1]) > 0; at++) all[at] = all[at + 1];
    all[at] = moved;
}

static double promise(const pt_offer *offer) {
    return offer->hardware.bytes_per_s / (offer->price_per_hour > 0 ? offer->price_per_hour : 1);
}

static int by_promise(const void *left, const void *right) {
    const pt_offer *a = *(const pt_offer *const *)left, *b = *(const pt_offer *const *)right;
    int order = compare_numbers(promise(b), promise(a));
    if (!order) order = compare_numbers(b->hardware.memory_bytes, a->hardware.memory_bytes);
    return order ? order : (a > b) - (a < b);
}

void pt_order_offers(const pt_search *search, const pt_offer **offers) {
    for (int i = 0; i < search->offer_count; i++) offers[i] = &search->offers[i];
    qsort((void *)offers, (size_t)search->offer_count, sizeof(const pt_offer *), by_promise);
}

static bool computes_as_fast(const pt_hardware *a, const pt_hardware *b) {
    for (pt_math math = 0; math < PT_MATH_COUNT; math++)
        if (a->flops_per_s[pt_hardware_math(a, math)] < b->flops_per_s[pt_hardware_math(b, math)])
            return false;
    return fmax(a->f16_acc16_flops_per_s, a->flops_per_s[PT_MATH_F16]) >= b->f16_acc16_flops_per_s;
}

static bool links_as_fast(const pt_hardware *a, const pt_hardware *b) {
    return b->link_bytes_per_s == 0 || (a->link_bytes_per_s >= b->link_bytes_per_s &&
                                        pt_hardware_node_devices(a) >= pt_hardware_node_devices(b) &&
                                        pt_hardware_link(a, INT32_MAX) >= pt_hardware_link(b, INT32_MAX));
}

/* Within one class of kernels an engine has one set of constants. A CPU's speed also turns on its cores. */
bool pt_outclasses(const pt_team *a, const pt_team *b) {
    const pt_hardware *better = &a->offer->hardware, *worse = &b->offer->hardware;
    return a->scheme == b->scheme && pt_team_engine(a)->traits == pt_team_engine(b)->traits &&
           a->offer->price_per_hour <= b->offer->price_per_hour &&
           better->memory_bytes >= worse->memory_bytes && better->bytes_per_s >= worse->bytes_per_s &&
           !worse->is_cpu && strcmp(better->kernel_class, worse->kernel_class) == 0 &&
           strcmp(better->device_class, worse->device_class) == 0 && computes_as_fast(better, worse) &&
           links_as_fast(better, worse);
}
