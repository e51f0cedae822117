#include "symbols/runtimes/cpython/cpython.h"

#include <sys/param.h>

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"
#include "base/text/text.h"
#include "symbols/runtimes/cpython/python_stack.h"

#define EVAL_LOOP "_PyEval_EvalFrameDefault"

enum {
    EVAL_LOOP_SIZE = 128 << 10,
    COLD_PART_JUMPS = 8,
    PRESERVED_ON_X86 = 0xf048,       /* rbx, rbp and r12 to r15, by DWARF's numbers */
    PRESERVED_ON_ARM64 = 0x3ff80000, /* x19 to x29 */
    JUMP = 0xe9,
    JUMP_IF = 0x0f, /* and then 0x8N */
};

/* What all processes of one build share. */
struct python_build {
    struct eval_scores *scores;
    struct map roles; /* by function, plus 1 */
};

static void *open_python(struct runtime_process *process)
{
    struct python_layout layout;
    if (!python_layout_find(process, &layout))
        return NULL;
    struct python_build *build = process->file->shared;
    if (!build) {
        build = process->file->shared = xcalloc(1, sizeof(*build));
        build->scores = eval_scores_create();
    }
    struct python_process *python = xcalloc(1, sizeof(*python));
    python->process = process;
    python->layout = layout;
    python->codes = (struct python_codes){.layout = &python->layout, .memory = &process->memory};
    python->frames.codes = &python->codes;
    python->scores = build->scores;
    return python;
}

static void forget_codes(struct python_process *python)
{
    python_history_clear(&python->history);
    python_codes_clear(&python->codes);
}

static void close_python(void *state)
{
    struct python_process *python = state;
    forget_codes(python);
    python_frames_free(&python->frames);
    vec_free(&python->natives);
    vec_free(&python->calls);
    free(python);
}

static void free_build(void *shared)
{
    struct python_build *build = shared;
    eval_scores_free(build->scores);
    map_free(&build->roles);
    free(build);
}

static void begin_stack(void *state, struct runtime_stack *stack)
{
    struct python_process *python = state;
    python->natives.count = python->calls.count = 0;
    python->codes.stack++;
    python->codes.now_ns = clock_now();
    python->codes.sampled_ns = stack->capture->time_ns;
    if (python->codes.all.count >= PYTHON_MAX_CODES)
        forget_codes(python);
}

/* A stripped build does not name the part of the loop that GCC moved away on x86-64. It is the
 * function into whose middle the loop keeps jumping. */
static bool is_cold_part(struct runtime_process *process, const struct code_function *function)
{
    const uint64_t size = ((const struct function_info *)function)->code_size;
    const uint64_t loop = runtime_export(process, EVAL_LOOP);
    const struct function_info *known =
        module_function(process->file->module, loop - process->bias);
    /* Nothing small has room for so many of the loop's branches. */
    if (size < PYTHON_PAGE / 4)
        return false;
    uint8_t *code = xcalloc(1, EVAL_LOOP_SIZE);
    const size_t got =
        remote_read_some(&process->memory, loop, code,
                         known ? MIN(known->code_size, EVAL_LOOP_SIZE) : EVAL_LOOP_SIZE / 4);
    unsigned jumps = 0;
    for (uint32_t at = 2; at + sizeof(int32_t) <= got; at++) {
        const bool is_jump =
            code[at - 1] == JUMP || (code[at - 2] == JUMP_IF && code[at - 1] >> 4 == 8);
        const uint64_t target =
            loop - process->bias + at + sizeof(int32_t) + (uint64_t)(int64_t)python_int(code, at);
        jumps += is_jump && target > function->start && target - function->start < size;
    }
    free(code);
    return jumps >= COLD_PART_JUMPS;
}

static enum native_role role_of(struct python_process *python, const struct runtime_frame *frame)
{
    if (!frame->native)
        return NATIVE_GENERATED;
    if (!frame->in_runtime_file)
        return NATIVE_OTHER;
    struct python_build *build = python->process->file->shared;
    const struct code_function *function = frame->native;
    if (!map_get(&build->roles, function->id)) {
        const bool is_loop = function->nameless ? is_cold_part(python->process, function)
                                                : text_starts_with(function->name, EVAL_LOOP);
        map_put(&build->roles, function->id, 1 + (is_loop ? NATIVE_EVAL : NATIVE_INTERPRETER));
    }
    return (enum native_role)(map_get(&build->roles, function->id) - 1);
}

