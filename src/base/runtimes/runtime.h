/* What is known about language runtimes, by the names of their files and functions. To add one,
 * write its descriptor in a file beside this one, and list it in `runtimes`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A list of names, which ends at NULL. A descriptor may leave any list out. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum wait_nature {
    NATURE_UNKNOWN,
    NATURE_LOCK,
    NATURE_GIL,          /* in signs only: its site is a lock's, and is marked for_gil */
    NATURE_LOCK_OR_WORK, /* a runtime parks a thread in the same way for both */
    NATURE_WORK,         /* it has nothing to do */
    NATURE_HOUSEKEEPING, /* a runtime's own thread, between its chores */
};

/* A part of a function's name that tells what a wait under it is for. Lists end at an empty one. */
struct wait_sign {
    const char *part;
    enum wait_nature nature;
    const char *word; /* what the language calls the wait, or NULL */
};

/* How to tell the samples of work that a runtime does for itself, such as collecting garbage. */
struct runtime_work {
    const char *const *threads;   /* how the names of the threads that do nothing else start */
    const char *const *functions; /* parts of the names of its functions, anywhere on a stack */
    const char *const *causes;    /* the same, for those through which a program brings it about */
    const char *advice;
};

struct runtime {
    const char *const *programs;      /* its executables, which may end in a version number */
    const char *const *libraries;     /* how the names of its shared libraries start */
    const char *const *own_prefixes;  /* how the names of its own generated code start */
    const char *const *own_parts;     /* or what they contain */
    const char *const *script_parts;  /* of frames that show a script to hold up an event loop */
    const char *const *tier_prefixes; /* what its JIT puts before a function's name */
    const char *tier_marks;           /* the characters that follow, and tell the tier */
    const struct wait_sign *wait_signs;
    struct runtime_work gc;
    struct runtime_work compilation;
    const char *const *jit_files; /* how the names of the files that `jit_hint` goes with start */
    const char *jit_hint;         /* how to get names for generated code; {pid} is filled in */
    /* Where its memory names its functions: how many samples may gather before that is read. */
    unsigned samples_per_read;
    /* Its frames are in the copy of the stack, so that only its code is read, which seldom moves.
     */
    bool frames_on_stack;
};

extern const struct runtime runtime_java, runtime_node, runtime_python;
extern const struct runtime *const runtimes[]; /* ends at NULL */

bool names_start(const char *const *prefixes, const char *name);
bool names_occur_in(const char *const *parts, const char *name);
/* Whether it is one of them, with or without a version number. */
bool names_are_program(const char *const *programs, const char *name);
const struct wait_sign *wait_sign_find(const struct wait_sign *signs, const char *function);

/* Whether a file, by its base name, or a generated function is part of any runtime. */
bool runtime_owns_file(const char *name);
bool runtime_owns_generated(const char *function);
/* The runtime in a mapped file, if its memory names its functions; otherwise NULL. */
const struct runtime *runtime_read_from(const char *path);
/* Skips the mark of how far a JIT has compiled a function, as in "JS:*f", which keeps changing. */
const char *runtime_past_tier(const char *function);
