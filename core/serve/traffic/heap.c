#include "serve/traffic/heap.h"

#include "base/grow.h"

static bool precedes(pt_keyed a, pt_keyed b) {
    return a.key < b.key || (a.key == b.key && a.id < b.id);
}

bool pt_heap_push(pt_heap *h, double key, int id) {
    if (h->count == h->room) {
        pt_keyed *grown = pt_grown(h->items, &h->room, sizeof *grown);
        if (!grown) return false;
        h->items = grown;
    }
    pt_keyed item = {key, id};
    int at = h->count++;
    for (; at && precedes(item, h->items[(at - 1) / 2]); at = (at - 1) / 2)
        h->items[at] = h->items[(at - 1) / 2];
    h->items[at] = item;
    return true;
}

pt_keyed pt_heap_pop(pt_heap *h) {
    pt_keyed least = h->items[0], last = h->items[--h->count];
    int at = 0;
    for (int child = 1; child < h->count; at = child, child = 2 * at + 1) {
        if (child + 1 < h->count && precedes(h->items[child + 1], h->items[child])) child++;
        if (!precedes(h->items[child], last)) break;
        h->items[at] = h->items[child];
    }
    h->items[at] = last;
    return least;
}
