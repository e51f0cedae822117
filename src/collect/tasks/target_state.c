#include "collect/tasks/target_state.h"

#include "kernel/open_error.h"

static void feed_notice(void *context, const struct record *record)
{
    struct feed *feed = context;
    feed_add_record(feed, RECORD_NOTICE)->notice = (struct notice_record){
        feed_copy_text(feed, record->notice.key), feed_copy_text(feed, record->notice.text)};
}

void watch_init(struct watch *watch, const struct kernel *kernel, struct feed *feed)
{
    watch->feed = watch->tasks.feed = feed;
    watch->notices.sink = (struct record_sink){feed_notice, feed};
    layers_init(&watch->layers, kernel);
}

void watch_free(struct watch *watch)
{
    layers_free(&watch->layers);
    tasks_free(&watch->tasks);
    notices_free(&watch->notices);
    vec_free(&watch->newborns);
    map_free(&watch->estimates);
}

void watch_want_row(struct watch *watch, struct thread *thread)
{
    if (!thread->wants_row && !watch_is_per_cpu(watch))
        vec_push(&watch->newborns, thread->serial);
    thread->wants_row = true;
}

/* For a thread that some family must cover, without our knowing which. */
static void assume_lineage(struct watch *watch, struct thread *thread)
{
    vec_each (entry, &watch->layers.all) {
        struct layer *layer = *entry;
        /* If its FORK was lost, to count it again could count it twice. */
        if (!layer->attaching && layer->family_taps.count && !thread->process->outside &&
            (layer->complete || watch->lineage_doubted))
            layer_join_family(layer, thread->serial, layer->unknown_family);
    }
}

static void inherit_lineage(struct watch *watch, struct thread *parent, struct thread *child,
                            uint64_t time)
{
    const bool too_early = parent->root == parent->serial && time < parent->attached_ns;
    vec_each (entry, &watch->layers.all) {
        struct layer *layer = *entry;
        struct tap *family = layer_family(layer, parent->serial);
        struct tap *present = layer_family(layer, child->serial);
        if (layer->attaching && (too_early || !family))
            continue;
        /* Found in /proc before its FORK came, it was opened needlessly. */
        const bool covered_twice = layer->attaching && present && present->owner == child->serial;
        if (covered_twice)
            layers_drop_family(&watch->layers, layer, present);
        if (!present || covered_twice || present == layer->unknown_family)
            layer_join_family(layer, child->serial, family && family->inherited ? family : NULL);
    }
    if (parent->wave == watch->wave && !too_early) {
        child->wave = watch->wave;
        child->root = parent->root;
        /* A thread forks once at a time, so only a fork that was under way can be in doubt. */
        child->doubtful = parent->doubtful && parent->root == parent->serial;
        parent->doubtful &= !child->doubtful || time <= parent->opened_ns;
    }
    watch_want_row(watch, parent);
}

struct thread *watch_birth(struct watch *watch, struct thread *parent, pid_t pid, pid_t tid,
                           uint64_t time)
{
    struct thread *child = tasks_find_live(&watch->tasks, tid);
    if (child && !(child->stray && child->process->pid == pid)) {
        watch_death(watch, child);
        child = NULL;
    }
    if (!child) {
        child = tasks_add(&watch->tasks, tasks_process(&watch->tasks, pid), tid);
        child->born_ns = time;
        if (parent)
            thread_rename(child, parent->name);
        if (parent && pid == tid)
            child->process->outside = parent->process->outside;
    }
    child->stray = false;
    if (parent)
        inherit_lineage(watch, parent, child, time);
    else
        assume_lineage(watch, child);
    watch_want_row(watch, child);
    return child;
}

struct thread *watch_adopt(struct watch *watch, pid_t pid, pid_t tid, bool outside)
{
    struct thread *thread = tasks_discover(&watch->tasks, pid, tid);
    if (!thread)
        return NULL;
    thread->process->outside |= outside;
    assume_lineage(watch, thread);
    if (watch->measuring)
        watch_want_row(watch, thread);
    return thread;
}

void watch_death(struct watch *watch, struct thread *thread)
{
    if (!watch_is_per_cpu(watch))
        layers_thread_exited(&watch->layers, thread->serial);
    tasks_exit(&watch->tasks, thread);
    watch->activity.exits++;
}

static bool has_report(const struct watch *watch, const struct thread *thread)
{
    return thread->id || (!watch_is_per_cpu(watch) && watch->layers.clock &&
                          layer_row(watch->layers.clock, thread->serial));
}

void watch_bury(struct watch *watch, bool all)
{
    struct tasks *tasks = &watch->tasks;
    size_t kept = 0;
    vec_each (entry, &tasks->threads) {
        struct thread *thread = *entry;
        if (!thread->exited || (!all && has_report(watch, thread))) {
            tasks->threads.items[kept++] = thread;
            continue;
        }
        if (!watch_is_per_cpu(watch)) {
            watch->activity.uncovered_exit |= !layer_covers(watch->layers.clock, thread->serial);
            layers_forget(&watch->layers, thread->serial);
        }
        tasks_release(tasks, thread);
    }
    tasks->threads.count = kept;
}

void watch_lose_tasks(struct watch *watch)
{
    if (!watch->tasks_lost || !watch->lineage_doubted)
        layers_doubt_lineage(&watch->layers);
    watch->tasks_lost = watch->lineage_doubted = true;
}

void watch_note_denial(struct watch *watch, struct thread *thread, int error_number)
{
    thread->denied = true;
    const struct layer *clock = watch->layers.clock;
    const struct tap *family = layer_family(clock, thread->serial);
    if (family && family != clock->unknown_family)
        return;
    thread->process->outside = true;
    vec_each (layer, &watch->layers.all)
        layer_join_family(*layer, thread->serial, NULL);

    struct error why;
    open_error_explain(watch->machine, (struct perf_place){thread->tid, -1, -1}, error_number,
                       &why);
    char *text = error_text(&why);
    notices_set(&watch->notices, "denied", text);
    free(text);
}

bool watch_target_gone(const struct watch *watch)
{
    if (watch->scope != SCOPE_PROCESSES && watch->scope != SCOPE_THREADS)
        return false;
    map_each (entry, &watch->tasks.processes)
        if (((const struct process *)entry->pointer)->named)
            return false;
    return true;
}
