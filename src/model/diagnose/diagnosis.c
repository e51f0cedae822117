#include "model/diagnose/diagnosis.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/evidence.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

#define MAX_CANDIDATES (2 * (size_t)DIAGNOSIS_MAX_THREADS)

/* Percentages of the time, or of the CPU time. */
#define LEAST_THREAD_CPU 2
#define LEAST_TARGET_CPU 10
#define LEAST_WAITING 30
#define LEAST_KERNEL 50
#define LEAST_HOTTEST 25
#define CPU_BOUND 80
#define NEARLY_ALL 95

#define MANY_FAULTS_PER_CPU_S 50e3 /* a fault takes a microsecond or more */
#define MANY_CACHE_MPKI 10
#define MANY_BRANCH_MPKI 10
#define CACHE_BOUND_IPC 1.0
#define LOW_IPC 0.6

static void add_subject(struct buffer *out, const struct evidence *evidence)
{
    char cut[NAME_PLAIN_CHARACTERS + 1];
    text_copy(cut, sizeof(cut), evidence->thread ? evidence->thread->name : "the target");
    text_add_printable(out, cut);
    if (evidence->thread && evidence->namesakes)
        buffer_printf(out, " (%d)", evidence->thread->tid);
}

/* `percent` is of the whole span, which a thread may have seen only part of. */
static void add_share(struct buffer *out, const struct evidence *evidence, double percent)
{
    if (isnan(evidence->life))
        buffer_printf(out, "%.0f%% of the time", percent);
    else
        buffer_printf(out, "%.0f%% of its %.*f s", fmin(percent_of(percent, evidence->life), 100),
                      evidence->life_s < 1 ? 2 : 1, evidence->life_s);
}

static void add_place(struct buffer *out, const char *lead, const struct function *function)
{
    if (function && function->id) {
        buffer_add_text(out, lead);
        name_add_plain(out, function->name);
    }
}

static bool has_hot_spot(const struct evidence *evidence)
{
    return evidence->hottest_share >= LEAST_HOTTEST && evidence->hottest->id;
}

static void add_hot_spot(struct buffer *out, const char *lead, const struct evidence *evidence)
{
    buffer_printf(out, "%s spends %.0f%% of its %s time", lead, evidence->hottest_share,
                  evidence->user_only ? "user" : "CPU");
    add_place(out, " in ", evidence->hottest);
}

/* Where the misses are, if that is known; else only where the time is, which may be elsewhere. */
static void add_whereabouts(struct buffer *out, const struct evidence *evidence,
                            const struct function *miss_site)
{
    if (miss_site)
        add_place(out, "; most of the misses are in ", miss_site);
    else if (has_hot_spot(evidence))
        add_hot_spot(out, "; it", evidence);
}

/* Each rule that applies completes the sentence that its subject starts. */

static bool read_runqueue(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->runqueue >= LEAST_WAITING) || evidence->stalled > evidence->runqueue)
        return false;
    buffer_add_text(out, " waits for a CPU ");
    add_share(out, evidence, evidence->runqueue);
    return true;
}

static bool read_blocked(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->stalled >= LEAST_WAITING))
        return false;
    buffer_printf(out, " is blocked %s", evidence->stall_estimated ? "about " : "");
    add_share(out, evidence, evidence->stalled);
    const struct wait_site *site = evidence->stall->site;
    if (wait_site_name(site)) {
        buffer_add_text(out, " in ");
        name_add_plain(out, wait_site_name(site));
    }
    buffer_add_text(out, " (");
    name_add_plain(out, site->frame_count && site->call_is_word
                            ? site->call
                            : wait_reason_name(evidence->stall->row.reason));
    buffer_add_text(out, ")");
    if (evidence->stall->convoy)
        buffer_printf(out, ", where %u threads take turns", evidence->stall->convoy);
    else if (site->in_script && evidence->thread->tid == evidence->thread->pid)
        buffer_add_text(out, ", which stalls its event loop");
    return true;
}

