/* V8's heap: the input damages a well-formed one between the frames that are named. */
#include <stdlib.h>

#include "../support/v8/fake_v8.h"
#include "symbols/runtimes/v8/v8_reader.h"

enum action {
    SET_BYTE,
    SET_POINTER,
    SET_INTEGER,
    NAME_INTERPRETED,
    NAME_COMPILED,
    REFRESH,
    ACTION_COUNT,
};

struct step {
    uint8_t action;
    uint8_t flags;
    uint16_t where;
    uint16_t value;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t pointer_to(uint16_t word)
{
    return FAKE_V8_BASE + word * sizeof(uint64_t) % FAKE_V8_SIZE + 1;
}

static void name(struct fake_v8 *fake, struct step step, uint64_t pc)
{
    const struct fake_v8_function *function = step.flags & 1 ? &fake->inner : &fake->outer;
    const struct fake_v8_frame frame = {
        .pc = pc,
        .interrupted = step.flags & 2,
        .closure = step.flags & 4 ? pointer_to(step.value) : function->closure,
        .bytecode = step.flags & 8 ? pointer_to(step.value) : function->bytecode,
        .bytecode_offset = step.where,
        .caller_bytecode = step.flags & 16 ? pointer_to(step.where) : fake->outer.bytecode};
    if (!fake->reader && !fake_v8_open(fake))
        return;
    const struct runtime_stack stack = fake_v8_name(fake, frame);
    for (size_t i = 0; i < stack.count; i++)
        if (!stack.frames[i] || !*stack.frames[i]->name)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_v8 *fake = fake_v8_create();
    for (struct step step; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        memcpy(&step, data, sizeof(step));
        const enum action action = (enum action)(step.action % ACTION_COUNT);
        if (action == SET_BYTE)
            fake->bytes[step.where % fake->used] = step.flags;
        else if (action == SET_POINTER)
            fake_v8_write(fake, pointer_to(step.where), 0, pointer_to(step.value));
        else if (action == SET_INTEGER)
            fake_v8_write(fake, pointer_to(step.where), 0,
                          (uint64_t)step.value << (32 + step.flags % 17));
        else if (action == NAME_INTERPRETED)
            name(fake, step, FAKE_V8_INTERPRETER);
        else if (action == NAME_COMPILED)
            name(fake, step, fake->code_start + step.where % (2 * FAKE_V8_CODE_SIZE));
        else if (fake->reader)
            v8_reader.refresh(fake->reader);
    }
    fake_v8_destroy(fake);
    return 0;
}
