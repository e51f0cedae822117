/* HotSpot's frames, in the cases that a real JVM cannot be made to show on demand. */
#include "tests/support/stream_test.h"

#include "base/buffer.h"
#include "symbols/runtimes/hotspot/hotspot.h"
#include "symbols/runtimes/hotspot/instructions.h"
#include "symbols/runtimes/hotspot/vm/compressed_stream.h"
#include "tests/support/jvm/fake_jvm.h"

enum {
    RETURN_SLOT = FAKE_JVM_FRAME_WORDS - 1,
    IN_BODY = 8,
};

static int start(void **state)
{
    *state = fake_jvm_create(NULL);
    return !fake_jvm_open(*state);
}

static int stop(void **state)
{
    fake_jvm_destroy(*state);
    return 0;
}

/* `expected` runs from the innermost frame. */
static void assert_walk(struct fake_jvm *jvm, uint64_t pc, uint64_t fp, const char *expected)
{
    const struct code_function *frames[STACK_MAX_FRAMES];
    const struct runtime_stack stack = fake_jvm_walk(jvm, pc, fp, frames);
    struct buffer text = {0};
    for (size_t i = 0; i < stack.count; i++) {
        const char *dot = strrchr(frames[i]->name, '.');
        buffer_printf(&text, "%s ", dot ? dot + 1 : frames[i]->name);
    }
    buffer_add_text(&text, stack.truncated ? "cut" : "whole");
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

/* Lets the frame that ends before word `end` return to the JVM's own code. */
static void end_stack(struct fake_jvm *jvm, size_t end)
{
    jvm->stack[end - 2] = FAKE_JVM_STACK + 8 * (end + 2);
    jvm->stack[end - 1] = jvm->call_stub_return;
    jvm->stack[end + 3] = 0x400000;
}

static uint64_t compile(struct fake_jvm *jvm, size_t place, const char *name, const char *inlined)
{
    const uint64_t method = fake_jvm_method(jvm, name, 10);
    return fake_jvm_compile(jvm, place, method, inlined ? fake_jvm_method(jvm, inlined, 20) : 0);
}

static void a_deoptimised_caller_keeps_its_inlined_methods(void **state)
{
    struct fake_jvm *jvm = *state;
    const uint64_t leaf = compile(jvm, 0, "add", NULL) + IN_BODY;
    const uint64_t caller = compile(jvm, 1, "pay", "total");
    end_stack(jvm, 2 * (size_t)FAKE_JVM_FRAME_WORDS);
    jvm->stack[RETURN_SLOT] = caller + FAKE_JVM_CALL;
    assert_walk(jvm, leaf, 0, "add total pay whole");
    jvm->stack[RETURN_SLOT] = caller + FAKE_JVM_DEOPT;
    jvm->stack[FAKE_JVM_FRAME_WORDS + 1] = caller + FAKE_JVM_CALL;
    assert_walk(jvm, leaf, 0, "add total pay whole");
}

static void a_caller_must_follow_a_call(void **state)
{
    struct fake_jvm *jvm = *state;
    jvm->stack[RETURN_SLOT] = compile(jvm, 1, "pay", NULL) + FAKE_JVM_CALL + 4;
    assert_walk(jvm, compile(jvm, 0, "add", NULL) + IN_BODY, 0, "add cut");
}

static void code_between_calls_is_not_given_to_the_next_inlined_method(void **state)
{
    end_stack(*state, FAKE_JVM_FRAME_WORDS);
    const uint64_t pc = compile(*state, 0, "pay", "total") + IN_BODY;
    assert_walk(*state, pc, 0, "pay whole");
    const struct code_function *frames[STACK_MAX_FRAMES];
    assert_holds(fake_jvm_walk(*state, pc, 0, frames).caveat, "DebugNonSafepoints");
    assert_null(fake_jvm_walk(*state, compile(*state, 1, "add", NULL) + IN_BODY, 0, frames).caveat);
}

static void new_code_in_an_old_place_gets_its_own_name(void **state)
{
    struct fake_jvm *jvm = *state;
    end_stack(jvm, FAKE_JVM_FRAME_WORDS);
    const uint64_t pc = compile(jvm, 0, "add", NULL) + IN_BODY;
    assert_walk(jvm, pc, 0, "add whole");
    assert_int_equal(compile(jvm, 0, "refund", NULL) + IN_BODY, pc);
    assert_walk(jvm, pc, 0, "refund whole");
    jvm->ended = true;
    assert_walk(jvm, pc + 4, 0, "refund whole");
    assert_walk(jvm, pc + 1024, 0, "[unverified Java frame] cut");
}

static void an_interpreted_frame_has_its_file_and_line(void **state)
{
    struct fake_jvm *jvm = *state;
    const uint64_t method = fake_jvm_method(jvm, "pay", 10);
    const uint64_t fp = FAKE_JVM_STACK + 24 * 8;
    end_stack(jvm, 26);
    jvm->stack[23] = fp + 16;
    jvm->stack[21] = method;
    /* The slot differs between the instruction sets. */
    jvm->stack[15] = jvm->stack[16] = fake_jvm_bytecode(jvm, method, 9);
    const struct code_function *frames[STACK_MAX_FRAMES];
    const struct runtime_stack stack = fake_jvm_walk(jvm, jvm->interpreter, fp, frames);
    assert_true(stack.count == 1 && !stack.truncated);
    assert_string_equal(frames[0]->name, "shop.Till.pay");
    assert_string_equal(frames[0]->file, "shop/Till.java");
    assert_int_equal(frames[0]->line, 10);
    assert_int_equal(stack.address, 310);
    jvm->stack[21] = fake_jvm_method(jvm, "stale", 10);
    assert_walk(jvm, jvm->interpreter, fp, "[unverified Java frame] cut");
}

static void a_monitor_leads_to_its_holder(void **state)
{
    enum {
        HOLDER = 1 << 23, /* above any real tid */
        WAITER
    };
    struct fake_jvm *jvm = *state;
    const uint64_t monitor = fake_jvm_allocate(jvm, 8);
    fake_jvm_put(jvm, monitor, fake_jvm_thread(jvm, HOLDER, 0), 8);
    fake_jvm_thread(jvm, WAITER, monitor);
    struct runtime_lock lock;
    assert_true(hotspot_reader.awaited_lock(jvm->state, WAITER, &lock));
    assert_true(lock.address == monitor && lock.holder == HOLDER);
    assert_false(hotspot_reader.awaited_lock(jvm->state, HOLDER, &lock));
}

static void an_unknown_jvm_is_refused(void **state)
{
    (void)state;
    struct fake_jvm *jvms[] = {fake_jvm_create("_frame_size"), fake_jvm_create(NULL)};
    fake_jvm_put(jvms[1], jvms[1]->version, 26, 4);
    for (size_t i = 0; i < COUNT_OF(jvms); i++) {
        assert_false(fake_jvm_open(jvms[i]));
        assert_holds(jvms[i]->process.refusal, "jcmd 1 Compiler.perfmap");
        fake_jvm_destroy(jvms[i]);
    }
}

static void numbers_have_no_zero_bytes_from_jdk_20(void **state)
{
    (void)state;
    struct dwarf_cursor old = cursor_over("\xd8\x06", 2);
    struct dwarf_cursor new = cursor_over("\xd9\x07\x00", 3);
    assert_int_equal(compressed_unsigned(&old, 19), 600);
    assert_int_equal(compressed_unsigned(&new, 20), 600);
    compressed_unsigned(&new, 20);
    assert_true(new.failed);
}

/* `extents` has a letter at the first byte of each instruction, in lower case in a prologue. */
static void assert_extents(enum instruction_set set, const void *code, const char *extents)
{
    static const char letters[] = {
        [FRAME_WHOLE] = 'w', [FRAME_NONE] = 'n', [FRAME_LINK] = 'l', [FRAME_RESERVED] = 'r'};
    for (size_t at = 0; extents[at]; at++) {
        struct code_window window = {.set = set};
        memcpy(window.bytes + CODE_BEFORE - at, code, strlen(extents));
        if (extents[at] != '.')
            assert_int_equal(letters[instructions_frame_extent(&window, extents[at] >= 'a')],
                             extents[at] | ' ');
    }
}

static void prologues_and_epilogues_on_x86(void **state)
{
    (void)state;
    const enum instruction_set set = INSTRUCTIONS_X86_64;
    assert_extents(set, "\x89\x84\x24\0\xc0\xfe\xff\x55\x48\x83\xec\x20\x90", "n......nl...w");
    assert_extents(set, "\x55\x48\x8b\xec\x48\x83\xec\x20\x90", "nl..l...W");
    assert_extents(set, "\x48\x81\xec\x18\0\0\0\x48\x89\x6c\x24\x10\x90", "n......r....w");
    assert_extents(set, "\x48\x83\xc4\x10\x5d\x49\x3b\xa7\x40\3\0\0\x0f\x87\1\0\0\0\xc3",
                   "W...LN......N.....N");
    assert_extents(set, "\x5d\x4d\x8b\x97\x08\1\0\0\x41\x85\x02\xc3", "LN......N..N");
    assert_extents(set, "\x4d\x8b\x97\x08\1\0\0\x41\x85\x02\xeb\x80", "W......W..W.");
}

static void prologues_and_epilogues_on_arm64(void **state)
{
    (void)state;
    const enum instruction_set set = INSTRUCTIONS_ARM64;
    static const uint32_t small[] = {0xd14053e9, 0xf900013f, 0xd10083ff, 0xa9017bfd, 0xd503201f};
    static const uint32_t large[] = {0xa9bf7bfd, 0x910003fd, 0xd10803ff, 0xd503201f};
    static const uint32_t leave[] = {0xa9417bfd, 0x910083ff, 0xf941a388,
                                     0xeb2863ff, 0x54000048, 0xd65f03c0};
    static const uint32_t leave_large[] = {0x910803ff, 0xa8c17bfd, 0xd65f03c0};
    assert_extents(set, small, "n...n...n...r...w...");
    assert_extents(set, large, "n...l...l...w...");
    assert_extents(set, leave, "W...W...N...N...N...N...");
    assert_extents(set, leave_large, "W...L...N...");
}

#define JVM_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JVM_TEST(a_deoptimised_caller_keeps_its_inlined_methods),
        JVM_TEST(a_caller_must_follow_a_call),
        JVM_TEST(code_between_calls_is_not_given_to_the_next_inlined_method),
        JVM_TEST(new_code_in_an_old_place_gets_its_own_name),
        JVM_TEST(an_interpreted_frame_has_its_file_and_line),
        JVM_TEST(a_monitor_leads_to_its_holder),
        cmocka_unit_test(an_unknown_jvm_is_refused),
        cmocka_unit_test(numbers_have_no_zero_bytes_from_jdk_20),
        cmocka_unit_test(prologues_and_epilogues_on_x86),
        cmocka_unit_test(prologues_and_epilogues_on_arm64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
