#include "collect/links/wakes.h"

#include <string.h>
#include <unistd.h>

#include "collect/analyser/from_kernel.h"
#include "collect/links/links.h"
#include "kernel/tracefs.h"

/* How the tracepoint's data begins. */
struct sched_waking {
    uint16_t type;
    uint8_t flags;
    uint8_t preempt_count;
    int32_t waker;
    char name[16];
    int32_t woken;
};

enum {
    IN_INTERRUPT = 0x08 | 0x10 | 0x40 /* the flags of a hard, a soft and a non-maskable one */
};

uint64_t wakes_tracepoint(const struct machine *machine)
{
    return geteuid() == 0 ? tracefs_event_id(machine, "sched/sched_waking") : 0;
}

void wakes_take(struct tasks *tasks, const struct kernel_record *record)
{
    const struct kernel_sample *sample = &record->sample;
    struct sched_waking wake;
    if (sample->raw_size < sizeof(wake) || queue_pressure(tasks->queue) >= QUEUE_SHED)
        return;
    memcpy(&wake, sample->raw, sizeof(wake));
    struct thread *woken = tasks_find_live(tasks, wake.woken);
    /* A wake-up from an interrupt is recorded under whichever thread was interrupted, which is not
     * the waker. The name is checked because the id is the host's, and differs in a container. */
    if (wake.flags & IN_INTERRUPT || record->tid <= 0 || !woken || !woken->wait.blocked ||
        strncmp(wake.name, woken->name, sizeof(wake.name) - 1) != 0)
        return;
    struct queue_link *link = links_add(tasks, woken, LINK_WAKE, record->tid);
    if (!link->other)
        return;
    const struct stack_capture capture = capture_from_kernel(record, true);
    link->waker = queue_copy(tasks->queue, &capture, sizeof(capture));
    queue_copy_capture(tasks->queue, link->waker);
}
