/* CPython's stacks, from memory that has moved on since the sample; and its tables of lines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "symbols/runtimes/cpython/python_lines.h"
#include "tests/support/runtimes/python_image.h"

#define RUN(image, ...)                                                                            \
    python_image_run(image, (const uint64_t[]){__VA_ARGS__},                                       \
                     COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static const uint32_t inlining_versions[] = {0x030b02f0, 0x030c00f0};

static void expect(struct python_image *image, uint64_t code, size_t depth, const char *stack)
{
    char *text = python_image_sample(image, code, depth);
    assert_string_equal(text, stack);
    free(text);
}

static void a_function_that_has_returned_keeps_its_own_callers(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(inlining_versions); i++) {
        struct python_image *image = python_image_create(inlining_versions[i]);
        const uint64_t top = python_image_code(image, "top");
        const uint64_t first = python_image_code(image, "first");
        const uint64_t heavy = python_image_code(image, "heavy");
        const uint64_t second = python_image_code(image, "second");
        const uint64_t light = python_image_code(image, "light");
        RUN(image, top, first, heavy);
        expect(image, heavy, 2, "top;first;heavy");
        RUN(image, top, second, light);
        expect(image, heavy, 2, "top;first;heavy");
        expect(image, light, 2, "top;second;light");
        python_image_destroy(image);
    }
}

static void a_call_that_was_never_seen_is_marked_and_not_guessed(void **state)
{
    (void)state;
    struct python_image *image = python_image_create(inlining_versions[0]);
    const uint64_t top = python_image_code(image, "top");
    const uint64_t first = python_image_code(image, "first");
    const uint64_t heavy = python_image_code(image, "heavy");
    const uint64_t second = python_image_code(image, "second");
    const uint64_t light = python_image_code(image, "light");
    RUN(image, top, first, heavy);
    expect(image, heavy, 2, "top;first;heavy");
    RUN(image, top, second, heavy);
    expect(image, light, 2, "top;[unverified Python frame];light");
    python_image_destroy(image);
}

static void a_frame_that_lingers_above_a_running_one_is_not_its_callee(void **state)
{
    (void)state;
    struct python_image *image = python_image_create(inlining_versions[0]);
    const uint64_t top = python_image_code(image, "top");
    const uint64_t second = python_image_code(image, "second");
    const uint64_t heavy = python_image_code(image, "heavy");
    RUN(image, top, second, heavy);
    python_image_put(image, IMAGE_FRAMES + IMAGE_FRAME_SIZE + image->layout.frame.stack_top,
                     UINT32_MAX);
    expect(image, heavy, 2, "[unverified Python frame];heavy");
    python_image_destroy(image);
}

static void functions_that_share_bytecode_are_not_guessed_without_a_frame(void **state)
{
    (void)state;
    struct python_image *image = python_image_create(0x030a00f0);
    const uint64_t heavy = python_image_code(image, "heavy");
    const uint64_t light = python_image_code(image, "light");
    python_image_put(image, light + image->layout.code.bytecode,
                     heavy + PYTHON_STRUCT_SIZE - PYTHON_BYTES_DATA);
    RUN(image, heavy);
    expect(image, heavy, 0, "heavy");
    RUN(image, light);
    expect(image, heavy, 0, "light");
    memset(image->bytes + (IMAGE_FRAMES - IMAGE_START), 0, IMAGE_FRAME_SIZE);
    expect(image, heavy, 0, "[unverified Python frame]");
    python_image_destroy(image);
}

static void other_versions_are_refused_with_a_reason(void **state)
{
    (void)state;
    static const struct {
        uint32_t version;
        const char *reason;
    } cases[] = {{0x030800f0, "too old"}, {0x030f00f0, "newer"}, {0x030d00a1, "alpha or beta"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct python_image *image = python_image_create(cases[i].version);
        assert_null(image->state);
        assert_non_null(strstr(image->process.refusal, cases[i].reason));
        python_image_destroy(image);
    }
}

static void each_format_of_line_table_gives_lines(void **state)
{
    (void)state;
    /* Line 11 at offset 0, line 13 from 4, and back to 12 from 8. */
    static const uint8_t starts[] = {0, 1, 4, 2, 4, 0xff};
    static const uint8_t ranges[] = {4, 1, 4, 2, 4, 0xff};
    static const uint8_t locations[] = {0xd9, 0, 0, 0xe1, 0, 0, 0xe9, 3};
    static const uint32_t lines[] = {11, 11, 13, 13, 12, 12};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_int_equal(python_line_at(9, starts, sizeof(starts), 10, 2 * i), lines[i]);
        assert_int_equal(python_line_at(10, ranges, sizeof(ranges), 10, 2 * i), lines[i]);
        assert_int_equal(python_line_at(11, locations, sizeof(locations), 10, 2 * i), lines[i]);
    }
    assert_int_equal(python_line_at(11, locations, sizeof(locations), 10, 12), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_that_has_returned_keeps_its_own_callers),
        cmocka_unit_test(a_call_that_was_never_seen_is_marked_and_not_guessed),
        cmocka_unit_test(a_frame_that_lingers_above_a_running_one_is_not_its_callee),
        cmocka_unit_test(functions_that_share_bytecode_are_not_guessed_without_a_frame),
        cmocka_unit_test(other_versions_are_refused_with_a_reason),
        cmocka_unit_test(each_format_of_line_table_gives_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
