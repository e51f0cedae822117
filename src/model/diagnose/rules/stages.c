/* The slow stage of a pipeline: the thread that the others wait for, through queues or pipes, and
 * that hardly waits for them. A thread that only paces them, as a timer or a listener does, has the
 * same shape. So a stage that is not working is blamed only if a queue into it is full. */
#include "base/os/clock.h"
#include "base/text/fd_kind.h"
#include "base/text/text.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/diagnose/wait_graph/queue_side.h"
#include "model/storage/sample_scan.h"

/* Percentages of the time. */
#define STARVED 45
#define HARDLY_WAITS 25
#define WORKING 60
#define LEAST_WORK 3

enum {
    LEAST_LOOKS = 8,
    LEAST_HANDOVERS = 5,
    MOST_HOPS = 16,
    MOST_CANDIDATES = 16,
};

/* One for each of the snapshot's threads. */
struct stage {
    double queued_ns; /* waiting on queues and pipes */
    double looks;
    const struct wait_link *wait; /* the heaviest of those */
    struct stage *awaited;
    bool inferred; /* nothing but `awaited` can have woken it */
    bool blocked_by_full_queue;
};

struct stage_graph {
    const struct inquiry *inquiry;
    struct stage *stages;
    struct map ended;
};

static const struct snapshot_thread *thread_of(const struct stage_graph *graph,
                                               const struct stage *stage)
{
    return &graph->inquiry->snapshot->threads[stage - graph->stages];
}

static struct stage *stage_of(const struct stage_graph *graph, const struct snapshot_thread *thread)
{
    return thread ? &graph->stages[thread - graph->inquiry->snapshot->threads] : NULL;
}

static double queued_percent(const struct stage_graph *graph, const struct stage *stage)
{
    return percent_of_window(graph->inquiry, stage->queued_ns);
}

static double busy_percent(const struct stage_graph *graph, const struct stage *stage)
{
    return evidence_activity(graph->inquiry->snapshot, graph->inquiry->window,
                             thread_of(graph, stage));
}

static bool is_queue(const struct inquiry *inquiry, const struct wait_link *link)
{
    if (link->kind == LINK_FUTEX)
        return !link->as_lock && site_at(inquiry, link->stack)->nature != NATURE_LOCK;
    return (link->kind == LINK_INPUT || link->kind == LINK_OUTPUT) &&
           (link->other || fd_kind_of(link->object) == FD_UNNAMED_PIPE);
}

/* A runtime's own threads wait on futexes too, for reasons that are not the program's. */
static bool is_programs_wait(const struct wait_site *site)
{
    return site->nature != NATURE_HOUSEKEEPING && (site->frame_count || site->call) &&
           !(site->frame_count && (text_starts_with(site->frames[0]->name, "runtime.") ||
                                   strstr(site->frames[0]->name, "_gil")));
}

/* Without wakers: a wait that has no timeout is ended by a thread of the same process. If just one
 * stage there is active and does not itself wait on a queue, the work comes from that one. */
static struct stage *only_active_stage(const struct stage_graph *graph, const struct stage *waiter)
{
    const struct inquiry *inquiry = graph->inquiry;
    const char *call = site_at(inquiry, waiter->wait->stack)->call;
    if (call && (strstr(call, "timed") || strstr(call, "clock")))
        return NULL;
    struct stage *found = NULL;
    const struct function *function = NULL;
    size_t examined = 0;
    const uint64_t handovers = map_get(&graph->ended, waiter->wait->thread->id);
    for (size_t i = 0; i < inquiry->snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &inquiry->snapshot->threads[i];
        struct stage *stage = &graph->stages[i];
        if (thread->pid != waiter->wait->thread->pid ||
            queued_percent(graph, stage) > HARDLY_WAITS ||
            (map_get(&graph->ended, thread->id) * 3 < handovers &&
             busy_percent(graph, stage) < WORKING))
            continue;
        struct activity_sums tally = {0};
        activity_add_thread(&tally, inquiry, thread);
        const struct function *its = activity_take_dominant(&tally).function;
        if (++examined > MOST_CANDIDATES || (found && (!its || its != function)))
            return NULL;
        function = its;
        found = found ? found : stage;
    }
    return found;
}

