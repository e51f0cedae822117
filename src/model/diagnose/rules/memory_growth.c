/* A process whose memory grows steadily, and the code that first touches what it gains. */
#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/phrases/quantities.h"
#include "model/diagnose/rules/rules.h"
#include "model/memory/memory.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

enum {
    LEAST_SAMPLES = 3,
    /* Percentages. */
    OWN_WEIGHT = 10, /* growth takes no time of its own */
    LEAST_LIFE = 50,
    LEAST_EXPLAINED = 33,
    LEAST_SHARE = 40,
    NEARLY_ALL = 85,
};

#define LEAST_UNEXPLAINED_S 2.4 /* sizes alone need longer to be sure */

struct function_gain {
    const struct function *function;
    double bytes_per_s;
    double samples;
};

struct gains {
    struct function_gain most;
    double bytes_per_s; /* of all the functions that gain */
    double samples;
};

static struct gains gains_of(const struct snapshot *snapshot, const struct process_memory *process)
{
    VEC(struct function_gain) functions = {0};
    struct map index = {0};
    struct gains gains = {0};
    for (size_t i = 0; i < process->stack_count; i++) {
        const struct retained_stack *row = &process->stacks[i];
        const struct function *function = memory_toucher(snapshot, row->stack);
        gains.samples += row->bytes_per_s > 0 ? row->samples : 0;
        gains.bytes_per_s += function ? 0 : fmax(row->bytes_per_s, 0);
        if (!function || isnan(row->bytes_per_s))
            continue;
        struct function_gain *gain = vec_find_or_add(&functions, &index, hash_text(function->name),
                                                     (struct function_gain){.function = function});
        gain->bytes_per_s += row->bytes_per_s;
        gain->samples += row->samples;
    }
    vec_each (gain, &functions) {
        gains.bytes_per_s += fmax(gain->bytes_per_s, 0);
        if (gain->bytes_per_s > gains.most.bytes_per_s && gain->samples >= LEAST_SAMPLES)
            gains.most = *gain;
    }
    vec_free(&functions);
    map_free(&index);
    return gains;
}

static const struct snapshot_thread *first_thread(const struct snapshot *snapshot, int32_t pid)
{
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].pid == pid)
            return &snapshot->threads[i];
    return NULL;
}

/* On a crowded machine, a thread that naps between short jobs is also queued most of the time. */
static bool computes(const struct inquiry *inquiry, const struct snapshot_thread *thread)
{
    const double activity = evidence_activity(inquiry->snapshot, inquiry->window, thread);
    return activity >= CPU_BOUND && evidence_gather(inquiry->judged, thread).cpu >= 100 - activity;
}

/* A program that computes flat out, or waits for a lock or a disk, may well grow as it works. */
static bool has_other_limit(const struct inquiry *inquiry)
{
    const struct subject_figures *whole = inquiry->whole;
    double stalled = 0;
    vec_each (wait, &inquiry->judged->waits)
        if (wait->row.rank == WAIT_STALL && wait->row.reason != REASON_SLEEP)
            stalled += percent_of(wait->row.weight / NS_PER_S, inquiry->judged->seconds);
    bool busy = whole->cpu >= CPU_BOUND;
    for (size_t i = 0; !busy && i < inquiry->snapshot->thread_count; i++)
        busy = computes(inquiry, &inquiry->snapshot->threads[i]);
    return stalled >= LEAST_WAITING || (busy && !faults_are_many(whole));
}

static const char *why_unseen(const struct snapshot *snapshot, const struct process_memory *process)
{
    if (process->pages_denied)
        return "its page map cannot be read, to see who touched that; run as root";
    if (!snapshot_has(snapshot, EVIDENCE_MEMORY))
        return "who touched that was not sampled; --memory shows it";
    if (!process->faults_unseen)
        return "too few of its faults were sampled to say who touched that; measure for longer";
    return snapshot->samples_user_only
               ? "the kernel touched that, in system calls or for MAP_POPULATE; root sees the calls"
               : "the kernel touched that for it, as for MAP_POPULATE or mlock, which gives no "
                 "stack";
}

