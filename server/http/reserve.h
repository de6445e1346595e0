/* civetweb gives each connection a thread, and hands connections to its idle threads in turn. With enough
 * threads for many slow clients, every request would then land on a cold stack and a cold heap. So all but a
 * few idle threads wait here instead, and the last to come is the first to go. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t mutex;
    struct pt_waiter *waiters;
    int ready; /* threads that civetweb can give a connection to */
    int busy;
    bool closing;
} pt_reserve;

#define PT_RESERVE_INITIALIZER                                                                               \
    { .mutex = PTHREAD_MUTEX_INITIALIZER }

/* A thread has started, or has closed its connection. Returns when it is wanted. */
void pt_reserve_wait(pt_reserve *reserve, bool was_busy);

/* A thread has taken a connection. */
void pt_reserve_take(pt_reserve *reserve);

int pt_reserve_busy(pt_reserve *reserve);

/* Lets every thread go, for good. */
void pt_reserve_close(pt_reserve *reserve);
