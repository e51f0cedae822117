#include "symbols/unwind/unwind.h"

#include <linux/perf_event.h>

#include "symbols/elf/binary.h"
#include "symbols/unwind/frame_state.h"

struct walk {
    struct locator *locator;
    struct unwind_cache *cache;
    struct process *process; /* may be NULL */
    const struct code_function **frames;
    size_t count;
    bool truncated;
    bool chain_is_void;
};

/* An address on the user stack. */
struct stop {
    bool is_code;
    struct place place;
    const struct code_site *site; /* NULL outside ELF code */
};

struct chain {
    const uint64_t *addresses;
    size_t length;
};

static void add_frame(struct walk *walk, const struct code_function *function)
{
    if (walk->count < STACK_MAX_FRAMES - 1)
        walk->frames[walk->count++] = function;
    else
        walk->truncated = true;
}

static struct stop look_up(const struct walk *walk, uint64_t address, bool is_return)
{
    struct region *region =
        walk->process ? address_space_find(walk->process->space, address - is_return) : NULL;
    if (!region || !region->executable)
        return (struct stop){0};
    struct stop stop = {
        .is_code = true,
        .place = locator_place(walk->locator, walk->process->pid, region, address - is_return)};
    stop.place.address += is_return;
    if (stop.place.module)
        stop.site = unwind_cache_get(walk->cache, stop.place, is_return);
    return stop;
}

static struct stop add_user_frames(struct walk *walk, uint64_t address, bool is_return)
{
    const struct stop stop = look_up(walk, address, is_return);
    if (stop.site) {
        for (size_t i = 0; i < stop.site->inlined_count; i++)
            add_frame(walk, stop.site->inlined[i]);
        add_frame(walk, stop.site->function);
    } else if (stop.is_code || !walk->count) {
        add_frame(walk, locator_user(walk->locator, walk->process, address - is_return).function);
    }
    walk->truncated |= !stop.is_code;
    return stop;
}

/* The addresses that follow a context marker. */
static struct chain chain_of(const struct stack_capture *capture, uint64_t context)
{
    size_t first = 0;
    while (first < capture->chain_length && capture->chain[first++] != context)
        continue;
    size_t end = first;
    while (end < capture->chain_length && capture->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
        end++;
    return end > first ? (struct chain){capture->chain + first, end - first} : (struct chain){0};
}

static void add_kernel_frames(struct walk *walk, const struct stack_capture *capture)
{
    const struct chain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL);
    if (!capture->in_kernel)
        return;
    add_frame(walk, locator_kernel(walk->locator, capture->ip).function);
    for (size_t i = 1; i < chain.length; i++) {
        const struct code_function *function =
            locator_kernel(walk->locator, chain.addresses[i] - 1).function;
        if (!function->nameless || function != walk->frames[walk->count - 1])
            add_frame(walk, function);
    }
}

/* A frame-pointer chain skips the caller of a function that has set up no frame, as most leaves
 * have not. The unwind rules and the top of the stack give it back. Returns the last frame. */
static struct stop add_frameless_callers(struct walk *walk, const struct stack_capture *capture,
                                         struct stop stop)
{
    struct frame_state state;
    if (!frame_state_init(&state, capture))
        return stop;
    const uint8_t pointer = state.abi->frame_pointer;
    const uint64_t chain_start = state.registers[pointer];
    const bool starts_on_stack = chain_start >= state.memory_start;
    if (!capture->in_kernel && frame_state_pc(&state) != capture->ip)
        stop = look_up(walk, frame_state_pc(&state), false);
    while (!walk->truncated && stop.site && stop.site->rule && !stop.site->is_outermost &&
           frame_state_step_by_rule(&state, stop.site->rule) == STEP_DONE) {
        const bool passed_chain =
            !frame_state_knows(&state, pointer) || state.registers[pointer] != chain_start ||
            (starts_on_stack && state.registers[state.abi->stack_pointer] > chain_start);
        if (passed_chain && !stop.site->lacks_frame && !walk->chain_is_void)
            break;
        stop = add_user_frames(walk, frame_state_pc(&state), !state.interrupted);
        /* The function that was left had put the register to other uses, so the chain is void. */
        walk->chain_is_void |= passed_chain;
    }
    return stop;
}

