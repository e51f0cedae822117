#include "symbols/runtimes/v8/v8_reader.h"

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"
#include "symbols/runtimes/v8/v8_code.h"

enum {
    MAX_MARKER = 128,
    MAX_RETURNS = 1 << 16,
    EDGE_BYTES = 32, /* of machine code, that tell a prologue or an epilogue */
    PROLOGUE_BYTES = 96,
};

/* What is known of an address that a call returns to. */
enum return_kind {
    RETURN_UNSEEN,
    RETURN_SEEN,
    RETURN_TO_INTERPRETER,
};

/* The fixed part of a frame. A slot that is not in the copy of the stack is 0. */
struct v8_slots {
    uint64_t context;
    uint64_t closure;
    uint64_t bytecode;
    uint64_t offset;
};

/* How the frame that was just named is left. */
enum v8_exit {
    EXIT_NOT_OURS,
    EXIT_BY_FRAME_POINTER,
    EXIT_FRAMELESS,
    EXIT_PAST_PUSH, /* frameless, but the frame pointer was pushed already */
};

struct v8_walker {
    struct v8_code code;
    struct map returns; /* an enum return_kind for each */
    enum v8_exit exit;
};

static void *v8_open(struct runtime_process *process)
{
    struct v8_walker *walker = xcalloc(1, sizeof(*walker));
    walker->code.heap.process = process;
    if (v8_layout_read(process, &walker->code.heap.layout))
        return walker;
    free(walker);
    return NULL;
}

static void v8_close(void *state)
{
    struct v8_walker *walker = state;
    v8_code_clear(&walker->code);
    map_free(&walker->returns);
    free(walker);
}

static void v8_refresh(void *state)
{
    v8_code_refresh(&((struct v8_walker *)state)->code);
}

static void v8_begin(void *state, struct runtime_stack *stack)
{
    (void)stack;
    struct v8_walker *walker = state;
    v8_code_begin(&walker->code, clock_now());
    if (walker->returns.count > MAX_RETURNS)
        map_free(&walker->returns);
}

static uint64_t stack_word(const struct frame_state *state, uint8_t base, int index)
{
    uint64_t word = 0;
    if (state && frame_state_knows(state, base))
        frame_state_read(state, state->registers[base] + (uint64_t)index * V8_WORD, &word);
    return word;
}

static struct v8_slots slots_of(const struct frame_state *state)
{
    const uint8_t base = state ? state->abi->frame_pointer : 0;
    return (struct v8_slots){stack_word(state, base, -1), stack_word(state, base, -2),
                             stack_word(state, base, -4), stack_word(state, base, -5)};
}

static bool is_marker(uint64_t word)
{
    return word && word < MAX_MARKER && word % 2 == 0;
}

/* Where a function that has no frame would return to. */
static uint64_t frameless_return(const struct frame_state *state, enum v8_exit *exit)
{
    const struct abi *abi = state->abi;
    *exit = EXIT_FRAMELESS;
    if (abi->link_register != NO_REGISTER)
        return abi_strip(state->registers[abi->link_register]);
    const uint64_t top = stack_word(state, abi->stack_pointer, 0);
    if (top != state->registers[abi->frame_pointer])
        return top;
    *exit = EXIT_PAST_PUSH;
    return stack_word(state, abi->stack_pointer, 1);
}

static void add_function(struct runtime_stack *stack, const struct v8_function *function,
                         uint32_t character)
{
    if (!function->code)
        return;
    if (!stack->count)
        stack->address = character ? v8_script_line(function->script, character - 1) : 0;
    runtime_add(stack, function->code);
}

static void add_label(struct v8_walker *walker, struct runtime_stack *stack, const char *label)
{
    const struct v8_function function = {
        runtime_intern(walker->code.heap.process,
                       &(struct runtime_function){.name = label, .module = "node"}),
        NULL};
    if (!stack->count || stack->frames[stack->count - 1] != function.code)
        add_function(stack, &function, 0);
}

static void add_body(struct v8_walker *walker, struct runtime_stack *stack,
                     const struct v8_body *body, uint32_t character)
{
    if (!stack->count)
        stack->address = 0;
    if (body)
        add_function(stack, &body->function, character);
    else
        runtime_add_unverified(walker->code.heap.process, stack);
}

static const struct v8_body *body_of_bytecode(struct v8_walker *walker,
                                              const struct frame_state *state, uint64_t bytecode,
                                              uint64_t closure)
{
    const struct v8_body *body = v8_code_of_bytecode(&walker->code, bytecode, closure);
    if (body)
        return body;
    struct v8_callers callers = {0};
    if (state) {
        struct frame_state caller = *state;
        for (size_t i = 0;
             i < V8_SEARCHED_CALLERS && frame_step_by_frame_pointer(&caller) == STEP_DONE; i++)
            callers.bytecode[i] = slots_of(&caller).bytecode;
    }
    return v8_code_search(&walker->code, bytecode, &callers);
}

