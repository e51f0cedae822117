/* When a walk may take its outer frames from an earlier one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/clock.h"
#include "symbols/unwind/walk/outer_frames.h"

enum {
    FRAMES = 8,
    FRAME_SIZE = 256,
    STACK_START = 0x10000,
};

struct made_sample {
    pid_t tid;
    uint64_t ms;
    size_t size; /* of the copy */
    bool unverified;
    uint64_t pcs[FRAMES];
    uint8_t memory[FRAMES * FRAME_SIZE];
};

static const struct made_sample usual = {.tid = 7, .size = sizeof(usual.memory)};

/* Only their addresses matter. */
static const struct code_function *function_at(size_t depth)
{
    return (const void *)&usual.pcs[depth];
}

/* Returns how many frames had to be unwound. */
static size_t walk(struct outer_frames *outer, const struct made_sample *sample)
{
    static const struct abi abi = {.stack_pointer = 1, .pc = 2};
    const struct code_function *frames[STACK_MAX_FRAMES];
    const struct stack_capture capture = {.tid = sample->tid, .time_ns = sample->ms * NS_PER_MS};
    struct runtime_stack stack = {
        .capture = &capture, .frames = frames, .unverified = sample->unverified};
    struct frame_state state = {.abi = &abi,
                                .memory = sample->memory,
                                .memory_start = STACK_START,
                                .memory_size = sample->size};
    outer_frames_begin(outer, &stack, &state);
    size_t unwound = 0;
    for (; unwound < FRAMES; unwound++) {
        frame_state_set(&state, state.abi->stack_pointer, STACK_START + unwound * FRAME_SIZE);
        frame_state_set(&state, state.abi->pc, sample->pcs[unwound]);
        if (outer_frames_add(outer, &stack, &state))
            break;
        runtime_add(&stack, function_at(unwound));
    }
    if (unwound == FRAMES)
        outer_frames_remember(outer, &stack, &state);
    assert_int_equal(stack.count, FRAMES);
    for (size_t i = 0; i < FRAMES; i++)
        assert_ptr_equal(frames[i], function_at(i));
    return unwound;
}

static size_t walk_after(const struct made_sample *first, const struct made_sample *second)
{
    struct outer_frames outer = {0};
    assert_int_equal(walk(&outer, first), FRAMES);
    const size_t unwound = walk(&outer, second);
    outer_frames_free(&outer);
    return unwound;
}

static void only_what_has_changed_is_unwound(void **state)
{
    (void)state;
    assert_int_equal(walk_after(&usual, &usual), 1);
    struct made_sample other = usual;
    other.memory[4 * FRAME_SIZE + 8] = 1;
    assert_int_equal(walk_after(&usual, &other), 5);
    other = usual;
    other.pcs[1] = other.pcs[2] = 1;
    assert_int_equal(walk_after(&usual, &other), 3);
}

static void a_doubtful_walk_is_not_used(void **state)
{
    (void)state;
    const struct made_sample others[] = {
        {.tid = usual.tid + OUTER_FRAMES_THREADS, .size = usual.size},
        {.tid = usual.tid, .size = usual.size, .ms = OUTER_FRAMES_MS},
        {.tid = usual.tid, .size = usual.size / 2},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(walk_after(&usual, &others[i]), FRAMES);
    const struct made_sample unverified = {
        .tid = usual.tid, .size = usual.size, .unverified = true};
    assert_int_equal(walk_after(&unverified, &usual), FRAMES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_has_changed_is_unwound),
        cmocka_unit_test(a_doubtful_walk_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
