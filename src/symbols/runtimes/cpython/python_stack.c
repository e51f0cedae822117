#include "symbols/runtimes/cpython/python_stack.h"

#include "base/runtimes/runtime.h"
#include "base/text/text.h"

enum {
    MAX_GUESSED_CALLERS = 8,
    FRAME_STACK_CHUNK = 16 << 10,
    STACK_AND_PC = 2, /* the registers that /proc gives of a blocked thread */
};

struct join {
    struct python_process *python;
    struct runtime_stack *stack;
    const struct code_function *natives[STACK_MAX_FRAMES]; /* as the unwinder left them */
    size_t native_count;
    size_t live;  /* the frames of the chain before this one have been passed */
    size_t limit; /* and those from this one on belong to outer calls of the eval loop */
    bool limit_is_known;
    bool cut_short;                /* the native stack was */
    struct python_frame outermost; /* the last Python frame that was added */
};

static const struct code_function *function_of(struct python_process *python,
                                               struct python_code *code)
{
    if (code->function)
        return code->function;
    char *name = python->has_trampolines ? xasprintf("py::%s:%s", code->name, code->file)
                                         : xstrdup(code->name);
    code->function = runtime_intern(
        python->process,
        &(struct runtime_function){
            .name = name, .file = code->file, .line = code->first_line, .module = code->file});
    free(name);
    return code->function;
}

static void add_python(struct join *join, struct python_frame frame)
{
    struct runtime_stack *stack = join->stack;
    join->outermost = frame;
    if (frame.code->is_shim)
        return;
    if (!stack->count)
        stack->address = python_code_line(&join->python->codes, frame.code, frame.instruction);
    runtime_add(stack, function_of(join->python, frame.code));
}

static void add_unverified(struct join *join)
{
    join->outermost.code = NULL;
    runtime_add_unverified(join->python->process, join->stack);
}

/* The chain's length if the frame is not in it. An `address` of 0 matches any. */
static size_t index_in_chain(const struct join *join, uint64_t address,
                             const struct python_code *code)
{
    const struct python_chain *chain = &join->python->chain;
    size_t i = join->live;
    while (i < chain->count &&
           (chain->frames[i].code != code || (address && chain->frames[i].address != address)))
        i++;
    return i;
}

/* Adds the chain's frames from `first` to the next entry from C. */
static void add_live(struct join *join, size_t first)
{
    const struct python_chain *chain = &join->python->chain;
    for (join->live = first; join->live < join->limit;) {
        add_python(join, chain->frames[join->live]);
        if (chain->frames[join->live++].is_entry)
            return;
    }
}

static bool is_marker_of(const struct eval_call *call, uint64_t address)
{
    return address >= call->stack_start && address < call->stack_end;
}

enum caller {
    CALLER_UNKNOWN,
    CALLER_IS_C,
    CALLER_FOUND,
};

/* A frame that has returned lingers, and says where its caller was. Another function may lie there
 * by now, so that one counts only if it is known to make such a call. */
static enum caller lingering_caller(struct python_process *python, const struct eval_call *call,
                                    struct python_frame *frame)
{
    struct python_frame lingering;
    struct python_frame caller = {0};
    const bool lingers = python_frame_read(&python->frames, frame->address, &lingering) &&
                         lingering.code == frame->code;
    if (lingers && (lingering.is_entry || is_marker_of(call, lingering.previous)))
        return CALLER_IS_C;
    const struct python_chain *chain = &python->chain;
    if (!lingers || !python_frame_read(&python->frames, lingering.previous, &caller)) {
        size_t i = 0;
        while (i < chain->count && frame->address - chain->frames[i].address - 1 >= PYTHON_PAGE)
            i++;
        caller = i < chain->count ? chain->frames[i] : (struct python_frame){0};
    }
    if (!caller.code ||
        !python_history_allows(&python->history, &python->codes, caller.code, frame->code))
        return CALLER_UNKNOWN;
    *frame = caller;
    return CALLER_FOUND;
}

/* Marks a gap, and goes on with the live frames that were there both before and after the sample.
 * `address` is that of the last frame before the gap, or 0. */
static void add_gap(struct join *join, uint64_t address)
{
    const struct python_chain *chain = &join->python->chain;
    const uint64_t sampled_ns = join->stack->capture->time_ns;
    add_unverified(join);
    size_t first = join->limit;
    /* Only the frames after the last entry from C can be this call's. */
    while (first > join->live && (first == join->limit || !chain->frames[first - 1].is_entry) &&
           chain->frames[first - 1].since_ns < sampled_ns &&
           chain->frames[first - 1].address - address >= FRAME_STACK_CHUNK)
        first--;
    if (first < join->limit && join->limit_is_known)
        add_live(join, first);
}