/* The frame has the offset only as of the last call. A bytecode's handler has it in a register. */
static uint32_t interpreted_character(const struct v8_layout *layout, const struct v8_body *body,
                                      const struct frame_state *state, struct v8_slots slots)
{
    const uint64_t bias = layout->bytecode_header - 1;
    uint64_t offset = (uint64_t)v8_integer(slots.offset) - bias;
    if (frame_state_knows(state, layout->bytecode_register) &&
        state->registers[layout->bytecode_register] == slots.bytecode &&
        state->registers[layout->offset_register] - bias < body->size)
        offset = state->registers[layout->offset_register] - bias;
    return offset < body->size ? v8_positions_find(&body->positions, offset).character : 0;
}

static void name_interpreted(struct v8_walker *walker, struct runtime_stack *stack,
                             const struct frame_state *state, struct v8_slots slots)
{
    if (!slots.bytecode) {
        add_label(walker, stack, "[interpreted JavaScript]");
        return;
    }
    const struct v8_body *body = body_of_bytecode(walker, state, slots.bytecode, slots.closure);
    add_body(walker, stack, body,
             body && !stack->count
                 ? interpreted_character(&walker->code.heap.layout, body, state, slots)
                 : 0);
}

/* A stub that was interrupted may have no frame, so that the one at hand is its caller's. */
static bool called_from_compiled(struct v8_walker *walker, uint64_t caller, struct v8_slots slots)
{
    const struct v8_body *body = v8_code_known_at(&walker->code, caller - 1);
    if (!body)
        return false;
    /* Otherwise the stub has a frame, and the address is left over from an earlier call. */
    const struct v8_body *owner = v8_code_of_closure(&walker->code, slots.closure);
    return !owner || owner->function.script;
}

/* The interpreter, a built-in function or a stub. False if it proves to be none of V8's. */
static bool name_builtin(struct v8_walker *walker, struct runtime_stack *stack,
                         const struct runtime_frame *frame, struct v8_slots slots)
{
    if (is_marker(slots.context))
        return true;
    enum v8_exit exit = EXIT_BY_FRAME_POINTER;
    const uint64_t resumes =
        frame->is_return || !frame->state ? frame->pc : frameless_return(frame->state, &exit);
    const bool known = map_get(&walker->returns, resumes) == RETURN_TO_INTERPRETER;
    if (known && (frame->is_return || slots.bytecode)) {
        name_interpreted(walker, stack, frame->state, slots);
    } else if (!v8_is_pointer(slots.closure)) {
        return !slots.closure || !frame->is_return; /* out of the copy, or still being built */
    } else if (!frame->is_return && called_from_compiled(walker, resumes, slots)) {
        walker->exit = exit;
    } else if (v8_closure_runs(&walker->code, slots.closure, slots.bytecode)) {
        if (frame->is_return)
            map_put(&walker->returns, frame->pc, RETURN_TO_INTERPRETER);
        name_interpreted(walker, stack, frame->state, slots);
    } else {
        add_body(walker, stack, v8_code_of_closure(&walker->code, slots.closure), 0);
    }
    return true;
}

/* On x86-64 a frame lasts from "push rbp; mov rbp, rsp" to "mov rsp, rbp; pop rbp". Baseline code
 * has a stub do the first, and code that a loop enters takes over the interpreter's frame. */
static bool is_outside_frame(struct v8_walker *walker, const struct v8_body *body, uint64_t pc)
{
    static const char enter[] = "\x55\x48\x89\xe5";
    static const char leave[] = "\x48\x8b\xe5\x5d";
    enum {
        SIZE = sizeof(enter) - 1,
        EPILOGUE_BYTES = 12,
    };
    struct remote_memory *memory = &walker->code.heap.process->memory;
    const uint64_t offset = pc - body->start;
    char bytes[PROLOGUE_BYTES + SIZE];
    if (offset < PROLOGUE_BYTES && remote_read(memory, body->start, bytes, sizeof(bytes))) {
        const char *found = memmem(bytes, sizeof(bytes), enter, SIZE);
        if (found ? offset < (uint64_t)(found - bytes) + SIZE
                  : body->kind == V8_BODY_BASELINE && offset < EDGE_BYTES)
            return true;
    }
    return remote_read(memory, pc - EPILOGUE_BYTES, bytes, EPILOGUE_BYTES + 1) &&
           (memmem(bytes, EPILOGUE_BYTES, leave, SIZE) || bytes[EPILOGUE_BYTES] == '\xc3' ||
            bytes[EPILOGUE_BYTES] == '\xc2');
}

