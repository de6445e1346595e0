/* Makes allocations fail. The linker sends our own code's calls of malloc and its kin through scarcity.c. */
#pragma once

#include "base/error.h"

/* Releases all that it allocates, whether or not it succeeds. */
typedef bool scarce_attempt(const void *context, pt_error *error);

/* Fails the attempt's first allocation, then only its second, and so on to its last. Each time it must say
 * that memory ran out, and leave nothing allocated. */
void fail_each_allocation(scarce_attempt *attempt, const void *context);

/* The same at ever wider steps, for an attempt that makes the same few allocations thousands of times. */
void fail_some_allocations(scarce_attempt *attempt, const void *context);
