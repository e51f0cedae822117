/* Processes whose CPU time goes on what their runtime does for itself: collecting garbage, and
 * compiling. Each runtime's descriptor says how to tell those samples. */
#include "base/runtimes/runtime.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/heaviest.h"
#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

/* Percentages of a process's samples. */
#define LEAST_SHARE 20
#define LEADING_GC 30
#define LEADING_COMPILATION 50 /* it runs beside the program, and holds nothing up */

#define LEAST_CPU 20 /* percent of one CPU, that the process uses or is queued for */
#define LEAST_SAMPLES 30
#define LEAST_CAUSE_SAMPLES 10

struct work_kind {
    size_t offset; /* of its struct runtime_work in a descriptor */
    const char *doing;
    double leading_share;
};

struct process_work {
    int32_t pid;
    const struct runtime_work *work; /* NULL until a sample shows some */
    bool has_runtime;                /* any program may give its threads a runtime's names */
    double weight;
    double work_weight;
    double work_samples;
    struct heaviest causes;
    double cause_weight;
    double cause_samples;
};

struct work_tally {
    VEC(struct process_work) processes;
    double weight;
};

/* The buckets that differ only by their addresses and intervals. */
struct work_sum {
    const struct bucket_key *key;
    double weight;
    double count;
};

struct work_sums {
    VEC(struct work_sum) all;
    double weight;
};

/* What a function or a stack tells. */
struct work_signs {
    const struct runtime_work *work;
    bool is_cause;
    bool has_runtime;
};

static const struct runtime_work *work_of(const struct runtime *runtime,
                                          const struct work_kind *kind)
{
    return (const struct runtime_work *)((const char *)runtime + kind->offset);
}

static struct work_signs signs_of_function(const struct function *function,
                                           const struct work_kind *kind)
{
    struct work_signs signs = {.has_runtime = true};
    for (size_t i = 0; runtimes[i]; i++) {
        const struct runtime_work *work = work_of(runtimes[i], kind);
        signs.work = names_occur_in(work->functions, function->name) ? work : signs.work;
        signs.is_cause |= names_occur_in(work->causes, function->name);
    }
    return signs;
}

/* `known` keeps the signs of each function, since matching names is slow. */
static struct work_signs signs_of_stack(const struct dictionary *dictionary, uint32_t stack,
                                        const struct work_kind *kind, struct map *known)
{
    struct work_signs all = {0};
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const struct function *function =
            dictionary_function(dictionary, dictionary_frame(dictionary, stack)->function);
        if (function->origin != ORIGIN_RUNTIME)
            continue;
        if (!map_get_pointer(known, function->id)) {
            const struct work_signs signs = signs_of_function(function, kind);
            map_put_pointer(known, function->id, xmemdup(&signs, sizeof(signs)));
        }
        const struct work_signs *signs = map_get_pointer(known, function->id);
        all = (struct work_signs){signs->work ? signs->work : all.work,
                                  signs->is_cause || all.is_cause, true};
    }
    return all;
}

static const struct runtime_work *work_of_thread(const char *name, const struct work_kind *kind)
{
    for (size_t i = 0; runtimes[i]; i++)
        if (names_start(work_of(runtimes[i], kind)->threads, name))
            return work_of(runtimes[i], kind);
    return NULL;
}

static void add_sum(struct process_work *process, const struct snapshot *snapshot,
                    const struct work_sum *sum, struct work_signs signs)
{
    process->weight += sum->weight;
    process->has_runtime |= signs.has_runtime;
    if (signs.work) {
        process->work = signs.work;
        process->work_weight += sum->weight;
        process->work_samples += sum->count;
    }
    const struct function *cause =
        signs.work || signs.is_cause ? stack_culprit(snapshot, sum->key->stack) : NULL;
    if (cause && cause->origin == ORIGIN_PROGRAM) {
        heaviest_add_item(&process->causes, cause, sum->weight);
        process->cause_weight += sum->weight;
        process->cause_samples += sum->count;
    }
}

static struct work_sums sums_of(struct sample_scan scan)
{
    struct work_sums sums = {0};
    struct map index = {0};
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const uint64_t place = hash_number(map_pair((uint32_t)key->pid, key->name)) ^ key->stack;
        struct work_sum *sum =
            vec_find_or_add(&sums.all, &index, place, (struct work_sum){.key = key});
        sum->weight += scan.weight;
        sum->count += scan.count;
    }
    sums.weight = scan.totals.weight;
    map_free(&index);
    return sums;
}

