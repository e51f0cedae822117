#include "symbols/unwind/unwind.h"

#include <linux/perf_event.h>

#include "base/text/text.h"
#include "symbols/elf/binary.h"
#include "symbols/unwind/frame_step.h"

enum {
    MAX_STEPS = 4 * STACK_MAX_FRAMES,
    LARGE_FRAME = 1024,
};

struct stack_walk {
    struct locator *locator;
    struct unwind_cache *cache;
    struct process_maps *process; /* may be NULL */
    struct open_runtime *runtime; /* may be NULL */
    struct runtime_stack stack;
    bool chain_invalid;
};

/* An address on the user stack. */
struct user_frame {
    bool is_code;
    struct module_address where;
    const struct unwind_info *info; /* NULL outside ELF code */
};

struct callchain {
    const uint64_t *addresses;
    size_t length;
};

static struct user_frame look_up(const struct stack_walk *walk, uint64_t address, bool is_return)
{
    struct region *region =
        walk->process ? address_space_find(walk->process->space, address - is_return) : NULL;
    if (!region || !region->executable)
        return (struct user_frame){0};
    struct user_frame frame = {
        .is_code = true,
        .where = locator_translate(walk->locator, walk->process->pid, region, address - is_return)};
    frame.where.address += is_return;
    if (frame.where.module)
        frame.info = unwind_cache_get(walk->cache, frame.where, is_return);
    return frame;
}

static struct runtime_frame for_runtime(const struct stack_walk *walk, struct user_frame frame,
                                        uint64_t address, bool is_return,
                                        const struct frame_state *state)
{
    return (struct runtime_frame){.pc = address,
                                  .is_return = is_return,
                                  .native = frame.info ? frame.info->function : NULL,
                                  .in_runtime_file =
                                      frame.where.module == walk->runtime->process.file->module,
                                  .has_rule = frame.info && frame.info->rule,
                                  .state = state};
}

/* `state` is NULL where only the address is known. */
static struct user_frame add_frames(struct stack_walk *walk, uint64_t address, bool is_return,
                                    const struct frame_state *state)
{
    const struct user_frame frame = look_up(walk, address, is_return);
    if (!walk->stack.count && frame.where.module)
        walk->stack.address = frame.where.address;
    if (walk->runtime && walk->runtime->reader->name && frame.is_code) {
        const struct runtime_frame seen = for_runtime(walk, frame, address, is_return, state);
        if (walk->runtime->reader->name(walk->runtime->state, &walk->stack, &seen))
            return frame;
    }
    if (frame.info) {
        for (size_t i = 0; i < frame.info->inlined_count; i++)
            runtime_add(&walk->stack, frame.info->inlined[i]);
        runtime_add(&walk->stack, frame.info->function);
    } else if (frame.is_code || !walk->stack.count) {
        runtime_add(&walk->stack,
                    locator_user(walk->locator, walk->process, address - is_return).function);
    }
    walk->stack.truncated |= !frame.is_code;
    return frame;
}

static struct user_frame add_user_frames(struct stack_walk *walk, uint64_t address, bool is_return)
{
    return add_frames(walk, address, is_return, NULL);
}

static struct user_frame add_frames_at(struct stack_walk *walk, const struct frame_state *state)
{
    return add_frames(walk, frame_state_pc(state), !state->interrupted, state);
}

/* The addresses that follow a context marker. */
static struct callchain chain_of(const struct stack_capture *capture, uint64_t context)
{
    size_t first = 0;
    while (first < capture->chain_length && capture->chain[first++] != context)
        continue;
    size_t end = first;
    while (end < capture->chain_length && capture->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
        end++;
    return end > first ? (struct callchain){capture->chain + first, end - first}
                       : (struct callchain){0};
}

static void add_kernel_frames(struct stack_walk *walk, const struct stack_capture *capture)
{
    const struct callchain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL);
    if (!capture->in_kernel)
        return;
    runtime_add(&walk->stack, locator_kernel(walk->locator, capture->ip).function);
    for (size_t i = 1; i < chain.length; i++) {
        const struct code_function *function =
            locator_kernel(walk->locator, chain.addresses[i] - 1).function;
        if (!function->nameless || function != walk->stack.frames[walk->stack.count - 1])
            runtime_add(&walk->stack, function);
    }
}

/* A frame-pointer chain skips the caller of a function that has set up no frame, as most leaves
 * have not. The unwind rules and the top of the stack give it back. Returns the last frame. */
