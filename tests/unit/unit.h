/* cmocka, with the headers that must come before it. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Within `tolerance` of `wanted`, relatively. */
#define assert_near(got, wanted, tolerance)                                                                  \
    do {                                                                                                     \
        double got_ = (got), wanted_ = (wanted);                                                             \
        if (!(fabs(got_ - wanted_) <= fabs(wanted_) * (tolerance)))                                          \
            fail_msg("%s is %.17g, not %.17g", #got, got_, wanted_);                                         \
    } while (0)
