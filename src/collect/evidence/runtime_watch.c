#include "collect/evidence/runtime_watch.h"

#include <string.h>

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"

enum {
    LINGER_S = 5 /* a build starts one script after another */
};

void runtime_watch_expect(struct runtime_watch *watch, const char *command, uint64_t now)
{
    char *program = xstrndup(command, strcspn(command, " "));
    const struct runtime *runtime = watch->enabled ? runtime_read_from(program) : NULL;
    watch->samples_per_read = runtime ? runtime->samples_per_read : 0;
    watch->seen_ns = now;
    free(program);
}

bool runtime_watch_look(struct runtime_watch *watch, struct tasks *tasks, uint64_t now)
{
    const unsigned before = watch->samples_per_read;
    const bool due = tasks->runtime_mapped || (before && now - watch->looked_ns >= NS_PER_S);
    if (!watch->enabled || !due)
        return false;
    tasks->runtime_mapped = false;
    watch->looked_ns = now;
    if (now - watch->seen_ns > LINGER_S * NS_PER_S)
        watch->samples_per_read = 0;
    map_each (slot, &tasks->processes) {
        const struct runtime *runtime = ((const struct task_process *)slot->pointer)->runtime;
        if (!runtime)
            continue;
        watch->seen_ns = now;
        if (!watch->samples_per_read || runtime->samples_per_read < watch->samples_per_read)
            watch->samples_per_read = runtime->samples_per_read;
    }
    return watch->samples_per_read != before;
}