/* Adds the frames of one call of the eval loop, from `frame` outwards. `outer` is where the next
 * call of the loop stands, whose frames are not this one's. */
static void add_from(struct join *join, const struct eval_call *call, struct python_frame frame,
                     const struct eval_position *outer)
{
    struct python_process *python = join->python;
    size_t guesses = 0;
    for (size_t steps = 0; steps < STACK_MAX_FRAMES; steps++) {
        const size_t live = index_in_chain(join, frame.address, frame.code);
        if (live < join->limit) {
            const struct python_frame *now = &python->chain.frames[live];
            frame.address = now->address;
            frame.instruction = frame.instruction ? frame.instruction : now->instruction;
            add_python(join, frame);
            join->live = live + 1;
            if (!now->is_entry)
                add_live(join, live + 1);
            return;
        }
        if (frame.code == outer->code && frame.address == outer->frame)
            return;
        add_python(join, frame);
        const struct python_call *seen =
            python_history_find(&python->history, frame.address, frame.code);
        if (!python_inlines_calls(&python->layout) || (seen && (seen->is_entry || !seen->caller)))
            return;
        enum caller caller = CALLER_FOUND;
        if (seen)
            frame = (struct python_frame){.address = seen->caller_address, .code = seen->caller};
        else
            caller = guesses++ < MAX_GUESSED_CALLERS ? lingering_caller(python, call, &frame)
                                                     : CALLER_UNKNOWN;
        if (caller == CALLER_UNKNOWN)
            add_gap(join, frame.address);
        if (caller != CALLER_FOUND)
            return;
    }
}

/* Where the C stack was cut short, the Python frames go on. Returns whether they reach the first.
 */
static bool add_rest(struct join *join)
{
    const struct python_chain *chain = &join->python->chain;
    struct python_frame frame = join->outermost;
    for (size_t steps = 0; frame.code && steps < STACK_MAX_FRAMES; steps++) {
        const bool is_last_passed = join->live &&
                                    chain->frames[join->live - 1].address == frame.address &&
                                    chain->frames[join->live - 1].code == frame.code;
        const size_t live =
            is_last_passed ? join->live - 1 : index_in_chain(join, frame.address, frame.code);
        /* Before 3.11, a frame's address says nothing of its depth. */
        const uint64_t sampled_ns = join->stack->capture->time_ns;
        if (!python_inlines_calls(&join->python->layout) &&
            (live == chain->count || (sampled_ns && chain->frames[live].since_ns > sampled_ns)))
            return false;
        if (live < chain->count) {
            for (size_t i = live + 1; i < chain->count; i++)
                add_python(join, chain->frames[i]);
            return chain->is_whole;
        }
        const struct python_call *seen =
            python_history_find(&join->python->history, frame.address, frame.code);
        if (!seen || !seen->caller)
            return seen != NULL;
        frame = (struct python_frame){.address = seen->caller_address, .code = seen->caller};
        add_python(join, frame);
    }
    return false;
}

static void add_native(struct join *join, const struct native_frame *native)
{
    const struct python_process *python = join->python;
    const bool is_last = native + 1 == python->natives.items + python->natives.count;
    for (size_t i = native->first; i < (is_last ? join->native_count : native[1].first); i++)
        runtime_add(join->stack, join->natives[i]);
}

/* Of the interpreter's own functions, only those that say what a thread waits for are kept. It
 * uses condition variables for the GIL alone, which gives take_gil its name in a stripped build. */
static void add_if_wait(struct join *join, const struct native_frame *native)
{
    struct python_process *python = join->python;
    const struct native_frame *callee = native > python->natives.items ? native - 1 : NULL;
    struct runtime_stack *stack = join->stack;
    if (stack->count == stack->first_user ||
        stack->frames[stack->count - 1]->language == LANGUAGE_PYTHON)
        return;
    const char *called = callee && callee->function ? callee->function->name : "";
    const char *name = native->function->name;
    if (strstr(called, "pthread_cond_") && strstr(called, "wait"))
        name = "take_gil";
    else if (text_starts_with(name, "take_gil") || !wait_sign_find(runtime_python.wait_signs, name))
        return;
    struct module_info *module = (struct module_info *)python->process->file->module;
    runtime_add(
        stack, name == native->function->name
                   ? native->function
                   : &registry_placeholder(python->process->registry, module, name, false)->public);
}

/* The frames that start a process or a thread are left out, since every stack has them. Those of a
 * program that embeds Python are kept. */
static bool is_startup(const struct join *join, const struct native_frame *native)
{
    const struct native_frame *end = join->python->natives.items + join->python->natives.count;
    for (; native + 1 < end; native++)
        if (native->role == NATIVE_OTHER &&
            (!native->function || !names_start(NAMES("libc.", "libc-", "libpthread", "ld-"),
                                               text_base_name(native->function->module->path))))
            return false;
    return true;
}

