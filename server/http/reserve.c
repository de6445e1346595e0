#include "http/reserve.h"

#include <stddef.h>

/* One takes the next connection, and one spares that request the cost of waking another. */
enum { MOST_READY = 2 };

struct pt_waiter {
    pthread_cond_t woken;
    struct pt_waiter *next;
    bool wanted;
};

static void wake_one(pt_reserve *reserve) {
    struct pt_waiter *waiter = reserve->waiters;
    reserve->waiters = waiter->next;
    reserve->ready++;
    waiter->wanted = true;
    pthread_cond_signal(&waiter->woken);
}

void pt_reserve_wait(pt_reserve *reserve, bool was_busy) {
    pthread_mutex_lock(&reserve->mutex);
    reserve->busy -= was_busy;
    if (reserve->ready < MOST_READY || reserve->closing) {
        reserve->ready++;
    } else {
        struct pt_waiter self = {PTHREAD_COND_INITIALIZER, reserve->waiters, false};
        reserve->waiters = &self;
        while (!self.wanted) pthread_cond_wait(&self.woken, &reserve->mutex);
        pthread_cond_destroy(&self.woken);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the waker has unlinked it */
    pthread_mutex_unlock(&reserve->mutex);
}

void pt_reserve_take(pt_reserve *reserve) {
    pthread_mutex_lock(&reserve->mutex);
    reserve->busy++;
    if (--reserve->ready == 0 && reserve->waiters) wake_one(reserve);
    pthread_mutex_unlock(&reserve->mutex);
}

int pt_reserve_busy(pt_reserve *reserve) {
    pthread_mutex_lock(&reserve->mutex);
    int busy = reserve->busy;
    pthread_mutex_unlock(&reserve->mutex);
    return busy;
}

void pt_reserve_close(pt_reserve *reserve) {
    pthread_mutex_lock(&reserve->mutex);
    reserve->closing = true;
    while (reserve->waiters) wake_one(reserve);
    pthread_mutex_unlock(&reserve->mutex);
}
