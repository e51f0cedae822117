#include "collect/links/links.h"

#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "collect/links/lock_owner.h"
#include "collect/waits/wait_classifier.h"
#include "collect/waits/waits.h"

enum {
    LOOK_MS = 20,
    CPU_SHARE = 50,
    THREADS_MOST = 64,
    /* After so many looks have found a thread in the same call, it is looked at only every
     * QUIET_MS, until it runs again. */
    SAME_LOOKS = 25,
    QUIET_MS = 400,
    LONG_WAIT_MS = 5,
};

/* Whether the analyser's place for the thread is that of its present wait. */
static bool is_placed(const struct thread *thread)
{
    return thread->wait.blocked && thread->wait.placed && !thread->wait.proc_due;
}

struct queue_link *links_add(struct tasks *tasks, struct thread *waiter, enum link_kind kind,
                             pid_t other)
{
    struct thread *inside = other ? tasks_find_live(tasks, other) : NULL;
    char name[TASK_NAME_SIZE] = "";
    if (other && !inside && !file_read_start(name, sizeof(name), "/proc/%d/comm", other))
        other = 0;
    const uint32_t waiter_id = tasks_announce(tasks, waiter);
    const uint32_t other_id = inside ? tasks_announce(tasks, inside) : 0;
    struct queue_link *link = &queue_add(tasks->queue, QUEUE_LINK)->link;
    *link = (struct queue_link){
        .record = {.thread = waiter_id,
                   .kind = kind,
                   .object = "",
                   .other_tid = other,
                   .other_name = queue_copy_text(tasks->queue, inside ? inside->name : name),
                   .other_reason = REASON_UNKNOWN},
        .pid = waiter->process->pid,
        .placed = is_placed(waiter),
        .other = other_id,
    };
    return link;
}

/* A process with several threads gives no sign of which one has its end of a descriptor. */
static void add_activity(const struct tasks *tasks, struct queue_link *link, bool whole_process)
{
    const pid_t tid = link->record.other_tid;
    struct proc_stat stat;
    char channel[64];
    if (!tid || !proc_thread_stat(tid, tid, &stat) || (whole_process && stat.threads > 1))
        return;
    const struct thread *inside = tasks_find_live(tasks, tid);
    /* One that has woken, but has yet to get a CPU, is still in its wait. */
    link->other_placed = inside && is_placed(inside);
    if (stat.state == 'R' && !link->other_placed) {
        link->record.other_reason = REASON_NONE;
        return;
    }
    if (file_read_start(channel, sizeof(channel), "/proc/%d/wchan", tid))
        link->record.other_reason = wait_reason_of(channel);
    if (stat.state == 'D' && link->record.other_reason == REASON_OTHER)
        link->record.other_reason = REASON_DISK;
}

static struct queue_link *follow(struct link_tracker *links, struct thread *thread,
                                 const struct blocked_call *call)
{
    struct tasks *tasks = links->tasks;
    struct queue_link *link = NULL;
    if (call->subject == CALL_FUTEX) {
        const struct lock_owner owner = lock_owner_read(thread->process->pid, thread->tid, call);
        link = links_add(tasks, thread, owner.tid ? LINK_LOCK : LINK_FUTEX, owner.tid);
        link->address = owner.address;
    } else if (call->subject == CALL_POLL && call->poll_style != POLL_EPOLL && !call->poll_count) {
        link = links_add(tasks, thread, LINK_TIMEOUT, 0);
    } else if (call->subject >= CALL_FILE_LOCK) {
        const struct other_end end = other_end_find(&links->ends, tasks, thread, call);
        if (end.kind == LINK_NONE)
            return NULL;
        link = links_add(tasks, thread, end.kind, end.pid);
        link->record.object = queue_copy_text(tasks->queue, end.name);
    } else if (call->subject == CALL_DENIED) {
        notices_set(links->notices, "wait-links",
                    "what threads wait on, and for whom, cannot be read without the right to "
                    "trace them; run perftop as root, or let it launch the program");
    }
    if (link)
        add_activity(tasks, link, call->subject != CALL_FUTEX);
    return link;
}

/* The scheduler adds the delay after waking to its sum only when the thread runs. So the sum,
 * taken during a wait and after it, bounds the part of the wait that was a queue for the CPU. */
static void note_runqueue(struct thread *thread, uint64_t now)
{
    struct link_state *state = &thread->link;
    const uint64_t began = thread->wait.blocked_at;
    struct proc_schedule schedule;
    if (thread->wait.blocked && began && began != state->noted_wait &&
        now > began + LONG_WAIT_MS * NS_PER_MS &&
        proc_schedule(thread->process->pid, thread->tid, &schedule)) {
        state->noted_wait = began;
        state->runqueue_ns = schedule.runqueue_ns;
    }
}