static void add_eval(struct join *join, const struct eval_position *positions, size_t index)
{
    struct python_process *python = join->python;
    const struct eval_call *call = &python->calls.items[index];
    const struct eval_position *position = &positions[index];
    const struct eval_position *outer = position + 1;
    join->limit = index_in_chain(join, outer->frame, outer->code);
    join->limit_is_known =
        join->limit < python->chain.count || (index + 1 == python->calls.count && !join->cut_short);
    /* On its way in or out, the loop has no frame, or still has that of the call before it. */
    const bool in_passing = position->code
                                ? position->code == outer->code && position->frame == outer->frame
                                : !call->site && outer->code;
    if (in_passing)
        return;
    if (position->code)
        add_from(join, call,
                 (struct python_frame){.address = position->frame,
                                       .code = position->code,
                                       .instruction = position->instruction},
                 outer);
    else
        add_gap(join, position->frame);
}

/* A thread that /proc shows blocked has few registers to go by, but its chain stands still. */
static bool stands_still(const struct join *join)
{
    const struct python_process *python = join->python;
    size_t entries = 0;
    for (size_t i = 0; i < python->chain.count; i++)
        entries += python->chain.frames[i].is_entry;
    return __builtin_popcountll(join->stack->capture->register_mask) <= STACK_AND_PC &&
           (join->stack->truncated ? entries >= python->calls.count
                                   : entries == python->calls.count);
}

/* How the outermost frame of the call of the loop at `position` was called, or NULL. */
static const struct python_call *entry_of(const struct python_history *history,
                                          const struct eval_position *position)
{
    const struct python_call *call =
        position->code ? python_history_find(history, position->frame, position->code) : NULL;
    for (size_t steps = 0; call && call->caller && steps < STACK_MAX_FRAMES; steps++) {
        if (call->is_entry)
            return call;
        call = python_history_find(history, call->caller_address, call->caller);
    }
    return NULL;
}

static bool has_called_itself(const struct python_history *history, const struct python_code *code,
                              uint64_t caller, uint64_t callee)
{
    const struct python_call *call = python_history_find(history, callee, code);
    return call && call->caller == code && call->caller_address == caller;
}

/* In a recursion, a call of the loop also holds pointers to its neighbours' frames, which run the
 * same code. Its own is the one that made the call within it. */
static void follow_recursion(const struct python_process *python, struct eval_position *positions)
{
    const struct python_history *history = &python->history;
    for (size_t i = 1; i < python->calls.count; i++) {
        struct eval_position *outer = &positions[i];
        const struct python_call *entry = entry_of(history, outer - 1);
        /* An interrupted call may be on its way in, and still have its caller's frame. */
        const bool in_passing = !python->calls.items[i - 1].site && outer->frame == outer[-1].frame;
        if (entry && !in_passing && entry->caller == outer->code &&
            (has_called_itself(history, outer->code, entry->caller_address, outer->frame) ||
             has_called_itself(history, outer->code, outer->frame, entry->caller_address)))
            outer->frame = entry->caller_address;
    }
}

void python_stack_join(struct python_process *python, struct runtime_stack *stack)
{
    struct frame_state sampled;
    if (!python->calls.count || !frame_step_start(&sampled, stack->capture))
        return;
    python_chain_read(&python->frames, stack->capture->tid, sampled.memory_start, &python->chain);
    python_history_add(&python->history, &python->chain, python->codes.now_ns);
    struct join join = {.python = python,
                        .stack = stack,
                        .native_count = stack->count,
                        .limit = python->chain.count,
                        .cut_short = stack->truncated};
    memcpy(join.natives, stack->frames, stack->count * sizeof(join.natives[0]));
    const bool still = stands_still(&join);
    struct eval_position positions[STACK_MAX_FRAMES + 1] = {0};
    for (size_t i = 0; !still && i < python->calls.count; i++)
        positions[i] = eval_locate(python->scores, &python->frames, &python->history,
                                   &python->chain, &python->calls.items[i]);
    if (!still && python_inlines_calls(&python->layout))
        follow_recursion(python, positions);

    stack->truncated = false;
    stack->count = stack->first_user;
    size_t passed = 0;
    vec_each (native, &python->natives) {
        if (passed == python->calls.count && !join.cut_short && is_startup(&join, native))
            break;
        if (native->role == NATIVE_EVAL && still)
            add_live(&join, join.live);
        else if (native->role == NATIVE_EVAL)
            add_eval(&join, positions, native->call);
        else if (native->role == NATIVE_INTERPRETER && !passed)
            add_if_wait(&join, native);
        else if (native->role == NATIVE_OTHER)
            add_native(&join, native);
        passed += native->role == NATIVE_EVAL;
    }
    if (join.cut_short && !add_rest(&join))
        stack->truncated = true;
}
