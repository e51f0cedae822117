/* Python threads that wait for the GIL, and who holds it meanwhile. */
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

#define ONE_HOLDER 0.7 /* of the time that any thread is seen to hold it */
#define LEAST_HOLDER_SAMPLES 20

struct gil_waiter {
    const struct snapshot_thread *thread;
    double percent; /* of the time that it was there for */
    double weight;  /* of the window */
};

struct gil_waiters {
    VEC(struct gil_waiter) all;
};

struct holders {
    struct heaviest threads;
    struct heaviest functions;
    double weight;
    double samples;
};

static struct gil_waiters find_waiters(const struct inquiry *inquiry)
{
    struct gil_waiters waiters = {0};
    struct map index = {0};
    vec_each (wait, &inquiry->judged->waits) {
        if (!wait->thread || !wait->site->for_gil)
            continue;
        struct gil_waiter *waiter = vec_find_or_add(&waiters.all, &index, wait->thread->id,
                                                    (struct gil_waiter){.thread = wait->thread});
        waiter->percent += percent_of(wait->row.weight, wait->present_ns);
        waiter->weight += percent_of_window(inquiry, wait->row.weight);
    }
    map_free(&index);
    return waiters;
}

/* A thread that runs Python code holds the GIL. One in native code may have released it. */
static struct holders find_holders(const struct inquiry *inquiry, int32_t pid, bool native_too)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct query query = {.window = inquiry->window, .pid = pid};
    struct holders holders = {0};
    struct sample_scan scan = scan_source(snapshot, &query);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const struct function *leaf = dictionary_function(
            scan.dictionary, dictionary_frame(scan.dictionary, key->stack)->function);
        const ptrdiff_t thread = snapshot_find_thread(snapshot, key->thread);
        if (thread < 0 || (leaf->language != LANGUAGE_PYTHON && !native_too))
            continue;
        heaviest_add_item(&holders.threads, &snapshot->threads[thread], scan.weight);
        heaviest_add_item(&holders.functions, leaf, scan.weight);
        holders.weight += scan.weight;
        holders.samples += scan.count;
    }
    return holders;
}

static void explain_holders(const struct inquiry *inquiry, int32_t pid, struct finding *finding)
{
    struct holders sure = find_holders(inquiry, pid, false);
    struct holders busy = find_holders(inquiry, pid, true);
    const bool in_python = sure.samples >= LEAST_HOLDER_SAMPLES && sure.weight >= busy.weight / 2;
    struct holders *seen = in_python ? &sure : &busy;
    const struct snapshot_thread *holder = heaviest_take(&seen->threads, ONE_HOLDER * seen->weight);
    const struct function *function = heaviest_take(&seen->functions, seen->weight / 2);
    heaviest_take(&(in_python ? &busy : &sure)->threads, 0);
    heaviest_take(&(in_python ? &busy : &sure)->functions, 0);
    if (seen->samples < LEAST_HOLDER_SAMPLES || (!in_python && !holder)) {
        buffer_add_text(&finding->unseen, "its holder could not be seen");
        return;
    }
    finding->function = function;
    buffer_add_text(&finding->text, "; ");
    if (holder) {
        finding->thread = holder;
        phrase_subject(&finding->text, inquiry->snapshot, holder);
        buffer_add_text(&finding->text, in_python ? " holds it" : " runs meanwhile");
    } else {
        buffer_add_text(&finding->text, "the threads hold it in turn");
    }
    phrase_place(&finding->text, ", mostly in ", function);
}

void find_gil(const struct inquiry *inquiry, struct findings *findings)
{
    struct gil_waiters waiters = find_waiters(inquiry);
    const struct gil_waiter *worst = NULL;
    vec_each (waiter, &waiters.all)
        worst = !worst || waiter->weight > worst->weight ? waiter : worst;
    size_t count = 0;
    double sum = 0;
    vec_each (waiter, &waiters.all)
        if (waiter->thread->pid == worst->thread->pid && waiter->percent >= LEAST_WAITING) {
            count++;
            sum += fmin(waiter->percent, 100);
        }
    if (count && worst->percent >= LEAST_WAITING && worst->weight >= LEAST_WAITING / 2.0) {
        struct finding *finding = findings_add(findings, NULL, fmin(worst->weight, 100));
        finding->pid = worst->thread->pid;
        phrase_waiters(&finding->text, inquiry->snapshot, worst->thread, count);
        buffer_printf(&finding->text, " for the GIL %s%.0f%% of the time",
                      snapshot_estimates_waits(inquiry->snapshot) ? "about " : "",
                      sum / (double)count);
        explain_holders(inquiry, worst->thread->pid, finding);
        buffer_add_text(&finding->next,
                        "move that work to processes (multiprocessing), or to native code that "
                        "releases the GIL");
    }
    vec_free(&waiters.all);
}