static struct user_frame add_frameless_callers(struct stack_walk *walk,
                                               const struct stack_capture *capture,
                                               struct user_frame frame)
{
    struct frame_state state;
    if (!frame_step_start(&state, capture))
        return frame;
    const uint8_t pointer = state.abi->frame_pointer;
    const uint64_t chain_start = state.registers[pointer];
    const bool starts_on_stack = chain_start >= state.memory_start;
    if (!capture->in_kernel && frame_state_pc(&state) != capture->ip)
        frame = look_up(walk, frame_state_pc(&state), false);
    while (!walk->stack.truncated && frame.info && frame.info->rule && !frame.info->is_outermost &&
           !frame.info->switches_stack &&
           frame_step_by_rule(&state, frame.info->rule) == STEP_DONE) {
        const bool passed_chain =
            !frame_state_knows(&state, pointer) || state.registers[pointer] != chain_start ||
            (starts_on_stack && state.registers[state.abi->stack_pointer] > chain_start);
        if (passed_chain && !frame.info->lacks_frame && !walk->chain_invalid)
            break;
        frame = add_frames_at(walk, &state);
        /* The function that was left had put the register to other uses, so the chain is invalid.
         */
        walk->chain_invalid |= passed_chain;
    }
    return frame;
}

static bool is_crosscall(struct user_frame frame)
{
    return frame.info && frame.info->is_go && strcmp(frame.info->function->name, "crosscall2") == 0;
}

/* `next` is the index in the user chain of the return address of `frame`. */
static void follow_chain_from(struct stack_walk *walk, const struct stack_capture *capture,
                              struct user_frame frame, size_t next)
{
    const struct callchain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    /* In newer Go, crosscall2 links a second frame into the chain, with no return address. */
    size_t after_crosscall = is_crosscall(frame) ? next : 0;
    for (size_t i = next; !walk->stack.truncated && !walk->chain_invalid && i < chain.length; i++) {
        if (frame.info && frame.info->is_outermost)
            return;
        const bool skips = frame.info && frame.info->lacks_frame;
        const uint64_t address = abi_strip(chain.addresses[i]);
        const bool has_started = frame.info && frame.info->is_startup;
        if (!look_up(walk, address, true).is_code) {
            if (i == after_crosscall)
                continue;
            walk->stack.truncated = !has_started;
            return;
        }
        if (skips)
            runtime_add(&walk->stack, &registry_truncated(&walk->locator->registry)->public);
        frame = add_user_frames(walk, address, true);
        after_crosscall = is_crosscall(frame) ? i + 1 : 0;
    }
    const size_t depth = chain.length + chain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL).length;
    walk->stack.truncated |= depth == PERF_MAX_STACK_DEPTH ||
                             !(frame.info && (frame.info->is_outermost || frame.info->is_startup));
}

static void follow_chain(struct stack_walk *walk, const struct stack_capture *capture,
                         struct callchain chain)
{
    const uint64_t first = capture->in_kernel ? chain.addresses[0] : capture->ip;
    struct frame_state state;
    const bool has_state = frame_step_start(&state, capture) && frame_state_pc(&state) == first;
    const struct user_frame frame = add_frames(walk, first, false, has_state ? &state : NULL);
    follow_chain_from(walk, capture, add_frameless_callers(walk, capture, frame), 1);
}

/* Where the kernel's chain holds the return address of the frame that `state` points to, or 0 if
 * the chain did not pass through that frame. */
static size_t index_in_chain(const struct stack_capture *capture, const struct frame_state *state,
                             const struct unwind_info *info)
{
    const size_t length = chain_of(capture, (uint64_t)PERF_CONTEXT_USER).length;
    const uint8_t pointer = state->abi->frame_pointer;
    const uint64_t top = state->registers[state->abi->stack_pointer];
    struct frame_state sampled;
    if (!frame_state_knows(state, pointer) || !frame_step_start(&sampled, capture))
        return 0;
    /* Go's rules do not restore the pointer, so it may still be that of a frame that was left. On
     * arm64, Go saves it in the word below the frame. */
    const uint64_t below = state->abi->link_register == NO_REGISTER ? 0 : state->abi->word_size;
    const bool is_go = info && info->is_go;
    uint64_t frame = sampled.registers[pointer];
    bool met = false;
    for (size_t index = 1; index < length; index++) {
        met |= frame == state->registers[pointer];
        const bool was_left = is_go && frame + below >= state->memory_start && frame + below < top;
        if (met && !was_left)
            return is_go || frame >= top ? index : 0;
        if (!frame_state_read(&sampled, frame, &frame))
            break;
    }
    return 0;
}

/* A C library without unwind information, such as musl, cannot be followed out of. */
static bool has_reached_main(const struct stack_walk *walk, struct user_frame frame)
{
    const struct runtime_stack *stack = &walk->stack;
    for (size_t back = 1; back <= 2 && back <= stack->count; back++)
        if (strcmp(stack->frames[stack->count - back]->name, "main") == 0)
            return frame.info && frame.info->is_startup;
    return false;
}