/* Of the samples whose callers perftop took by itself, if they are most of them. */
static struct work_sums deepest_sums(const struct inquiry *inquiry)
{
    const struct query query = {.window = inquiry->window};
    struct work_sums all = sums_of(scan_source(inquiry->snapshot, &query));
    struct work_sums deep = sums_of(scan_kind(inquiry->snapshot, &query, BUCKET_CALLERS));
    const bool enough = deep.weight >= all.weight / 2;
    vec_free(enough ? &all.all : &deep.all);
    return enough ? deep : all;
}

static struct work_tally tally_of(const struct inquiry *inquiry, const struct work_kind *kind)
{
    const struct dictionary *dictionary = storage_of(inquiry->snapshot)->dictionary;
    struct work_sums sums = deepest_sums(inquiry);
    struct work_tally tally = {.weight = sums.weight};
    struct map index = {0};
    struct map known = {0};
    vec_each (sum, &sums.all) {
        const struct bucket_key *key = sum->key;
        struct work_signs signs = signs_of_stack(dictionary, key->stack, kind, &known);
        if (!signs.work)
            signs.work = work_of_thread(dictionary_label(dictionary, key->name), kind);
        add_sum(vec_find_or_add(&tally.processes, &index, (uint32_t)key->pid,
                                (struct process_work){.pid = key->pid}),
                inquiry->snapshot, sum, signs);
    }
    vec_free(&sums.all);
    map_each (signs, &known)
        free(signs->pointer);
    map_free(&known);
    map_free(&index);
    return tally;
}

static void tally_free(struct work_tally *tally)
{
    vec_each (process, &tally->processes)
        heaviest_take(&process->causes, 0);
    vec_free(&tally->processes);
}

static void phrase_process(struct buffer *out, const struct snapshot *snapshot, int32_t pid)
{
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].tid == pid) {
            phrase_subject(out, snapshot, &snapshot->threads[i]);
            return;
        }
    buffer_printf(out, "process %d", pid);
}

static void find_work(const struct inquiry *inquiry, const struct work_kind *kind,
                      struct findings *findings)
{
    /* Without a hottest function, the samples are too few, or are not of time. */
    if (!inquiry->whole->hottest)
        return;
    struct work_tally tally = tally_of(inquiry, kind);
    vec_each (process, &tally.processes) {
        const double share = percent_of(process->work_weight, process->weight);
        const double of_target = percent_of(process->weight, tally.weight);
        const double cpu = (inquiry->whole->cpu + inquiry->whole->all_queued) * of_target / 100;
        if (!process->work || !process->has_runtime || share < LEAST_SHARE ||
            process->work_samples < LEAST_SAMPLES || !(cpu >= LEAST_CPU))
            continue;
        struct finding *finding = findings_add(findings, NULL, share * fmin(cpu, 100) / 100);
        finding->pid = process->pid;
        finding->aside =
            share * of_target / 100 < kind->leading_share || inquiry->whole->cpu_to_spare;
        if (tally.processes.count > 1)
            phrase_process(&finding->text, inquiry->snapshot, process->pid);
        else
            phrase_subject(&finding->text, inquiry->snapshot, NULL);
        buffer_printf(&finding->text, " spends %.0f%% of its %s time %s", share,
                      inquiry->whole->user_only ? "user" : "CPU", kind->doing);
        if (process->cause_samples >= LEAST_CAUSE_SAMPLES &&
            process->causes.best_weight > process->cause_weight / 2)
            finding->function = process->causes.best;
        phrase_place(&finding->text, ", brought about mostly by ", finding->function);
        buffer_add_text(&finding->next, process->work->advice ? process->work->advice : "");
    }
    tally_free(&tally);
}

void find_gc(const struct inquiry *inquiry, struct findings *findings)
{
    static const struct work_kind gc = {offsetof(struct runtime, gc), "collecting garbage",
                                        LEADING_GC};
    find_work(inquiry, &gc, findings);
}

void find_compilation(const struct inquiry *inquiry, struct findings *findings)
{
    static const struct work_kind compilation = {offsetof(struct runtime, compilation),
                                                 "in its JIT compiler", LEADING_COMPILATION};
    find_work(inquiry, &compilation, findings);
}
