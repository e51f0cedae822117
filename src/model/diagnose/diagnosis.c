#include "model/diagnose/diagnosis.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/diagnose/wait_graph/unowned_locks.h"
#include "model/storage/sample_scan.h"

#define MAX_CANDIDATES (2 * (size_t)DIAGNOSIS_MAX_THREADS)

/* Percentages of the time. */
#define LEAST_THREAD_CPU 2
#define LEAST_TARGET_CPU 10

struct ruled_reading {
    struct diagnosis reading;
    const struct diagnosis_rule *rule; /* NULL if none holds */
    bool limits;                       /* it is not about a CPU that has time to spare */
    int32_t pid;
    uint64_t wait;
    uint64_t lock;
    size_t order; /* in which it was found */
};

struct ruled_readings {
    VEC(struct ruled_reading) all;
};

static struct ruled_reading publish(const struct diagnosis_rule *rule, struct finding *finding)
{
    struct ruled_reading ruled = {
        .reading = {.kind = rule->kind,
                    .view = rule->view,
                    .thread = finding->thread ? finding->thread->id : 0,
                    .function = finding->function ? finding->function->id : 0,
                    .alike = finding->alike,
                    .weight = fmax(finding->weight, 0)},
        .rule = rule,
        .limits = !finding->aside,
        .pid = finding->pid,
        .wait = finding->wait,
        .lock = finding->lock,
    };
    text_copy(ruled.reading.text, DIAGNOSIS_TEXT_SIZE, buffer_text(&finding->text));
    text_copy(ruled.reading.next, DIAGNOSIS_TEXT_SIZE, buffer_text(&finding->next));
    text_copy(ruled.reading.unseen, DIAGNOSIS_TEXT_SIZE, buffer_text(&finding->unseen));
    finding_free(finding);
    return ruled;
}

static struct ruled_reading examine(const struct snapshot *snapshot,
                                    const struct subject_figures *figures, bool only_on_cpu)
{
    /* A file's samples show where CPU time goes, even if not how much of it there is. */
    const bool untimed = snapshot_is_import(snapshot) && isnan(figures->cpu);
    const double cpu = untimed ? LEAST_TARGET_CPU : figures->cpu;
    const bool busy = cpu >= (figures->thread ? LEAST_THREAD_CPU : LEAST_TARGET_CPU);
    for (const struct diagnosis_rule *rule = diagnosis_rules; rule->kind; rule++) {
        if (!rule->read || (rule->on_cpu ? !busy : only_on_cpu))
            continue;
        struct finding finding = {.thread = figures->thread, .weight = cpu};
        phrase_subject(&finding.text, snapshot, figures->thread);
        if (rule->read(figures, &finding)) {
            if (rule->on_cpu && untimed && !finding.unseen.size)
                buffer_add_text(&finding.unseen,
                                "the file does not show how long it ran or waited");
            struct ruled_reading ruled = publish(rule, &finding);
            ruled.limits = !rule->on_cpu || !figures->cpu_to_spare;
            return ruled;
        }
        finding_free(&finding);
    }
    return (struct ruled_reading){.reading.weight = busy ? figures->cpu : 0};
}