/* The kernel followed frame pointers through the whole stack, and on to any other stack, where the
 * copy holds only the top of one. */
static void go_past_copy(struct stack_walk *walk, const struct stack_capture *capture,
                         const struct frame_state *state, struct user_frame frame)
{
    const struct unwind_info *info = frame.info;
    /* A handler on an alternate stack has interrupted this frame. */
    const bool on_other_stack =
        state->interrupted &&
        state->registers[state->abi->stack_pointer] - state->memory_start > state->memory_size;
    const bool has_frame = !info || (info->rule && !info->lacks_frame && !info->is_sigreturn);
    const size_t next = has_frame || on_other_stack ? index_in_chain(capture, state, info) : 0;
    if (next)
        follow_chain_from(walk, capture, frame, next);
    else
        walk->stack.truncated = !has_reached_main(walk, frame);
}

/* A guessed step is taken only if it lands just after a call, as a return address does. */
static enum step_result adopt_if_plausible(const struct stack_walk *walk, struct frame_state *state,
                                           const struct frame_state *guess, bool trust_jit)
{
    const struct user_frame frame = look_up(walk, frame_state_pc(guess), true);
    const bool plausible = frame.info ? frame.info->follows_call || frame.info->is_sigreturn ||
                                            frame.info->is_outermost
                                      : frame.is_code && trust_jit;
    if (plausible)
        *state = *guess;
    return plausible ? STEP_DONE : STEP_FAILED;
}

/* A blocked thread's frame pointer is not known, but its function's prologue tells how far it lies
 * above the stack pointer. */
static enum step_result step_by_prologue(const struct stack_walk *walk, struct frame_state *state,
                                         struct user_frame frame)
{
    const struct abi *abi = state->abi;
    const struct cfi_rule *rule = frame.info->rule;
    if (!abi->local_size || rule->cfa.kind != RECOVER_REGISTER ||
        rule->cfa.source != abi->frame_pointer || frame_state_knows(state, abi->frame_pointer))
        return STEP_FAILED;
    int64_t lowest = 0;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].kind == RECOVER_AT_OFFSET && rule->registers[i].offset < lowest)
            lowest = rule->registers[i].offset;
    uint8_t prologue[ABI_PROLOGUE_SIZE] = {0};
    const uint64_t start = frame.info->function->start;
    const uint64_t size = frame.where.address - start;
    file_range_read(elf_range_at(binary_image(frame.where.module->binary), start), 0, prologue,
                    size < sizeof(prologue) ? size : sizeof(prologue));
    struct frame_state guess = *state;
    frame_state_set(&guess, abi->frame_pointer,
                    state->registers[abi->stack_pointer] + abi->local_size(prologue) -
                        (uint64_t)(lowest + rule->cfa.offset));
    return frame_step_by_rule(&guess, rule) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

