#include "symbols/runtimes/hotspot/vm/monitors.h"

#include <sys/param.h>

#include "symbols/files/target_fs.h"

enum {
    MAX_THREADS = 1900, /* two reads each */
    MAX_KNOWN_TIDS = 1 << 14,
    REREAD_EPOCHS = 3,
};

static pid_t tid_of(const struct vm *vm, uint64_t os_thread)
{
    return (pid_t)vm_read_field(vm, os_thread, VM_OS_THREAD_ID, 4);
}

/* Returns the next thread, in the JDKs that link them. */
static uint64_t add_thread(struct java_threads *threads, const struct vm *vm, uint64_t address)
{
    uint8_t copy[VM_STRUCT_MAX] = {0};
    if (!remote_read_some(&vm->process->memory, address, copy, sizeof(copy)))
        return 0;
    vec_push(&threads->all,
             (struct java_thread){address, vm_field(vm, copy, VM_THREAD_STACK_BASE, 8),
                                  vm_field(vm, copy, VM_THREAD_STACK_SIZE, 8),
                                  vm_field(vm, copy, VM_THREAD_OWNER_ID, 8),
                                  tid_of(vm, vm_field(vm, copy, VM_THREAD_OS_THREAD, 8))});
    return vm_field(vm, copy, VM_THREAD_NEXT, 8);
}

/* False if they were read only just now: the JVM's own threads are never among them. */
static bool read_threads(struct java_threads *threads, const struct vm *vm)
{
    if (threads->epoch && vm->epoch - threads->epoch < REREAD_EPOCHS)
        return false;
    threads->epoch = vm->epoch;
    threads->all.count = 0;
    const uint64_t list = vm_read_static(vm, VM_THREAD_LIST, 8);
    const uint64_t length = vm_read_field(vm, list, VM_THREAD_LIST_LENGTH, 4);
    const size_t count = MIN(length, MAX_THREADS);
    uint64_t addresses[MAX_THREADS] = {0};
    if (remote_read(&vm->process->memory, vm_read_field(vm, list, VM_THREAD_LIST_THREADS, 8),
                    addresses, count * sizeof(*addresses)))
        for (size_t i = 0; i < count; i++)
            add_thread(threads, vm, addresses[i]);
    for (uint64_t next = list ? 0 : vm_read_static(vm, VM_FIRST_THREAD, 8);
         next && threads->all.count < MAX_THREADS;)
        next = add_thread(threads, vm, next);
    return true;
}

/* An ended thread's memory is used again. */
static bool still_runs(const struct vm *vm, const struct java_thread *thread)
{
    return tid_of(vm, vm_read_field(vm, thread->address, VM_THREAD_OS_THREAD, 8)) ==
           thread->inner_tid;
}

static uint64_t find_thread(const struct java_threads *threads, const struct vm *vm, pid_t inner)
{
    vec_each (thread, &threads->all)
        if (thread->inner_tid == inner && still_runs(vm, thread))
            return thread->address;
    return 0;
}

/* From JDK 24 an owner is a thread's number. Before, it is the thread, or a place on its stack. */
static pid_t find_owner(const struct java_threads *threads, const struct vm *vm, uint64_t owner)
{
    vec_each (thread, &threads->all) {
        const bool owns =
            vm->layout->has[VM_THREAD_OWNER_ID]
                ? thread->owner_id == owner &&
                      vm_read_field(vm, thread->address, VM_THREAD_OWNER_ID, 8) == owner
                : thread->address == owner || thread->stack_base - 1 - owner < thread->stack_size;
        if (owns && still_runs(vm, thread))
            return thread->inner_tid;
    }
    return 0;
}

static pid_t inner_tid(struct java_threads *threads, pid_t tid)
{
    if (threads->inner_tids.count >= MAX_KNOWN_TIDS)
        map_free(&threads->inner_tids);
    if (!map_get(&threads->inner_tids, (uint32_t)tid)) {
        struct target_fs fs;
        target_fs_init(&fs, tid);
        map_put(&threads->inner_tids, (uint32_t)tid, (uint32_t)(fs.inner_pid ? fs.inner_pid : tid));
    }
    return (pid_t)map_get(&threads->inner_tids, (uint32_t)tid);
}

/* In a container, a holder is known once it has been seen waiting itself. */
static pid_t outer_tid(const struct java_threads *threads, pid_t inner)
{
    map_each (slot, &threads->inner_tids)
        if ((pid_t)slot->number == inner)
            return (pid_t)slot->key;
    return 0;
}

bool monitor_awaited(struct java_threads *threads, const struct vm *vm, pid_t tid,
                     struct runtime_lock *lock)
{
    const pid_t inner = inner_tid(threads, tid);
    uint64_t thread = find_thread(threads, vm, inner);
    if (!thread && read_threads(threads, vm))
        thread = find_thread(threads, vm, inner);
    const uint64_t monitor = vm_read_field(vm, thread, VM_THREAD_PENDING_MONITOR, 8);
    if (!monitor)
        return false;
    const uint64_t owner = vm_read_field(vm, monitor, VM_MONITOR_OWNER, 8);
    pid_t holder = owner ? find_owner(threads, vm, owner) : 0;
    if (owner && !holder && read_threads(threads, vm))
        holder = find_owner(threads, vm, owner);
    holder = holder == inner ? 0 : holder;
    *lock = (struct runtime_lock){monitor, inner == tid ? holder : outer_tid(threads, holder)};
    return true;
}

void java_threads_free(struct java_threads *threads)
{
    vec_free(&threads->all);
    map_free(&threads->inner_tids);
}