static void find_awaited(const struct stage_graph *graph, struct stage *stage, size_t *inferences)
{
    const struct inquiry *inquiry = graph->inquiry;
    const struct wait_link *wait = stage->wait;
    const struct wait_link *waker = wait_links_waker(inquiry->links, wait->thread, wait->stack);
    if (wait->kind != LINK_FUTEX) {
        stage->blocked_by_full_queue = wait->kind == LINK_OUTPUT;
        /* A descriptor leads to a process, whose thread is known only if it has just one. */
        const struct snapshot_thread *peer =
            wait->other_reason == REASON_UNKNOWN ? NULL : wait->other;
        stage->awaited = stage_of(graph, waker && waker->other ? waker->other : peer);
        return;
    }
    if (map_get(&graph->ended, wait->thread->id) < LEAST_HANDOVERS ||
        !is_programs_wait(site_at(inquiry, wait->stack)))
        return;
    stage->blocked_by_full_queue =
        queue_side_of(inquiry->snapshot, wait->stack, wait->object) == SIDE_PUTS;
    stage->inferred = !inquiry->links->wakers.count && ++*inferences <= MOST_CANDIDATES;
    stage->awaited = stage->inferred ? only_active_stage(graph, stage)
                                     : stage_of(graph, waker ? waker->other : NULL);
}

static void build(const struct stage_graph *graph)
{
    const size_t count = graph->inquiry->snapshot->thread_count;
    vec_each (link, &graph->inquiry->links->all) {
        struct stage *stage = stage_of(graph, link->thread);
        if (!is_queue(graph->inquiry, link))
            continue;
        stage->queued_ns += link->ns;
        stage->looks += link->count;
        if (link->stack && (!stage->wait || link->ns > stage->wait->ns))
            stage->wait = link;
    }
    size_t inferences = 0;
    for (struct stage *stage = graph->stages; stage < graph->stages + count; stage++)
        if (stage->wait && stage->looks >= LEAST_LOOKS &&
            queued_percent(graph, stage) > HARDLY_WAITS)
            find_awaited(graph, stage, &inferences);
}

/* Time that is lost to other work on the CPU says nothing about the pipeline. */
static bool is_starved(const struct stage_graph *graph, const struct stage *stage)
{
    const enum span span = graph->inquiry->span;
    const double for_cpu = thread_of(graph, stage)->values[THREAD_RUNQUEUE_NS][span] / NS_PER_S /
                           graph->inquiry->snapshot->off_cpu_seconds[span];
    const double queued = queued_percent(graph, stage);
    return queued > HARDLY_WAITS && queued >= STARVED * (1 - fmax(for_cpu, 0));
}

/* The end of the chain of waits that starts at a starved stage, or NULL. */
static const struct stage *limit_of(const struct stage_graph *graph, const struct stage *stage)
{
    if (!is_starved(graph, stage))
        return NULL;
    for (size_t hops = 0; stage && hops < MOST_HOPS; hops++, stage = stage->awaited)
        if (queued_percent(graph, stage) <= HARDLY_WAITS)
            return stage;
    return NULL;
}

/* The stages that wait for one limit. */
struct backlog {
    const struct stage *first; /* one that waits for room, if any does */
    size_t count;
    bool full_queue;
    bool between_queues;
    bool real_work; /* some of them do more than listen */
};

static struct backlog backlog_of(const struct stage_graph *graph, const struct stage *limit)
{
    const struct snapshot *snapshot = graph->inquiry->snapshot;
    struct backlog backlog = {0};
    const struct stage *neighbour = NULL;
    for (const struct stage *stage = graph->stages; stage < graph->stages + snapshot->thread_count;
         stage++) {
        if (limit_of(graph, stage) != limit)
            continue;
        backlog.count++;
        backlog.real_work |= busy_percent(graph, stage) >= LEAST_WORK;
        backlog.full_queue |= stage->blocked_by_full_queue;
        if (!backlog.first || stage->blocked_by_full_queue > backlog.first->blocked_by_full_queue)
            backlog.first = stage;
        if (stage->awaited != limit || stage->inferred || stage->wait->kind != LINK_FUTEX)
            continue;
        /* A thread that ends two different waits, not both for work, stands between two queues. */
        const struct wait_link *a = stage->wait;
        const struct wait_link *b = neighbour ? neighbour->wait : a;
        backlog.between_queues |= a->stack != b->stack && a->object != b->object &&
                                  (queue_side_of(snapshot, a->stack, a->object) != SIDE_TAKES ||
                                   queue_side_of(snapshot, b->stack, b->object) != SIDE_TAKES);
        neighbour = stage;
    }
    return backlog;
}

