/* What the tests on scripted streams share: each gets a fresh stream as its state. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "tests/support/stream.h"

#define STREAM_TEST(name) cmocka_unit_test_setup_teardown(name, stream_set_up, stream_tear_down)

/* Equal but for rounding. NAN equals nothing. */
#define assert_figure(value, expected)                                                             \
    do {                                                                                           \
        const double value_ = (value);                                                             \
        if (!(fabs(value_ - (expected)) <= 1e-6 * fabs((double)(expected))))                       \
            fail_msg("%s is %.9g, not %.9g", #value, value_, (double)(expected));                  \
    } while (0)

#define assert_holds(text, part)                                                                   \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("'%s' is not in:\n%s", part, text);                                           \
    } while (0)

static inline int stream_set_up(void **state)
{
    *state = stream_create();
    return 0;
}

static inline int stream_tear_down(void **state)
{
    stream_destroy(*state);
    return 0;
}

/* Samples the clock with call graphs, and measures waits if asked to. */
static inline void stream_use_call_graphs(struct stream *stream, bool off_cpu)
{
    const uint32_t clock = STREAM_CLOCK;
    stream_sampling(stream, (struct sampling_record){.events = &clock,
                                                     .event_count = 1,
                                                     .frequency = 1000,
                                                     .call_graph = CALL_GRAPH_FP,
                                                     .off_cpu = off_cpu});
}

/* So many milliseconds on a CPU at this stack: counted, and sampled once in each. */
static inline void stream_work(struct stream *stream, uint32_t thread, const char *frames,
                               unsigned ms)
{
    stream_count(stream, thread, STREAM_CLOCK, ms * 1e6);
    stream_samples(stream, thread, frames, ms);
}
