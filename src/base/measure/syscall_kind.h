/* What a system call does, by its name, as far as that decides how it is measured and judged. */
#pragma once

#include <stdbool.h>

enum syscall_kind {
    SYSCALL_OTHER,
    SYSCALL_READ, /* these two are what /proc/PID/io counts */
    SYSCALL_WRITE,
    SYSCALL_RECEIVE,
    SYSCALL_SEND,
    SYSCALL_COPY, /* from one descriptor to another */
    SYSCALL_OPEN,
    SYSCALL_CLOSE,
    SYSCALL_LOOKUP,
    SYSCALL_SYNC,
    SYSCALL_POLL,
    SYSCALL_YIELD,
    SYSCALL_SLEEP, /* on a futex or a timer */
    SYSCALL_MAP,
    SYSCALL_UNMAP,
    SYSCALL_KIND_COUNT,
};

/* Which argument says what the call acts on. */
enum syscall_operand {
    OPERAND_NONE,
    OPERAND_DESCRIPTOR, /* the first */
    OPERAND_PATH,       /* the first */
    OPERAND_PATH_AT,    /* the second; if that is empty, the first is a descriptor */
};

struct syscall_traits {
    enum syscall_kind kind;
    enum syscall_operand operand;
};

struct syscall_traits syscall_traits_of(const char *name);

/* Whether a call's result is a number of bytes. */
static inline bool syscall_moves_bytes(enum syscall_kind kind)
{
    return kind >= SYSCALL_READ && kind <= SYSCALL_COPY;
}