static struct eval_call call_of(const struct python_process *python,
                                const struct runtime_frame *frame)
{
    struct eval_call call = {.site = frame->is_return ? frame->pc - python->process->bias : 0,
                             .is_innermost = !python->calls.count};
    const struct frame_state *state = frame->state;
    if (!state)
        return call;
    /* A small helper leaves most registers alone, but an inner call of the loop fills them with its
     * own pointers. */
    const uint64_t preserved =
        state->abi->link_register == NO_REGISTER ? PRESERVED_ON_X86 : PRESERVED_ON_ARM64;
    const uint64_t trusted = state->known & (python->calls.count ? preserved : UINT64_MAX);
    for (size_t i = 0; i < EVAL_REGISTERS; i++)
        call.values[i] = trusted >> i & 1 ? state->registers[i] : 0;
    call.stack_start = state->registers[state->abi->stack_pointer];
    for (size_t i = 0; i < EVAL_SLOTS; i++)
        frame_state_read(state, call.stack_start + i * sizeof(uint64_t),
                         &call.values[EVAL_REGISTERS + i]);
    return call;
}

/* The words past a call's own part of the stack are its callers'. */
static void end_call(struct eval_call *call, const struct frame_state *caller)
{
    call->stack_end = caller->registers[caller->abi->stack_pointer];
    const uint64_t words = (call->stack_end - call->stack_start) / sizeof(uint64_t);
    for (uint64_t i = words; i < EVAL_SLOTS; i++)
        call->values[EVAL_REGISTERS + i] = 0;
}

static const struct native_frame *last_native(const struct python_process *python, size_t back)
{
    return python->natives.count > back ? &python->natives.items[python->natives.count - 1 - back]
                                        : NULL;
}

/* The unwinder adds the native frames as ever. They are only noted here, to be rewritten at the
 * end. */
static bool note_frame(void *state, struct runtime_stack *stack, const struct runtime_frame *frame)
{
    struct python_process *python = state;
    const struct native_frame *callee = last_native(python, 0);
    const bool calls_loop = callee && callee->role == NATIVE_EVAL;
    if (calls_loop && frame->state)
        end_call(&python->calls.items[callee->call], frame->state);
    struct native_frame native = {role_of(python, frame), stack->count, frame->native,
                                  python->calls.count};
    if (native.role == NATIVE_GENERATED && !calls_loop)
        native.role = NATIVE_OTHER;
    if (native.role == NATIVE_GENERATED && !python->has_trampolines) {
        python->has_trampolines = true;
        forget_codes(python);
    }
    if (native.role == NATIVE_EVAL && python->calls.count < STACK_MAX_FRAMES)
        vec_push(&python->calls, call_of(python, frame));
    else if (native.role == NATIVE_EVAL)
        native.role = NATIVE_INTERPRETER;
    vec_push(&python->natives, native);
    return false;
}

/* A trampoline has no unwind table. It takes two words of the stack, the upper one its return
 * address, and the lower one the frame pointer if it sets that. */
static enum step_result step_trampoline(void *state, struct runtime_stack *stack,
                                        const struct runtime_frame *frame,
                                        struct frame_state *registers)
{
    const struct native_frame *native = last_native(state, 0);
    const struct abi *abi = registers->abi;
    const uint64_t top = registers->registers[abi->stack_pointer];
    uint64_t saved = 0;
    uint64_t pc = 0;
    (void)stack;
    if (frame->native || !native || native->role != NATIVE_GENERATED ||
        !frame_state_read(registers, top, &saved) ||
        !frame_state_read(registers, top + sizeof(pc), &pc))
        return STEP_FAILED;
    if (registers->registers[abi->frame_pointer] == top)
        frame_state_set(registers, abi->frame_pointer, saved);
    frame_state_set(registers, abi->stack_pointer, top + 2 * sizeof(pc));
    frame_state_set(registers, abi->pc, abi_strip(pc));
    return STEP_DONE;
}

static void finish_stack(void *state, struct runtime_stack *stack)
{
    python_stack_join(state, stack);
}

const struct runtime_reader cpython_reader = {
    .language = LANGUAGE_PYTHON,
    .title = "Python",
    .module = "[python]",
    .libraries = NAMES("libpython"),
    .marker = EVAL_LOOP,
    .resumes_past_gaps = true,
    .open = open_python,
    .close = close_python,
    .free_shared = free_build,
    .begin = begin_stack,
    .name = note_frame,
    .step = step_trampoline,
    .finish = finish_stack,
};