static bool read_faults(const struct evidence *evidence, struct buffer *out)
{
    if (!(100 * evidence->faults_per_s / evidence->cpu >= MANY_FAULTS_PER_CPU_S) ||
        !(evidence->kernel >= LEAST_KERNEL) || evidence->system_call)
        return false;
    buffer_printf(out, " takes %.0fk page faults a second", evidence->faults_per_s / 1000);
    if (evidence->fault_site.function && evidence->fault_site.percent < NEARLY_ALL)
        buffer_printf(out, ", about %.0f%% of them", evidence->fault_site.percent);
    add_place(out, " in ", evidence->fault_site.function);
    buffer_printf(out, "; %.0f%% of its CPU time is in the kernel", evidence->kernel);
    return true;
}

static bool read_kernel(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->kernel >= LEAST_KERNEL))
        return false;
    buffer_printf(out, " spends %s%.0f%% of its CPU time in the kernel",
                  evidence->user_only ? "about " : "", evidence->kernel);
    if (evidence->system_call) {
        buffer_add_text(out, ", under ");
        name_add_plain(out, evidence->system_call);
    } else if (evidence->user_only) {
        add_place(out, ", and most of the rest in ", evidence->hottest_user);
    } else {
        add_place(out, ", where the hottest function is ", evidence->hottest_kernel);
    }
    return true;
}

static bool read_cache(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->cache_mpki >= MANY_CACHE_MPKI && evidence->ipc < CACHE_BOUND_IPC))
        return false;
    buffer_printf(out, " waits for memory: %.0f cache misses per 1000 instructions, IPC %.2f",
                  evidence->cache_mpki, evidence->ipc);
    add_whereabouts(out, evidence, evidence->cache_miss_site.function);
    return true;
}

static bool read_branches(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->branch_mpki >= MANY_BRANCH_MPKI))
        return false;
    buffer_printf(out, " mispredicts %.0f branches per 1000 instructions", evidence->branch_mpki);
    add_whereabouts(out, evidence, evidence->branch_miss_site.function);
    return true;
}

static bool read_low_ipc(const struct evidence *evidence, struct buffer *out)
{
    if (!(evidence->ipc < LOW_IPC))
        return false;
    buffer_printf(out, " has a low IPC of %.2f", evidence->ipc);
    add_whereabouts(out, evidence, NULL);
    return true;
}

static bool read_cpu(const struct evidence *evidence, struct buffer *out)
{
    const bool bound = evidence->thread && evidence->cpu >= CPU_BOUND;
    if (bound)
        buffer_printf(out, " is CPU-bound (%.0f%% of a CPU)", evidence->cpu);
    if (has_hot_spot(evidence))
        add_hot_spot(out, bound ? " and" : "", evidence);
    else if (bound && !isnan(evidence->hottest_share))
        buffer_printf(out, ", with no function above %.0f%%", ceil(evidence->hottest_share));
    return bound || has_hot_spot(evidence);
}

/* The first that applies, in the order of the enumeration, gives the reading. */
static const struct diagnosis_rule {
    bool on_cpu; /* it explains CPU time, and so needs enough of it */
    const char *name;
    bool (*read)(const struct evidence *evidence, struct buffer *out);
} rules[] = {
    [DIAGNOSIS_NONE] = {.name = "none"},
    [DIAGNOSIS_RUNQUEUE] = {false, "runqueue", read_runqueue},
    [DIAGNOSIS_BLOCKED] = {false, "blocked", read_blocked},
    [DIAGNOSIS_FAULTS] = {true, "page_faults", read_faults},
    [DIAGNOSIS_KERNEL] = {true, "kernel", read_kernel},
    [DIAGNOSIS_CACHE] = {true, "cache_misses", read_cache},
    [DIAGNOSIS_BRANCHES] = {true, "branch_misses", read_branches},
    [DIAGNOSIS_LOW_IPC] = {true, "low_ipc", read_low_ipc},
    [DIAGNOSIS_CPU] = {true, "cpu", read_cpu},
};

/* A reading, and the percentage of one thread's time that it explains. */
struct finding {
    struct diagnosis reading;
    double weight;
};

