/* Ids in the order of their keys, least first. Zeroed, it is empty. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct {
    double key;
    int id;
} pt_keyed;

typedef struct {
    pt_keyed *items; /* to be freed */
    int count, room;
} pt_heap;

/* False if memory runs out. */
bool pt_heap_push(pt_heap *heap, double key, int id);
pt_keyed pt_heap_pop(pt_heap *heap);

static inline double pt_heap_least(const pt_heap *heap) {
    return heap->count ? heap->items[0].key : INFINITY;
}