static enum v8_exit exit_of_compiled(struct v8_walker *walker, const struct v8_body *body,
                                     const struct runtime_frame *frame)
{
    if (frame->is_return || !frame->state)
        return EXIT_BY_FRAME_POINTER;
    enum v8_exit exit = EXIT_BY_FRAME_POINTER;
    const uint64_t caller = frameless_return(frame->state, &exit);
    if (frame->state->abi->link_register != NO_REGISTER)
        return frame->pc - body->start < EDGE_BYTES / 2 ? exit : EXIT_BY_FRAME_POINTER;
    const bool is_code =
        map_get(&walker->returns, caller) || v8_code_known_at(&walker->code, caller);
    return is_code && is_outside_frame(walker, body, frame->pc) ? exit : EXIT_BY_FRAME_POINTER;
}

static void name_optimized(struct runtime_stack *stack, const struct v8_body *body, uint64_t pc)
{
    const struct v8_position position = v8_positions_find(&body->positions, pc - body->start);
    if (!stack->count && body->inlinings.count && !body->positions.all.count)
        stack->caveat = "a function also holds the time of those that were inlined in it, since "
                        "this V8's Maglev does not record where they are; start node with "
                        "--no-maglev-inlining to tell them apart";
    const bool valid = position.inlining <= body->inlinings.count;
    uint32_t character = valid ? position.character : 0;
    for (uint32_t at = valid ? position.inlining : 0; at; character = 0) {
        add_function(stack, &body->inlinings.items[at - 1].function, character);
        at = body->inlinings.items[at - 1].caller;
    }
    add_function(stack, &body->function, character);
}

static void name_compiled(struct v8_walker *walker, struct runtime_stack *stack,
                          const struct runtime_frame *frame, const struct v8_body *body,
                          struct v8_slots slots)
{
    walker->exit = exit_of_compiled(walker, body, frame);
    const uint64_t closure = walker->exit == EXIT_BY_FRAME_POINTER ? slots.closure : 0;
    if (body->kind == V8_BODY_REGEXP)
        add_label(walker, stack, "[regular expression]");
    else if (body->kind == V8_BODY_BASELINE)
        add_body(walker, stack, body_of_bytecode(walker, frame->state, body->bytecode, closure), 0);
    else if (body->shared)
        name_optimized(stack, body, frame->pc - frame->is_return);
    else
        add_body(walker, stack, v8_code_of_closure(&walker->code, closure), 0);
}

static bool name_frame(struct v8_walker *walker, struct runtime_stack *stack,
                       const struct runtime_frame *frame)
{
    /* Of V8's own file, only the code that V8 generated lacks unwind rules. */
    if (frame->native && (!frame->in_runtime_file || frame->has_rule))
        return false;
    const struct v8_slots slots = slots_of(frame->state);
    if (frame->native)
        return name_builtin(walker, stack, frame, slots);
    if (slots.context == 2 * (uint64_t)walker->code.heap.layout.wasm_frame)
        return false;
    const struct v8_body *body = v8_code_at(&walker->code, frame->pc - frame->is_return,
                                            frame->is_return ? slots.closure : 0);
    if (body && body->kind != V8_BODY_STUB) {
        name_compiled(walker, stack, frame, body, slots);
        return true;
    }
    /* V8 may copy its built-in code next to what it compiles. */
    const bool is_ours = body || is_marker(slots.context) || v8_is_pointer(slots.closure) ||
                         map_get(&walker->returns, frame->pc);
    return is_ours && name_builtin(walker, stack, frame, slots);
}

static bool v8_name(void *state, struct runtime_stack *stack, const struct runtime_frame *frame)
{
    struct v8_walker *walker = state;
    walker->exit = EXIT_BY_FRAME_POINTER;
    if (!name_frame(walker, stack, frame)) {
        walker->exit = EXIT_NOT_OURS;
        return false;
    }
    if (frame->is_return && !map_get(&walker->returns, frame->pc))
        map_put(&walker->returns, frame->pc, RETURN_SEEN);
    return true;
}

static enum step_result v8_step(void *state, struct runtime_stack *stack,
                                const struct runtime_frame *frame, struct frame_state *registers)
{
    (void)stack;
    (void)frame;
    const enum v8_exit exit = ((const struct v8_walker *)state)->exit;
    if (exit == EXIT_NOT_OURS)
        return STEP_FAILED;
    if (exit == EXIT_BY_FRAME_POINTER)
        return frame_step_by_frame_pointer(registers);
    struct frame_state caller = *registers;
    if (exit == EXIT_PAST_PUSH)
        caller.registers[caller.abi->stack_pointer] += V8_WORD;
    if (frame_step_from_leaf(&caller) != STEP_DONE)
        return STEP_FAILED;
    *registers = caller;
    return STEP_DONE;
}

const struct runtime_reader v8_reader = {
    .language = LANGUAGE_JAVASCRIPT,
    .title = "JavaScript",
    .module = "[javascript]",
    .libraries = NAMES("libnode."),
    .marker = "v8dbg_off_fp_function",
    .open = v8_open,
    .close = v8_close,
    .refresh = v8_refresh,
    .begin = v8_begin,
    .name = v8_name,
    .step = v8_step,
};
