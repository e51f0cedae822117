/* What the collector tells the analyser about system calls. */
#pragma once

#include "base/measure/syscall_kind.h"
#include "symbols/symbolizer.h"

enum {
    SYSCALL_RECORD_NS = 1200, /* what tracing an entry or an exit costs the target */
    SYSCALL_STACK_TOP = 256,  /* the bytes of stack that are copied for every traced call */
};

enum syscall_step_kind {
    STEP_ENTRY,
    STEP_EXIT,        /* of the thread's last entry */
    STEP_WHOLE_STACK, /* for the calls whose stacks have the same top */
    STEP_UNTRACED,    /* `calls` were made in `ns`, and are taken to be like the last ones traced */
    STEP_RETURN,      /* a clock sample that fell on the return from a call */
    STEP_IO,          /* what /proc counted while the returns since the last one were sampled */
};

/* Indexed by whether they are writes. */
struct io_counts {
    uint64_t calls[2];
    uint64_t bytes[2];
};

struct syscall_step {
    enum syscall_step_kind kind;
    uint32_t thread;
    uint64_t time;
    union {
        struct {
            const char *name;
            const char *object; /* empty if it has none, or that is not known */
            enum syscall_kind call_kind;
            int64_t result;
            struct stack_capture capture;
        };
        struct {
            double calls;
            uint64_t ns;
            double cost_ns; /* that perftop added to each */
        };
        struct io_counts io;
    };
};

static inline bool syscall_failed(int64_t result)
{
    enum {
        LAST_ERROR = 4095
    };
    return result < 0 && result >= -LAST_ERROR;
}
