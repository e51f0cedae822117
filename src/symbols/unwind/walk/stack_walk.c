#include "symbols/unwind/walk/stack_walk.h"

struct user_frame walk_look_up(const struct stack_walk *walk, uint64_t address, bool is_return)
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

struct runtime_frame walk_runtime_frame(const struct stack_walk *walk, struct user_frame frame,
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

struct user_frame walk_add_frames(struct stack_walk *walk, uint64_t address, bool is_return,
                                  const struct frame_state *state)
{
    const struct user_frame frame = walk_look_up(walk, address, is_return);
    if (!walk->stack.count && frame.where.module)
        walk->stack.address = frame.where.address;
    if (walk->runtime && walk->runtime->reader->name && frame.is_code) {
        const struct runtime_frame seen =
            walk_runtime_frame(walk, frame, address, is_return, state);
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

struct user_frame walk_add_address(struct stack_walk *walk, uint64_t address, bool is_return)
{
    return walk_add_frames(walk, address, is_return, NULL);
}

struct user_frame walk_add_state(struct stack_walk *walk, const struct frame_state *state)
{
    return walk_add_frames(walk, frame_state_pc(state), !state->interrupted, state);
}
