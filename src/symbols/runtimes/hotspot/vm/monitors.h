/* Which monitor a Java thread waits to enter, and which thread holds it. */
#pragma once

#include "symbols/runtimes/hotspot/vm/vm_structs.h"

/* The JVM's Java threads, as last read. A zeroed one is empty. */
struct java_threads {
    VEC(struct java_thread {
        uint64_t address;
        uint64_t stack_base; /* its upper end */
        uint64_t stack_size;
        uint64_t owner_id;
        pid_t inner_tid; /* in the JVM's PID namespace */
    })
    all;
    uint64_t epoch;
    struct map inner_tids; /* by the tids that perftop sees */
};

/* False unless the thread is waiting to enter a monitor now. */
bool monitor_awaited(struct java_threads *threads, const struct vm *vm, pid_t tid,
                     struct runtime_lock *lock);
void java_threads_free(struct java_threads *threads);
