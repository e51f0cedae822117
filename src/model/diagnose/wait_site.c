#include "model/diagnose/wait_site.h"

#include <string.h>

#include "base/alloc.h"
#include "model/query/code_origin.h"
#include "model/query/function_names.h"
#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

/* Parts of names that give a wait away. The outermost on a stack decides, since each way to wait is
 * built on simpler ones. */
static const struct sign {
    const char *part;
    enum wait_nature nature;
    const char *word;
} signs[] = {
    {"mutex_lock", NATURE_LOCK, NULL},
    {"mutex_timedlock", NATURE_LOCK, NULL},
    {"mutex_clocklock", NATURE_LOCK, NULL},
    {"lll_lock_wait", NATURE_LOCK, NULL},
    {"rwlock_", NATURE_LOCK, NULL},
    {"::lock", NATURE_LOCK, NULL},
    {"_contended", NATURE_LOCK, NULL},
    {"cond_wait", NATURE_WORK, NULL},
    {"cond_timedwait", NATURE_WORK, NULL},
    {"cond_clockwait", NATURE_WORK, NULL},
    {"pthread_join", NATURE_WORK, NULL},
    {"clockjoin", NATURE_WORK, NULL},
    {"sem_", NATURE_WORK, NULL},

    {"ObjectMonitor::enter", NATURE_LOCK, "synchronized"},
    {"ObjectMonitor::Enter", NATURE_LOCK, "synchronized"},
    {"ReentrantLock.lock", NATURE_LOCK, "ReentrantLock.lock"},
    {"ReadLock.lock", NATURE_LOCK, "ReadLock.lock"},
    {"WriteLock.lock", NATURE_LOCK, "WriteLock.lock"},
    {"ConditionObject.await", NATURE_WORK, "Condition.await"},
    {"ForkJoinPool.awaitWork", NATURE_WORK, "LockSupport.park"},
    {"Unsafe_Park", NATURE_LOCK_OR_WORK, "LockSupport.park"},
    {"JVM_MonitorWait", NATURE_WORK, "Object.wait"},
    {"JVM_Sleep", NATURE_WORK, "Thread.sleep"},
    {"JVM_WaitForReferencePendingList", NATURE_HOUSEKEEPING, NULL},
    {"ConcurrentGCThread::run", NATURE_HOUSEKEEPING, NULL},
    {"GangWorker::", NATURE_HOUSEKEEPING, NULL},
    {"WorkerTaskDispatcher::", NATURE_HOUSEKEEPING, NULL},
    {"CompileQueue::get", NATURE_HOUSEKEEPING, NULL},
    {"VMThread::run", NATURE_HOUSEKEEPING, NULL},
    {"WatcherThread::", NATURE_HOUSEKEEPING, NULL},
    {"ServiceThread::", NATURE_HOUSEKEEPING, NULL},
    {"MonitorDeflationThread::", NATURE_HOUSEKEEPING, NULL},
    {"NotificationThread::", NATURE_HOUSEKEEPING, NULL},
    {"NMethodSweeper::", NATURE_HOUSEKEEPING, NULL},
    {"signal_thread_entry", NATURE_HOUSEKEEPING, NULL},
    {"ContinueInNewThread", NATURE_HOUSEKEEPING, NULL},

    {"take_gil", NATURE_LOCK, "the GIL"},
    {"PyThread_acquire_lock", NATURE_LOCK_OR_WORK, "Lock.acquire"},
    {"py::Condition.wait", NATURE_WORK, "Condition.wait"},
    {"pysleep", NATURE_WORK, "time.sleep"},

    {"FutexEmulation::Wait", NATURE_WORK, "Atomics.wait"},
    {"SyncProcessRunner::", NATURE_WORK, "spawnSync"},
    {"PlatformWorkerThread", NATURE_HOUSEKEEPING, NULL},
    {"DelayedTaskScheduler::", NATURE_HOUSEKEEPING, NULL},
    {"StartIoThreadMain", NATURE_HOUSEKEEPING, NULL},
};

static const struct sign *sign_of(const struct function *function)
{
    for (size_t i = 0; i < COUNT_OF(signs) && !function->module->kernel; i++) {
        /* A program is free to use a runtime's names for something else. */
        const bool of_runtime = signs[i].word || signs[i].nature == NATURE_HOUSEKEEPING;
        if (strstr(function->name, signs[i].part) &&
            (!of_runtime || origin_of(function) == ORIGIN_RUNTIME))
            return &signs[i];
    }
    return NULL;
}

static bool runs_script(const struct function *function)
{
    return strstr(function->name, "Builtins_") || strstr(function->name, "SyncProcessRunner::");
}

static void read_signs(struct wait_site *site, const struct function *const *frames, size_t depth)
{
    bool hinted = false; /* a name such as take_lock, which counts if nothing else does */
    while (depth--) {
        const struct function *function = frames[depth];
        const struct sign *sign = sign_of(function);
        site->in_script |= runs_script(function);
        hinted |= !function->module->kernel &&
                  (strstr(function->name, "_lock") || strstr(function->name, "Lock"));
        /* To take the mutex again on leaving a condition's wait is still to wait for a lock. */
        if (!sign || (site->nature == NATURE_LOCK && sign->nature == NATURE_WORK && !sign->word))
            continue;
        site->nature = sign->nature;
        site->call = sign->word ? sign->word : site->call;
    }
    site->call_is_word = site->call != NULL;
    if (hinted && site->nature == NATURE_UNKNOWN)
        site->nature = NATURE_LOCK;
}

struct wait_site wait_site_of(const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, stack, frames);
    const struct function *culprit = stack_culprit(snapshot, stack);
    struct wait_site site = {0};
    read_signs(&site, frames, depth);
    if (!culprit)
        return site;
    const enum origin origin = origin_of(culprit);
    if (site.call_is_word && origin != ORIGIN_PROGRAM)
        return site;
    size_t at = depth - 1;
    while (at && frames[at] != culprit)
        at--;
    if (!site.call && origin == ORIGIN_PROGRAM) {
        size_t callee = at + 1;
        while (callee < depth && frames[callee]->nameless)
            callee++;
        site.call = callee < depth && !frames[callee]->module->kernel ? frames[callee]->name : NULL;
    }
    for (at++; at-- > 0 && site.frame_count < WAIT_SITE_FRAMES;)
        if (origin_of(frames[at]) == origin &&
            (!site.frame_count || strcmp(frames[at]->name, "_start") != 0))
            site.frames[site.frame_count++] = frames[at];
    return site;
}

const char *wait_site_name(const struct wait_site *site)
{
    return site->frame_count ? site->frames[0]->name : site->call;
}

uint64_t wait_site_place(const struct wait_site *site, enum wait_reason reason)
{
    const char *name = wait_site_name(site);
    return hash_number(name ? hash_text(name_past_tier(name)) : 0) ^
           hash_text(wait_reason_name(reason));
}