static struct ruled_reading examine_thread(const struct judged_waits *judged,
                                           const struct snapshot_thread *thread)
{
    const struct subject_figures figures = evidence_gather(judged, thread);
    return examine(judged->snapshot, &figures, false);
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
static struct ruled_readings examine_threads(const struct judged_waits *judged)
{
    const struct snapshot *snapshot = judged->snapshot;
    const enum window window = judged->window;
    struct thread_candidate *candidates = xcalloc(snapshot->thread_count, sizeof(*candidates));
    vec_each (wait, &judged->waits)
        if (wait_holds_up_thread(judged, wait))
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
    struct ruled_readings found = {0};
    for (size_t i = 0; i < count && i < MAX_CANDIDATES && found.all.count < DIAGNOSIS_MAX_THREADS;
         i++) {
        const struct ruled_reading ruled = examine_thread(judged, candidates[i].thread);
        if (ruled.rule)
            vec_push(&found.all, ruled);
    }
    free(candidates);
    return found;
}

/* Adds a finding, unless one that says the same of another subject can stand for it. */
static void add_unless_alike(struct ruled_readings *found, const struct ruled_reading *ruled)
{
    vec_each (earlier, &found->all)
        if (earlier->rule == ruled->rule && earlier->reading.function == ruled->reading.function) {
            earlier->reading.alike += earlier->reading.thread != 0;
            return;
        }
    vec_push(&found->all, *ruled);
}

static void find_symptoms(const struct inquiry *inquiry, struct ruled_readings *found)
{
    struct ruled_readings threads = examine_threads(inquiry->judged);
    const struct ruled_reading whole = examine(inquiry->snapshot, inquiry->whole, false);
    const struct ruled_reading *worst = NULL;
    vec_each (thread, &threads.all)
        worst = !worst && thread->limits ? thread : worst;
    /* A thread that is held up, or that is flat out while the others are not, is the limit. */
    const bool dominant =
        worst &&
        (!worst->rule->on_cpu || worst->reading.weight >= CPU_BOUND * whole.reading.weight / 100);
    /* Threads that queue behind one another are limited by what they all do with the CPUs. */
    const bool crowd = worst && worst->reading.kind == DIAGNOSIS_RUNQUEUE &&
                       inquiry->whole->others_cpu < inquiry->whole->cpu / 2;
    if (whole.limits && (!dominant || crowd))
        vec_push(&found->all, whole);
    vec_each (thread, &threads.all) {
        const double stake =
            fmax(thread->reading.weight, thread == worst ? whole.reading.weight : 0);
        if (!thread->limits || stake < LEAST_TARGET_CPU)
            continue;
        if (found->all.count)
            thread->reading.weight = fmin(thread->reading.weight, found->all.items->reading.weight);
        add_unless_alike(found, thread);
    }
    /* A thread that is queued for a CPU also gains from needing less of one. */
    if (worst && worst->reading.kind == DIAGNOSIS_RUNQUEUE) {
        const struct snapshot *snapshot = inquiry->snapshot;
        const struct subject_figures figures = evidence_gather(
            inquiry->judged,
            &snapshot->threads[snapshot_find_thread(snapshot, worst->reading.thread)]);
        struct ruled_reading running = examine(snapshot, &figures, true);
        running.reading.weight = fmin(running.reading.weight, worst->reading.weight);
        if (running.limits)
            add_unless_alike(found, &running);
    }
    vec_free(&threads.all);
}

static void find_causes(struct inquiry *inquiry, struct ruled_readings *found)
{
    for (const struct diagnosis_rule *rule = diagnosis_rules; rule->kind; rule++) {
        struct findings findings = {0};
        /* A target of which anything else can be said is not idle. */
        if (rule->find && (rule->kind != DIAGNOSIS_IDLE || !found->all.count))
            rule->find(inquiry, &findings);
        vec_each (finding, &findings.all)
            vec_push(&found->all, publish(rule, finding));
        inquiry->kinds_found |= findings.all.count ? 1U << rule->kind : 0;
        vec_free(&findings.all);
    }
}

/* A lock's finding is about its holder, and its symptoms about the threads that wait. */
static bool waits_mostly_for_lock(const struct inquiry *inquiry, const struct ruled_reading *cause,
                                  const struct ruled_reading *symptom)
{
    if (!cause->lock || !cause->wait || cause->wait != symptom->wait)
        return false;
    const double ns = wait_links_ns_on(inquiry->links, symptom->reading.thread, cause->lock);
    return percent_of_window(inquiry, ns) > symptom->reading.weight / 2;
}

static bool explains(const struct inquiry *inquiry, const struct ruled_reading *cause,
                     const struct ruled_reading *symptom)
{
    const uint32_t a = cause->reading.thread;
    const uint32_t b = symptom->reading.thread;
    return cause->limits && cause->rule->explains & 1U << symptom->reading.kind &&
           (a == b || !a || !b || waits_mostly_for_lock(inquiry, cause, symptom));
}

static int compare_findings(const void *left, const void *right)
{
    const struct ruled_reading *a = left;
    const struct ruled_reading *b = right;
    if (a->reading.weight != b->reading.weight)
        return COMPARE(b->reading.weight, a->reading.weight);
    return a->rule != b->rule && (a->rule->find || b->rule->find) ? COMPARE(a->rule, b->rule)
                                                                  : COMPARE(a->order, b->order);
}

/* A cause weighs at least as much as the symptoms that it explains. */
static void rank(const struct inquiry *inquiry, struct ruled_readings *found)
{
    vec_each (cause, &found->all) {
        cause->order = (size_t)(cause - found->all.items);
        vec_each (symptom, &found->all)
            if (explains(inquiry, cause, symptom))
                cause->reading.weight = fmax(cause->reading.weight, symptom->reading.weight);
    }
    vec_each (ruled, &found->all)
        ruled->reading.weight = fmin(ruled->reading.weight, 100);
    vec_sort(&found->all, compare_findings);
}

/* Once a lock is named, it is no news that its waiters are blocked there. */
static void drop_repeated_waits(struct ruled_readings *found)
{
    struct map told = {0};
    size_t kept = 0;
    vec_each (ruled, &found->all) {
        if (ruled->wait && ruled->rule->find)
            map_put(&told, ruled->wait, 1);
        if (!ruled->wait || ruled->rule->find || !map_get(&told, ruled->wait))
            found->all.items[kept++] = *ruled;
    }
    found->all.count = kept;
    map_free(&told);
}

/* Every finding, the weightiest first. With none, `none` says why. */
static struct ruled_readings find_all(const struct judged_waits *judged, struct diagnosis *none)
{
    const struct subject_figures whole = evidence_gather(judged, NULL);
    struct wait_links links = wait_links_of(judged->snapshot, judged->window);
    unowned_locks_mark(&links, judged);
    struct inquiry inquiry = {.snapshot = judged->snapshot,
                              .window = judged->window,
                              .span = window_span(judged->window),
                              .judged = judged,
                              .whole = &whole,
                              .links = &links,
                              .main_thread = snapshot_main_thread(judged->snapshot)};
    struct ruled_readings found = {0};
    find_symptoms(&inquiry, &found);
    find_causes(&inquiry, &found);
    rank(&inquiry, &found);
    drop_repeated_waits(&found);
    if (!found.all.count) {
        struct finding finding = {0};
        explain_thin_evidence(&inquiry, &finding.unseen);
        *none = publish(&(const struct diagnosis_rule){0}, &finding).reading;
    }
    wait_links_free(&links);
    return found;
}

size_t diagnosis_findings(const struct snapshot *snapshot, enum window window,
                          struct diagnosis findings[static DIAGNOSIS_MAX_FINDINGS])
{
    struct judged_waits judged = stalls_judge(snapshot, window);
    struct ruled_readings found = find_all(&judged, &findings[0]);
    size_t count = 0;
    for (; count < found.all.count && count < DIAGNOSIS_MAX_FINDINGS; count++)
        findings[count] = found.all.items[count].reading;
    vec_free(&found.all);
    stalls_free(&judged);
    return count;
}

static bool is_about_process(const struct snapshot *snapshot, const struct ruled_reading *ruled,
                             int32_t pid)
{
    if (!ruled->rule->find || ruled->reading.thread)
        return false;
    if (ruled->pid)
        return ruled->pid == pid;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].tid && snapshot->threads[i].pid != pid)
            return false;
    return true;
}

