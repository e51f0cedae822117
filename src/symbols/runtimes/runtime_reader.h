/* The seam between the unwinder and a language runtime whose memory names the program's own
 * functions. A runtime is one `struct runtime_reader`, in a folder beside this file, and a row in
 * runtime_table.c. Only 64-bit processes are read. Everything runs on the symbolizer's thread. */
#pragma once

#include "base/map.h"
#include "symbols/registry.h"
#include "symbols/runtimes/remote_memory.h"
#include "symbols/unwind/frame_step.h"

struct runtime_reader;

/* The program or library that holds a runtime. All processes that map it share one. */
struct runtime_file {
    const struct runtime_reader *reader;
    const struct module_info *module;
    struct map exports; /* the hash of a symbol's name, to its address in the file */
    void *shared;       /* the reader's own, such as layouts; it starts as NULL */
};

/* One process that runs a runtime, from its exec or fork to its next exec or its exit. */
struct runtime_process {
    pid_t pid;
    struct runtime_file *file;
    uint64_t bias; /* what the process adds to the file's addresses */
    struct remote_memory memory;
    struct registry *registry;
    char *refusal; /* set by runtime_refuse */
};

/* A stack that is being built, innermost frame first. */
struct runtime_stack {
    const struct stack_capture *capture;
    const struct code_function **frames; /* with room for STACK_MAX_FRAMES - 1 */
    size_t count;
    size_t first_user;  /* the frames before this one are the kernel's */
    bool truncated;     /* setting it ends the walk, and "[truncated]" becomes the last frame */
    bool unverified;    /* set by runtime_add_unverified */
    const char *caveat; /* why its innermost function may be too coarse, as "cause; what to do" */
    /* The sample's place in its innermost function. It starts as the native address; a reader that
     * knows the line of a function that it added first puts that here. */
    uint64_t address;
};

/* One native frame, in an ELF file or in generated code. */
struct runtime_frame {
    uint64_t pc;
    bool is_return;                     /* `pc` follows a call; otherwise it was interrupted */
    const struct code_function *native; /* NULL outside ELF code */
    bool in_runtime_file;               /* it lies in `runtime_file`, at `pc - bias` */
    bool has_rule;                      /* its file has unwind information for `pc` */
    /* Its registers over the copy of the stack. NULL where only the kernel's chain gave `pc`. */
    const struct frame_state *state;
};

/* The hooks from `refresh` on are optional. `state` is what `open` returned. */
struct runtime_reader {
    enum language language;
    const char *title;            /* the language in a sentence, such as "Python" */
    const char *module;           /* the module of functions that name no other: "[python]" */
    const char *const *libraries; /* how their names start. A process's program is always tried */
    const char *marker;           /* a symbol that the runtime's file exports */
    /* Where native code cannot be unwound, go on from a frame of the function `marker`. */
    bool resumes_past_gaps;

    /* Called before the process's first stack. NULL means that the runtime has not started yet,
     * and is asked again later, unless runtime_refuse was called. */
    void *(*open)(struct runtime_process *process);
    void (*close)(void *state);
    void (*refresh)(void *state); /* once an interval */
    void (*free_shared)(void *shared);

    /* Before the first user frame of a stack. */
    void (*begin)(void *state, struct runtime_stack *stack);
    /* For every user frame. It may add functions, inlined ones first. True leaves the native frame
     * out; false adds that after them, as if there were no runtime. */
    bool (*name)(void *state, struct runtime_stack *stack, const struct runtime_frame *frame);
    /* After `name`, while the copy of the stack is being unwound: moves `registers` to the caller.
     * STEP_FAILED, with `registers` unchanged, leaves the step to the unwinder. */
    enum step_result (*step)(void *state, struct runtime_stack *stack,
                             const struct runtime_frame *frame, struct frame_state *registers);
    /* After the last frame. It may rewrite the user frames and `truncated`. */
    void (*finish)(void *state, struct runtime_stack *stack);

    /* For a thread that was just seen waiting on a futex: the lock behind that, if there is one. */
    bool (*awaited_lock)(void *state, pid_t tid, struct runtime_lock *lock);
};

/* The address in the process of a symbol that the runtime's file exports, or 0. */
uint64_t runtime_export(const struct runtime_process *process, const char *name);
void runtime_file_add_export(struct runtime_file *file, const char *name, uint64_t address);

/* Gives up on the process, with a notice in the form "cause; what to do". */
void runtime_refuse(struct runtime_process *process, const char *format, ...) PRINTF_LIKE(2, 3);

struct runtime_function {
    const char *name;
    const char *file;   /* its source, or NULL */
    uint32_t line;      /* where it is defined, or 0 */
    const char *module; /* NULL for the reader's own */
    bool inlined;
};

/* Finds or adds a function, which has one number in every process. The strings are copied. */
const struct code_function *runtime_intern(struct runtime_process *process,
                                           const struct runtime_function *function);

void runtime_add(struct runtime_stack *stack, const struct code_function *function);
/* Adds "[unverified TITLE frame]", once for a run of them, and counts the stack. */
void runtime_add_unverified(struct runtime_process *process, struct runtime_stack *stack);