/* `next` is the place in the user chain of the return address of `stop`. */
static void follow_chain_from(struct walk *walk, const struct stack_capture *capture,
                              struct stop stop, size_t next)
{
    const struct chain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = next; !walk->truncated && !walk->chain_is_void && i < chain.length; i++) {
        if (stop.site && stop.site->is_outermost)
            return;
        const bool skips = stop.site && stop.site->lacks_frame;
        const uint64_t address = abi_strip(chain.addresses[i]);
        const bool has_started = stop.site && stop.site->is_startup;
        if (!look_up(walk, address, true).is_code) {
            walk->truncated = !has_started;
            return;
        }
        if (skips)
            add_frame(walk, &registry_truncated(&walk->locator->registry)->public);
        stop = add_user_frames(walk, address, true);
    }
    const size_t depth = chain.length + chain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL).length;
    walk->truncated |= depth == PERF_MAX_STACK_DEPTH ||
                       !(stop.site && (stop.site->is_outermost || stop.site->is_startup));
}

static void follow_chain(struct walk *walk, const struct stack_capture *capture, struct chain chain)
{
    const uint64_t first = capture->in_kernel ? chain.addresses[0] : capture->ip;
    const struct stop stop = add_user_frames(walk, first, false);
    follow_chain_from(walk, capture, add_frameless_callers(walk, capture, stop), 1);
}

/* Where the kernel's chain holds the return address of the frame that `state` points to, or 0 if
 * the chain did not pass through that frame. */
static size_t place_in_chain(const struct stack_capture *capture, const struct frame_state *state)
{
    const size_t length = chain_of(capture, (uint64_t)PERF_CONTEXT_USER).length;
    const uint8_t pointer = state->abi->frame_pointer;
    struct frame_state sampled;
    if (!frame_state_knows(state, pointer) || !frame_state_init(&sampled, capture) ||
        state->registers[pointer] < state->registers[state->abi->stack_pointer])
        return 0;
    uint64_t frame = sampled.registers[pointer];
    for (size_t place = 1; place < length; place++) {
        if (frame == state->registers[pointer])
            return place;
        if (!frame_state_read(&sampled, frame, &frame))
            break;
    }
    return 0;
}

/* The kernel followed frame pointers through the whole stack, where the copy holds only its top. */
static void go_past_copy(struct walk *walk, const struct stack_capture *capture,
                         const struct frame_state *state, struct stop stop)
{
    const bool has_frame =
        !stop.site || (stop.site->rule && !stop.site->lacks_frame && !stop.site->is_sigreturn);
    const size_t next = has_frame ? place_in_chain(capture, state) : 0;
    if (next)
        follow_chain_from(walk, capture, stop, next);
    else
        walk->truncated = true;
}

/* Takes a guessed step only if it leads to just after a call. */
static enum step adopt_if_plausible(const struct walk *walk, struct frame_state *state,
                                    const struct frame_state *guess, bool trust_jit)
{
    const struct stop stop = look_up(walk, frame_state_pc(guess), true);
    const bool plausible =
        stop.site ? stop.site->follows_call || stop.site->is_sigreturn || stop.site->is_outermost
                  : stop.is_code && trust_jit;
    if (plausible)
        *state = *guess;
    return plausible ? STEP_DONE : STEP_FAILED;
}

/* A blocked thread's frame pointer is not known, but its function's prologue tells how far it lies
 * above the stack pointer. */