static struct finding examine(const struct judged_waits *judged,
                              const struct snapshot_thread *thread)
{
    const struct evidence evidence = evidence_gather(judged, thread);
    const bool busy = evidence.cpu >= (thread ? LEAST_THREAD_CPU : LEAST_TARGET_CPU);
    struct finding finding = {.weight = busy ? evidence.cpu : 0};
    struct buffer text = {0};
    add_subject(&text, &evidence);
    for (const struct diagnosis_rule *rule = &rules[DIAGNOSIS_NONE + 1];
         rule < rules + COUNT_OF(rules); rule++) {
        if ((rule->on_cpu && !busy) || !rule->read(&evidence, &text))
            continue;
        finding.reading.kind = (enum diagnosis_kind)(rule - rules);
        finding.reading.thread = thread ? thread->id : 0;
        text_copy(finding.reading.text, sizeof(finding.reading.text), buffer_text(&text));
        finding.weight = rule->on_cpu ? evidence.cpu : fmax(evidence.runqueue, evidence.stalled);
        break;
    }
    buffer_free(&text);
    return finding;
}

struct thread_candidate {
    const struct snapshot_thread *thread;
    double weight;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct thread_candidate *a = left;
    const struct thread_candidate *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->thread->id, b->thread->id);
}

/* Examines only the threads with the most at stake, since there may be thousands. */
static size_t examine_threads(const struct judged_waits *judged, struct finding *findings,
                              size_t limit)
{
    const struct snapshot *snapshot = judged->snapshot;
    const enum window window = judged->window;
    struct thread_candidate *candidates = xcalloc(snapshot->thread_count, sizeof(*candidates));
    vec_each (wait, &judged->waits)
        if (wait->thread && wait->row.rank == WAIT_STALL)
            candidates[wait->thread - snapshot->threads].weight +=
                percent_of(wait->row.weight / NS_PER_S, judged->seconds);
    size_t count = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        const double weight =
            fmax(candidates[i].weight, evidence_activity(snapshot, window, thread));
        if ((weight >= LEAST_THREAD_CPU || snapshot->thread_count == 1) &&
            (thread->in_interval || window == WINDOW_TOTAL))
            candidates[count++] = (struct thread_candidate){thread, weight};
    }
    qsort(candidates, count, sizeof(*candidates), compare_candidates);
    size_t found = 0;
    for (size_t i = 0; i < count && i < MAX_CANDIDATES && found < limit; i++) {
        findings[found] = examine(judged, candidates[i].thread);
        found += findings[found].reading.kind != DIAGNOSIS_NONE;
    }
    free(candidates);
    return found;
}

static struct diagnosis examine_target(const struct judged_waits *judged)
{
    struct finding worst = {0};
    if (!examine_threads(judged, &worst, 1))
        return examine(judged, NULL).reading;
    const bool waits =
        worst.reading.kind == DIAGNOSIS_RUNQUEUE || worst.reading.kind == DIAGNOSIS_BLOCKED;
    /* A thread that is held up, or that is flat out while the others are not, is the limit. */
    const struct finding whole = waits ? worst : examine(judged, NULL);
    const bool dominant = worst.weight >= CPU_BOUND * whole.weight / 100;
    if (whole.reading.kind != DIAGNOSIS_NONE && !dominant)
        return whole.reading;
    return fmax(worst.weight, whole.weight) >= LEAST_TARGET_CPU ? worst.reading
                                                                : (struct diagnosis){0};
}

struct diagnosis diagnosis_of_target(const struct snapshot *snapshot, enum window window)
{
    struct judged_waits judged = stalls_judge(snapshot, window);
    const struct diagnosis reading = examine_target(&judged);
    stalls_free(&judged);
    return reading;
}

struct diagnosis diagnosis_of_thread(const struct snapshot *snapshot, enum window window,
                                     uint32_t thread)
{
    const ptrdiff_t index = snapshot_find_thread(snapshot, thread);
    if (index < 0)
        return (struct diagnosis){0};
    struct judged_waits judged = stalls_judge(snapshot, window);
    const struct diagnosis reading = examine(&judged, &snapshot->threads[index]).reading;
    stalls_free(&judged);
    return reading;
}

size_t diagnosis_of_threads(const struct snapshot *snapshot, enum window window,
                            struct diagnosis readings[static DIAGNOSIS_MAX_THREADS])
{
    struct finding findings[DIAGNOSIS_MAX_THREADS];
    struct judged_waits judged = stalls_judge(snapshot, window);
    const size_t count = examine_threads(&judged, findings, DIAGNOSIS_MAX_THREADS);
    stalls_free(&judged);
    for (size_t i = 0; i < count; i++)
        readings[i] = findings[i].reading;
    return count;
}

const char *diagnosis_kind_name(enum diagnosis_kind kind)
{
    return rules[kind].name;
}