static void look_at(struct link_tracker *links, struct thread *thread, uint64_t now)
{
    struct link_state *state = &thread->link;
    note_runqueue(thread, now);
    const struct blocked_call call = blocked_call_read(thread->process->pid, thread->tid);
    const bool same = call.subject != CALL_READY && call.fingerprint == state->fingerprint;
    const bool was_skipped = state->same_looks >= SAME_LOOKS;
    const uint64_t since =
        state->looked_ns && (same || !was_skipped) ? state->looked_ns : links->looked_ns;
    /* Records that have yet to be read may show that the wait was over before the sum was read. */
    if (call.subject == CALL_READY)
        state->noted_wait = 0;
    struct queue_link *link = follow(links, thread, &call);
    if (link)
        link->record.ns = since ? now - since : 0;
    const bool held = link && link->record.kind == LINK_LOCK;
    state->same_looks = same && !held && !thread->activity.ran ? state->same_looks + 1 : 0;
    state->fingerprint = call.fingerprint;
    state->looked_ns = now;
}

static bool is_due(const struct thread *thread, uint64_t now)
{
    return !thread_exited(thread) &&
           (thread->activity.ran || thread->link.same_looks < SAME_LOOKS ||
            now >= thread->link.looked_ns + QUIET_MS * NS_PER_MS);
}

uint64_t links_look(struct link_tracker *links, bool on)
{
    struct tasks *tasks = links->tasks;
    if (!on) {
        for (size_t i = 0; links->looked_ns && i < tasks->threads.count; i++)
            tasks->threads.items[i]->link = (struct link_state){0};
        links->looked_ns = 0;
        return 0;
    }
    const uint64_t now = clock_now();
    if (now < links->due_ns)
        return links->due_ns;
    const uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    const size_t count = queue_pressure(tasks->queue) < QUEUE_SHED ? tasks->threads.count : 0;
    bool active = false;
    for (size_t tried = 0, taken = 0; tried < count && taken < THREADS_MOST; tried++) {
        struct thread *thread = tasks->threads.items[links->next_thread++ % count];
        if (!is_due(thread, now))
            continue;
        look_at(links, thread, now);
        active |= thread->link.same_looks < SAME_LOOKS;
        taken++;
    }
    /* Uneven, so that the looks cannot fall in step with the target's own rhythm. */
    const uint64_t period = (active ? LOOK_MS : QUIET_MS) * NS_PER_MS;
    const uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    const uint64_t mean = MAX(period, MIN(cost * CPU_SHARE, 3 * period));
    links->looked_ns = now;
    links->due_ns = now + mean / 2 + hash_number(now) % mean;
    return links->due_ns;
}

void links_end_wait(struct link_tracker *links, struct thread *thread, uint64_t now)
{
    struct tasks *tasks = links->tasks;
    const uint64_t began = thread->wait.blocked_at;
    if (!thread->wait.blocked || !began || now <= began)
        return;
    if (!is_placed(thread) || queue_pressure(tasks->queue) >= QUEUE_SHED) {
        /* Where stacks are thinned out, the weights of the others make up for this one. */
        thread->link.unplaced += !thread->wait.began;
        return;
    }
    /* Only waits shorter than the gap between looks can be missed. So the missed ones are added to
     * the count of the next short wait that a look catches. */
    uint32_t count = waits_count(thread, now);
    if (now - began < LOOK_MS * NS_PER_MS) {
        count += thread->link.unplaced;
        thread->link.unplaced = 0;
    }
    struct proc_schedule schedule;
    const bool bounded = thread->link.noted_wait == began &&
                         proc_schedule(thread->process->pid, thread->tid, &schedule);
    const uint64_t queued =
        bounded ? saturating_sub(schedule.runqueue_ns, thread->link.runqueue_ns) : UINT64_MAX;
    const uint32_t id = tasks_announce(tasks, thread);
    queue_add_record(tasks->queue, RECORD_WAIT_END)->wait_end = (struct wait_end_record){
        .thread = id,
        .ns = now - began,
        .blocked_ns = saturating_sub(now - began, queued),
        .began_ns = saturating_sub(began, tasks->start_ns),
        .count = count,
        .cpu_plus_one = (uint32_t)(thread->cpu + 1),
    };
}

void links_free(struct link_tracker *links)
{
    end_finder_free(&links->ends);
}