static enum step step_by_prologue(const struct walk *walk, struct frame_state *state,
                                  struct stop stop)
{
    const struct abi *abi = state->abi;
    const struct cfi_rule *rule = stop.site->rule;
    if (abi->link_register != NO_REGISTER || rule->cfa.kind != RECOVER_REGISTER ||
        rule->cfa.source != abi->frame_pointer || frame_state_knows(state, abi->frame_pointer))
        return STEP_FAILED;
    int64_t lowest = 0;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].kind == RECOVER_AT_OFFSET && rule->registers[i].offset < lowest)
            lowest = rule->registers[i].offset;
    uint8_t prologue[ABI_PROLOGUE_SIZE] = {0};
    const uint64_t start = stop.site->function->start;
    const uint64_t size = stop.place.address - start;
    extent_read(elf_extent_at(binary_image(stop.place.module->binary), start), 0, prologue,
                size < sizeof(prologue) ? size : sizeof(prologue));
    struct frame_state guess = *state;
    frame_state_set(&guess, abi->frame_pointer,
                    state->registers[abi->stack_pointer] + abi_local_size(prologue) -
                        (uint64_t)(lowest + rule->cfa.offset));
    return frame_state_step_by_rule(&guess, rule) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

/* Hand-written assembly and arm64's PLT are mostly leaves; JIT code keeps frame pointers. */
static enum step step_without_rule(const struct walk *walk, struct frame_state *state, bool is_elf)
{
    struct frame_state guess = *state;
    if (is_elf && frame_state_step_from_leaf(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, false))
        return STEP_DONE;
    guess = *state;
    if (frame_state_step_by_frame_pointer(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, true))
        return STEP_DONE;
    guess = *state;
    return !is_elf && frame_state_step_from_leaf(&guess) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

static enum step step_out(const struct walk *walk, struct frame_state *state, struct stop stop)
{
    if (!stop.site)
        return step_without_rule(walk, state, false);
    if (stop.site->is_outermost)
        return STEP_OUTERMOST;
    if (stop.site->is_sigreturn)
        return frame_state_step_from_signal(state);
    if (!stop.site->rule)
        return step_without_rule(walk, state, true);
    const enum step step = frame_state_step_by_rule(state, stop.site->rule);
    return step == STEP_FAILED ? step_by_prologue(walk, state, stop) : step;
}

static void unwind_copy(struct walk *walk, const struct stack_capture *capture,
                        struct frame_state *state)
{
    /* A precise sample's address is a little behind the registers. */
    if (!capture->in_kernel && capture->ip != frame_state_pc(state)) {
        add_user_frames(walk, capture->ip, false);
        const struct stop stop = look_up(walk, frame_state_pc(state), false);
        const bool same_function =
            !stop.site || stop.site->function == walk->frames[walk->count - 1];
        if (same_function && step_out(walk, state, stop) != STEP_DONE)
            walk->truncated = true;
    }
    while (!walk->truncated) {
        const struct stop stop = add_user_frames(walk, frame_state_pc(state), !state->interrupted);
        const enum step step = walk->truncated ? STEP_OUTERMOST : step_out(walk, state, stop);
        if (step == STEP_FAILED)
            go_past_copy(walk, capture, state, stop);
        if (step != STEP_DONE)
            return;
    }
}

size_t unwind_stack(struct unwind_cache *cache, const struct stack_capture *capture,
                    const struct code_function *frames[STACK_MAX_FRAMES])
{
    if (cache->entries.count >= UNWIND_CACHE_LIMIT)
        unwind_cache_clear(cache);
    struct locator *locator = cache->locator;
    struct walk walk = {.locator = locator,
                        .cache = cache,
                        .process = processes_find(&locator->processes, capture->pid),
                        .frames = frames};
    add_kernel_frames(&walk, capture);
    const struct chain chain = chain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    struct frame_state state;
    if ((capture->copy_first || !chain.length) && frame_state_init(&state, capture)) {
        unwind_copy(&walk, capture, &state);
    } else if (chain.length) {
        follow_chain(&walk, capture, chain);
    } else if (!capture->in_kernel) {
        add_user_frames(&walk, capture->ip, false);
        walk.truncated = true;
    }
    if (walk.truncated)
        frames[walk.count++] = &registry_truncated(&locator->registry)->public;
    return walk.count;
}
