/* The V8 reader, on a heap that is built by hand and then changed as a collector would. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "../../support/v8/fake_v8.h"
#include "symbols/runtimes/v8/v8_code.h"

static int set_up(void **state)
{
    *state = fake_v8_create();
    return fake_v8_open(*state) ? 0 : -1;
}

static int tear_down(void **state)
{
    fake_v8_destroy(*state);
    return 0;
}

static struct runtime_stack interpret(struct fake_v8 *fake, uint64_t closure, uint64_t bytecode)
{
    return fake_v8_name(
        fake, (struct fake_v8_frame){FAKE_V8_INTERPRETER, false, closure, bytecode, 8, 0});
}

static void is_only(struct runtime_stack stack, const char *name)
{
    assert_int_equal(stack.count, 1);
    assert_string_equal(stack.frames[0]->name, name);
    assert_int_equal(stack.unverified, *name == '[');
}

static void outwait_trust(void)
{
    usleep((V8_TRUST_MS + 1) * 1000);
}

static void an_interpreted_function_has_its_name_file_and_lines(void **state)
{
    struct fake_v8 *fake = *state;
    const struct runtime_stack stack = interpret(fake, fake->inner.closure, fake->inner.bytecode);
    is_only(stack, "inner");
    assert_string_equal(stack.frames[0]->file, "/my app/a.mjs");
    assert_int_equal(stack.frames[0]->line, 4);
    assert_int_equal(stack.address, 6);
}

static void optimized_code_gives_the_inlined_function_without_a_closure(void **state)
{
    struct fake_v8 *fake = *state;
    struct fake_v8_frame frame = {.pc = fake->code_start + FAKE_V8_INLINED_AT, .interrupted = true};
    struct runtime_stack stack = fake_v8_name(fake, frame);
    assert_int_equal(stack.count, 2);
    assert_string_equal(stack.frames[0]->name, "inner");
    assert_string_equal(stack.frames[1]->name, "outer");
    assert_int_equal(stack.address, 6);
    frame.interrupted = false; /* a return address belongs to the call before it */
    stack = fake_v8_name(fake, frame);
    is_only(stack, "outer");
    assert_int_equal(stack.address, 3);
}

static void a_closure_that_another_replaced_does_not_rename_the_frame(void **state)
{
    struct fake_v8 *fake = *state;
    is_only(interpret(fake, fake->outer.closure, fake->outer.bytecode), "outer");
    is_only(interpret(fake, fake->inner.closure, fake->outer.bytecode), "outer");
    is_only(interpret(fake, fake->outer.closure, fake->inner.bytecode),
            "[unverified JavaScript frame]");
}

static void a_function_whose_closure_is_gone_is_found_through_its_caller(void **state)
{
    struct fake_v8 *fake = *state;
    is_only(interpret(fake, fake->outer.closure, fake->outer.bytecode), "outer");
    const struct fake_v8_frame frame = {.pc = FAKE_V8_INTERPRETER,
                                        .closure = fake->outer.closure,
                                        .bytecode = fake->inner.bytecode,
                                        .caller_bytecode = fake->outer.bytecode};
    is_only(fake_v8_name(fake, frame), "inner");
}

static void a_closure_that_has_moved_is_still_read(void **state)
{
    struct fake_v8 *fake = *state;
    fake_v8_write(fake, fake->inner.closure, 0, 0x20000000);
    is_only(interpret(fake, fake->inner.closure, fake->inner.bytecode), "inner");
}

static void bytecode_whose_address_is_reused_gets_the_new_name(void **state)
{
    struct fake_v8 *fake = *state;
    is_only(interpret(fake, fake->outer.closure, fake->outer.bytecode), "outer");
    fake_v8_write(fake, fake->outer.shared, 1, 0);
    fake_v8_write(fake, fake->inner.shared, 1, fake->outer.bytecode);
    outwait_trust();
    is_only(interpret(fake, fake->inner.closure, fake->outer.bytecode), "inner");
}

static void names_outlive_the_process(void **state)
{
    struct fake_v8 *fake = *state;
    is_only(interpret(fake, fake->outer.closure, fake->outer.bytecode), "outer");
    fake->ended = true;
    outwait_trust();
    is_only(interpret(fake, fake->outer.closure, fake->outer.bytecode), "outer");
}

static void a_string_that_holds_itself_is_refused(void **state)
{
    struct fake_v8 *fake = *state;
    fake_v8_write(fake, fake->inner.name, 2, fake->inner.name);
    is_only(interpret(fake, fake->inner.closure, fake->inner.bytecode),
            "[unverified JavaScript frame]");
}

static void an_unknown_layout_gets_a_notice(void **state)
{
    (void)state;
    static const struct {
        const char *symbol;
        int32_t value;
    } changes[] = {{"_ZN2v88internal7Version6major_E", 9},
                   {"_ZN2v88internal7Version6major_E", 15},
                   {"v8dbg_TaggedSize", 4},
                   {"v8dbg_class_Code__flags__uint32_t", 4000}};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct fake_v8 *fake = fake_v8_create();
        fake_v8_set(fake, changes[i].symbol, changes[i].value);
        assert_false(fake_v8_open(fake));
        assert_non_null(strstr(fake->process.refusal, "--perf-basic-prof"));
        fake_v8_destroy(fake);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_interpreted_function_has_its_name_file_and_lines),
        TEST(optimized_code_gives_the_inlined_function_without_a_closure),
        TEST(a_closure_that_another_replaced_does_not_rename_the_frame),
        TEST(a_function_whose_closure_is_gone_is_found_through_its_caller),
        TEST(a_closure_that_has_moved_is_still_read),
        TEST(bytecode_whose_address_is_reused_gets_the_new_name),
        TEST(names_outlive_the_process),
        TEST(a_string_that_holds_itself_is_refused),
        cmocka_unit_test(an_unknown_layout_gets_a_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