static void add_place(struct finding *finding, const struct gains *gains, double measured)
{
    const double share = percent_of(gains->most.bytes_per_s, gains->bytes_per_s);
    if (share < LEAST_SHARE || percent_of(gains->most.bytes_per_s, measured) < LEAST_EXPLAINED) {
        buffer_add_text(&finding->text, ", first touched under many stacks");
        return;
    }
    finding->function = gains->most.function;
    buffer_add_text(&finding->text, ",");
    if (share < NEARLY_ALL)
        buffer_printf(&finding->text, " about %.0f%% of it", 10 * round(share / 10));
    phrase_place(&finding->text, " first touched in ", finding->function);
    if (finding->function->origin == ORIGIN_RUNTIME)
        buffer_add_text(&finding->unseen, "that is the runtime's code; the program's is not seen");
}

static void read_growth(const struct inquiry *inquiry, const struct process_memory *process,
                        uint32_t alike, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct gains gains = gains_of(snapshot, process);
    const bool explained = gains.samples >= LEAST_SAMPLES &&
                           percent_of(gains.bytes_per_s, process->bytes_per_s) >= LEAST_EXPLAINED;
    if (!explained && process->seconds < LEAST_UNEXPLAINED_S)
        return;
    struct finding *finding = findings_add(findings, NULL, OWN_WEIGHT);
    struct buffer *out = &finding->text;
    finding->pid = process->pid;
    finding->aside = has_other_limit(inquiry);
    finding->weight = finding->aside ? 0 : OWN_WEIGHT;
    buffer_add_text(out, "memory");
    if (memory_of(snapshot)->process_count > 1) {
        buffer_add_text(out, " of ");
        text_add_printable(out, process->name);
        buffer_printf(out, " (pid %d)", process->pid);
    }
    buffer_add_text(out, " grows by about ");
    phrase_bytes(out, process->bytes_per_s);
    buffer_add_text(out, finding->aside ? " a second as it works" : " a second");
    if (explained)
        add_place(finding, &gains, process->bytes_per_s);
    else
        buffer_add_text(&finding->unseen, why_unseen(snapshot, process));
    buffer_add_text(out, "; ");
    phrase_bytes(out, process->resident_bytes);
    buffer_add_text(out, " is resident");
    if (alike)
        buffer_printf(out, ", and %u more %s", alike,
                      alike > 1 ? "processes grow" : "process grows");
    buffer_add_text(&finding->next,
                    finding->function ? "if it should not grow, free or bound what is filled there"
                                      : "if it should not grow, look for what it never frees");
}

/* One of many short steps, such as a compiler in a build, gives its memory back as it exits. */
static bool matters(const struct inquiry *inquiry, const struct process_memory *process)
{
    if (!process->steady || !process->ended)
        return process->steady;
    const struct snapshot_thread *thread = first_thread(inquiry->snapshot, process->pid);
    if (inquiry->span == SPAN_INTERVAL)
        return process->latest && thread && thread->in_interval;
    return thread && !(evidence_gather(inquiry->judged, thread).life < LEAST_LIFE);
}

void find_memory_growth(const struct inquiry *inquiry, struct findings *findings)
{
    const struct target_memory *memory = memory_of(inquiry->snapshot);
    const struct process_memory *fastest = NULL;
    uint32_t growing = 0;
    for (size_t i = 0; i < memory->process_count; i++) {
        const struct process_memory *process = &memory->processes[i];
        if (!matters(inquiry, process))
            continue;
        growing++;
        fastest = !fastest || process->bytes_per_s > fastest->bytes_per_s ? process : fastest;
    }
    if (fastest)
        read_growth(inquiry, fastest, growing - 1, findings);
}