/* Hand-written assembly and arm64's PLT are mostly leaves; JIT code keeps frame pointers. */
static enum step_result step_without_rule(const struct stack_walk *walk, struct frame_state *state,
                                          bool is_elf)
{
    struct frame_state guess = *state;
    if (is_elf && frame_step_from_leaf(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, false))
        return STEP_DONE;
    guess = *state;
    if (frame_step_by_frame_pointer(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, true))
        return STEP_DONE;
    guess = *state;
    return !is_elf && frame_step_from_leaf(&guess) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

static enum step_result step_by_runtime(struct stack_walk *walk, struct frame_state *state,
                                        struct user_frame frame)
{
    if (!walk->runtime || !walk->runtime->reader->step)
        return STEP_FAILED;
    const struct runtime_frame seen =
        for_runtime(walk, frame, frame_state_pc(state), !state->interrupted, state);
    return walk->runtime->reader->step(walk->runtime->state, &walk->stack, &seen, state);
}

static enum step_result step_out(struct stack_walk *walk, struct frame_state *state,
                                 struct user_frame frame)
{
    const enum step_result own = step_by_runtime(walk, state, frame);
    if (own != STEP_FAILED || walk->stack.truncated)
        return own;
    if (!frame.info)
        return step_without_rule(walk, state, false);
    if (frame.info->is_outermost || frame.info->starts_context)
        return STEP_OUTERMOST;
    if (frame.info->switches_stack)
        return STEP_FAILED;
    if (frame.info->is_sigreturn)
        return frame_step_from_signal(state);
    if (!frame.info->rule)
        return step_without_rule(walk, state, true);
    const enum step_result step = frame_step_by_rule(state, frame.info->rule);
    return step == STEP_FAILED ? step_by_prologue(walk, state, frame) : step;
}

/* Moves a guess up to the runtime's loop. Returns whether unwinding goes on from there to the
 * start of the stack, or to the end of the copy. Stale frames lead to neither. */
static bool leads_to_runtime(const struct stack_walk *walk, struct frame_state *guess)
{
    struct frame_state state = *guess;
    size_t inside = 0;
    for (size_t steps = 0; steps < STACK_MAX_FRAMES; steps++) {
        const struct user_frame frame = look_up(walk, frame_state_pc(&state), true);
        if (!frame.info || !frame.info->rule || !frame.info->follows_call)
            return false;
        if (!inside)
            *guess = state;
        inside +=
            inside || text_starts_with(frame.info->function->name, walk->runtime->reader->marker);
        if (frame.info->is_outermost || frame.info->is_startup)
            return inside > 0;
        if (frame_step_by_rule(&state, frame.info->rule) != STEP_DONE &&
            step_by_prologue(walk, &state, frame) != STEP_DONE)
            return inside > 0 && state.registers[state.abi->stack_pointer] + LARGE_FRAME >
                                     state.memory_start + state.memory_size;
    }
    return inside > 0;
}

/* Hand-written code in an extension often cannot be unwound, which would lose all of the program's
 * own functions. So the stack is searched for a return address that leads to the interpreter. The
 * frames on the way may be stale and are left out, but they give back its registers. */
static bool resume_past_gap(struct stack_walk *walk, struct frame_state *state)
{
    if (!walk->runtime || !walk->runtime->reader->resumes_past_gaps)
        return false;
    const struct abi *abi = state->abi;
    uint64_t word = 0;
    /* With a link register, the return address is not where the caller's frame begins. */
    for (uint64_t at = state->registers[abi->stack_pointer];
         abi->link_register == NO_REGISTER && frame_state_read(state, at, &word);
         at += abi->word_size) {
        struct frame_state guess = *state;
        guess.known = 0;
        guess.interrupted = false;
        frame_state_set(&guess, abi->pc, word);
        frame_state_set(&guess, abi->stack_pointer, at + abi->word_size);
        if (!leads_to_runtime(walk, &guess))
            continue;
        runtime_add(&walk->stack, &registry_truncated(&walk->locator->registry)->public);
        *state = guess;
        return true;
    }
    return false;
}

static void unwind_copy(struct stack_walk *walk, const struct stack_capture *capture,
                        struct frame_state *state)
{
    /* A precise sample's address is a little behind the registers, which a runtime goes by. */
    if (!walk->runtime && !capture->in_kernel && capture->ip != frame_state_pc(state)) {
        add_user_frames(walk, capture->ip, false);
        const struct user_frame frame = look_up(walk, frame_state_pc(state), false);
        const bool same_function =
            !frame.info || frame.info->function == walk->stack.frames[walk->stack.count - 1];
        if (same_function && step_out(walk, state, frame) != STEP_DONE)
            walk->stack.truncated = true;
    }
    /* A runtime may leave frames out, so the stack's own limit need not end the walk. */
    for (size_t steps = 0; !walk->stack.truncated; steps++) {
        walk->stack.truncated = steps == MAX_STEPS;
        const struct user_frame frame = add_frames_at(walk, state);
        const enum step_result step =
            walk->stack.truncated ? STEP_OUTERMOST : step_out(walk, state, frame);
        if (step == STEP_FAILED && !walk->stack.truncated && resume_past_gap(walk, state))
            continue;
        if (step == STEP_FAILED && !walk->stack.truncated)
            go_past_copy(walk, capture, state, frame);
        if (step != STEP_DONE)
            return;
    }
}

void unwind_stack(struct unwind_cache *cache, struct open_runtime *runtime,
                  struct runtime_stack *stack)
{
    if (cache->entries.count >= UNWIND_CACHE_LIMIT)
        unwind_cache_clear(cache);
    struct locator *locator = cache->locator;
    const struct stack_capture *capture = stack->capture;
    struct stack_walk walk = {.locator = locator,
                              .cache = cache,
                              .process = process_table_find(&locator->processes, capture->pid),
                              .runtime = runtime,
                              .stack = *stack};
    add_kernel_frames(&walk, capture);
    walk.stack.first_user = walk.stack.count;
    if (runtime && runtime->reader->begin)
        runtime->reader->begin(runtime->state, &walk.stack);
    const struct callchain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    struct frame_state state;
    if ((capture->copy_first || !chain.length) && frame_step_start(&state, capture)) {
        unwind_copy(&walk, capture, &state);
    } else if (chain.length) {
        follow_chain(&walk, capture, chain);
    } else if (!capture->in_kernel) {
        add_user_frames(&walk, capture->ip, false);
        walk.stack.truncated = true;
    }
    if (runtime && runtime->reader->finish)
        runtime->reader->finish(runtime->state, &walk.stack);
    *stack = walk.stack;
    if (stack->truncated || !stack->count)
        stack->frames[stack->count++] = &registry_truncated(&locator->registry)->public;
}
