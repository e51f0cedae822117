/* One stack while it is being unwound, and adding the functions at an address to it. */
#pragma once

#include "symbols/unwind/frame_step.h"
#include "symbols/unwind/unwind.h"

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

struct user_frame walk_look_up(const struct stack_walk *walk, uint64_t address, bool is_return);
/* The frame as the walk's runtime reader sees it. */
struct runtime_frame walk_runtime_frame(const struct stack_walk *walk, struct user_frame frame,
                                        uint64_t address, bool is_return,
                                        const struct frame_state *state);

/* Each adds the function at an address, after those inlined there, or what the runtime names. */
/* `state` is NULL where only the address is known. */
struct user_frame walk_add_frames(struct stack_walk *walk, uint64_t address, bool is_return,
                                  const struct frame_state *state);
struct user_frame walk_add_address(struct stack_walk *walk, uint64_t address, bool is_return);
struct user_frame walk_add_state(struct stack_walk *walk, const struct frame_state *state);