struct diagnosis diagnosis_narrowed_to(const struct snapshot *snapshot, enum window window,
                                       uint32_t thread)
{
    const ptrdiff_t index = snapshot_find_thread(snapshot, thread);
    if (index < 0)
        return (struct diagnosis){0};
    struct judged_waits judged = stalls_judge(snapshot, window);
    const struct ruled_reading own = examine_thread(&judged, &snapshot->threads[index]);
    struct diagnosis reading = own.reading;
    if (own.rule && !own.limits) {
        const size_t length = strlen(reading.text);
        text_copy(reading.text + length, sizeof(reading.text) - length,
                  "; but it is mostly blocked, so the CPU is not its limit");
        *reading.next = '\0';
    }
    struct diagnosis none;
    struct ruled_readings found = find_all(&judged, &none);
    vec_each (ruled, &found.all)
        if (ruled->reading.thread == thread ||
            ((ruled == found.all.items || !own.limits) &&
             is_about_process(snapshot, ruled, snapshot->threads[index].pid))) {
            reading = ruled->reading;
            break;
        }
    vec_free(&found.all);
    stalls_free(&judged);
    return reading;
}

struct diagnosis diagnosis_of_target(const struct snapshot *snapshot, enum window window)
{
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    diagnosis_findings(snapshot, window, findings);
    return findings[0];
}

struct diagnosis diagnosis_of_thread(const struct snapshot *snapshot, enum window window,
                                     uint32_t thread)
{
    const ptrdiff_t index = snapshot_find_thread(snapshot, thread);
    if (index < 0)
        return (struct diagnosis){0};
    struct judged_waits judged = stalls_judge(snapshot, window);
    const struct diagnosis reading = examine_thread(&judged, &snapshot->threads[index]).reading;
    stalls_free(&judged);
    return reading;
}

size_t diagnosis_of_threads(const struct snapshot *snapshot, enum window window,
                            struct diagnosis readings[static DIAGNOSIS_MAX_THREADS])
{
    struct judged_waits judged = stalls_judge(snapshot, window);
    struct ruled_readings found = examine_threads(&judged);
    stalls_free(&judged);
    const size_t count = found.all.count;
    for (size_t i = 0; i < count; i++)
        readings[i] = found.all.items[i].reading;
    vec_free(&found.all);
    return count;
}