/* The other workers of a pool: they are as busy, and in the same function. */
static size_t count_peers(const struct stage_graph *graph, const struct stage *limit,
                          struct activity activity)
{
    const size_t count = graph->inquiry->snapshot->thread_count;
    size_t peers = 0;
    for (const struct stage *stage = graph->stages; stage < graph->stages + count; stage++) {
        if (stage == limit || !activity.function || busy_percent(graph, stage) < WORKING)
            continue;
        struct activity_sums tally = {0};
        activity_add_thread(&tally, graph->inquiry, thread_of(graph, stage));
        peers += activity_take_dominant(&tally).function == activity.function;
    }
    return peers;
}

static void explain_limit(const struct stage_graph *graph, const struct stage *limit,
                          struct findings *findings)
{
    const struct inquiry *inquiry = graph->inquiry;
    const struct snapshot_thread *thread = thread_of(graph, limit);
    const struct backlog backlog = backlog_of(graph, limit);
    struct activity_sums tally = {0};
    activity_add_thread(&tally, inquiry, thread);
    const struct activity activity = activity_take_dominant(&tally);
    const bool working = (activity.reason == REASON_NONE || activity.reason == REASON_DISK) &&
                         activity.percent >= WORKING;
    /* A listener may wake two kinds of thread too, but it does not sleep. */
    const bool held_up =
        backlog.full_queue || (backlog.between_queues && activity.reason == REASON_SLEEP);
    if (!backlog.first || (!held_up && !(working && backlog.real_work)))
        return;
    const size_t peers = count_peers(graph, limit, activity);
    vec_each (earlier, &findings->all)
        if (activity.function && earlier->function == activity.function) {
            earlier->alike += !peers;
            return;
        }
    struct finding *finding = findings_add(findings, thread, 100 - queued_percent(graph, limit));
    struct buffer *out = &finding->text;
    finding->function = activity.function;
    phrase_subject(out, inquiry->snapshot, thread);
    if (peers)
        buffer_printf(out, " and %zu more", peers);
    buffer_add_text(out, peers ? " limit the pipeline" : " limits the pipeline");
    phrase_activity(out, peers ? ": each mostly" : ": it mostly", activity);
    buffer_add_text(out, "; ");
    phrase_waiters(out, inquiry->snapshot, thread_of(graph, backlog.first), backlog.count);
    buffer_printf(out, " for %s about %.0f%% of the time", peers ? "them" : "it",
                  queued_percent(graph, backlog.first));
    buffer_add_text(&finding->next, "speed up this stage, or run more of it side by side");
    if (backlog.first->inferred)
        buffer_add_text(&finding->unseen, "who wakes whom is inferred; root can see it");
}

void find_stages(const struct inquiry *inquiry, struct findings *findings)
{
    const size_t count = inquiry->snapshot->thread_count;
    if (!inquiry->links->all.count)
        return;
    struct stage_graph graph = {inquiry, xcalloc(count, sizeof(struct stage)),
                                waits_ended_by_thread(inquiry->snapshot, inquiry->window)};
    struct map explained = {0};
    build(&graph);
    for (size_t i = 0; i < count && explained.count < MOST_CANDIDATES; i++) {
        const struct stage *limit = limit_of(&graph, &graph.stages[i]);
        if (limit && !map_get(&explained, (uintptr_t)limit)) {
            map_put(&explained, (uintptr_t)limit, 1);
            explain_limit(&graph, limit, findings);
        }
    }
    map_free(&explained);
    map_free(&graph.ended);
    free(graph.stages);
}
