/* A JVM's memory and a stack: the input changes parts of a valid one, between walks. */
#include <string.h>

#include "symbols/dwarf/cursor.h"
#include "symbols/runtimes/hotspot/hotspot.h"
#include "tests/support/jvm/fake_jvm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    WAITER = 1 << 23, /* above any real tid */
    MAX_STEPS = 64,
};

static void walk(struct fake_jvm *jvm, uint64_t pc, uint64_t frame_pointer)
{
    const struct code_function *frames[STACK_MAX_FRAMES];
    struct runtime_lock lock;
    if (!jvm->state && (jvm->process.refusal || !fake_jvm_open(jvm)))
        return;
    const struct runtime_stack stack = fake_jvm_walk(jvm, pc, frame_pointer, frames);
    for (size_t i = 0; i < stack.count; i++)
        if (!strlen(frames[i]->name))
            abort();
    hotspot_reader.awaited_lock(jvm->state, WAITER, &lock);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_jvm *jvm = fake_jvm_create(NULL);
    const uint64_t method = fake_jvm_method(jvm, "pay", 10);
    const uint64_t code = fake_jvm_compile(jvm, 0, method, fake_jvm_method(jvm, "add", 20));
    const uint64_t monitor = fake_jvm_allocate(jvm, 8);
    fake_jvm_put(jvm, monitor, fake_jvm_thread(jvm, WAITER + 1, 0), 8);
    fake_jvm_thread(jvm, WAITER, monitor);
    const uint64_t fp = FAKE_JVM_STACK + 24 * 8;
    const uint64_t bytecode = fake_jvm_bytecode(jvm, method, 8);
    const uint64_t stack[] = {[5] = code + FAKE_JVM_CALL,
                              [10] = fp,
                              jvm->interpreter,
                              [15] = bytecode,
                              bytecode,
                              [21] = method,
                              [23] = fp + 16,
                              fp + 64,
                              jvm->call_stub_return};
    memcpy(jvm->stack, stack, sizeof(stack));
    struct dwarf_cursor input = cursor_over(data, size);
    for (size_t i = 0; i < MAX_STEPS && cursor_has_more(&input); i++) {
        const uint64_t action = cursor_unsigned(&input, 1);
        const uint64_t place = cursor_unsigned(&input, 2);
        const size_t width = (size_t)1 << (action & 3);
        const uint64_t value = cursor_unsigned(&input, width) + (action & 4 ? FAKE_JVM_BASE : 0);
        if (action >> 3 < 20)
            fake_jvm_put(jvm, FAKE_JVM_BASE + place % jvm->used, value, width);
        else if (action >> 3 < 26)
            jvm->stack[place % FAKE_JVM_STACK_WORDS] = value;
        else if (action >> 3 < 31)
            walk(jvm, FAKE_JVM_BASE + place % jvm->used, FAKE_JVM_STACK + value);
        else
            fake_jvm_put(jvm, jvm->version, value % 32, 4);
    }
    walk(jvm, code + 8, 0);
    fake_jvm_destroy(jvm);
    return 0;
}
