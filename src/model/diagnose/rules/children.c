/* A target whose time goes on its children: on starting them, on their sleep, or on their work. */
#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/phrases/quantities.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/programs/command_line.h"
#include "model/query/threads.h"
#include "model/storage/sample_scan.h"

#define LEAST_STARTS 10
#define LEAST_STARTS_PER_S 20
#define STORM_STARTS_PER_S 500 /* so many are costly, however briefly they live */
#define START_CPU_NS 25e6      /* a process that uses more does work of its own */
#define LONG_CPU_NS 100e6
#define LEAST_JUDGED_S 0.1
#define NAMED_MOST 3
#define NAMED_DIVISOR 10 /* one is named if it has this part of the first one's figure */

/* Percentages. */
#define HALF 50
#define MOST_OWN_WORK 60
#define LEAST_HOT 25
#define ONE_CPU 115

static double share_of_span(const struct inquiry *inquiry, double ns)
{
    return fmin(percent_of(ns / NS_PER_S, inquiry->snapshot->seconds[inquiry->span]), 100);
}

static double target_cpu_ns(const struct inquiry *inquiry)
{
    const ptrdiff_t clock = snapshot_find_clock(inquiry->snapshot);
    return clock < 0 ? NAN : inquiry->snapshot->events[clock].figures[inquiry->span].count;
}

static void phrase_runs(struct buffer *out, const struct snapshot *snapshot,
                        const struct snapshot_program *program)
{
    const double runs = program->figures[SPAN_TOTAL].runs;
    buffer_printf(out, "%s%.0f run%s", snapshot->runs_incomplete[SPAN_TOTAL] ? "at least " : "",
                  runs, runs == 1 ? "" : "s");
}

static void phrase_command(struct buffer *out, const char *name, const char *command)
{
    buffer_add_text(out, "`");
    command_add_brief(out, name, command ? command : name);
    buffer_add_text(out, "`");
}

/* The program that the target is most seen to wait for while it sleeps, or NULL. */
static const struct snapshot_program *most_awaited(const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct snapshot_program *most = NULL;
    for (size_t i = 0; i < snapshot->program_count; i++) {
        const struct snapshot_program *program = &snapshot->programs[i];
        if (program_holds_up_target(program) &&
            program->figures[inquiry->span].waited_ns >
                (most ? most->figures[inquiry->span].waited_ns : 0))
            most = program;
    }
    return most;
}

static bool has_busy_thread(const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (evidence_activity(snapshot, inquiry->window, &snapshot->threads[i]) >= HALF)
            return true;
    return false;
}

/* A child is taken to sleep when its main thread does, which may only wait for its others. */
static double other_threads_ns(const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    double ns = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].tid != snapshot->threads[i].pid)
            ns += evidence_activity(snapshot, inquiry->window, &snapshot->threads[i]) / 100 *
                  snapshot->seconds[inquiry->span] * NS_PER_S;
    return ns;
}

/* A script that only starts a program adds nothing to what holds up that program's threads. */
static bool is_held_up_itself(const struct inquiry *inquiry, const struct snapshot_program *program)
{
    const struct snapshot_thread *parent = inquiry->main_thread;
    double ns = 0;
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread && wait->pid != parent->pid && wait->row.rank == WAIT_STALL &&
            (wait->site->in_script || wait->thread->tid != wait->pid))
            ns += wait->row.weight;
    return program->figures[SPAN_TOTAL].runs <= 1 &&
           percent_of_window(inquiry, ns) >= LEAST_WAITING;
}

/* In percent of the time; 0 if the target's work matters more. */
static double awaited_share(const struct inquiry *inquiry, const struct snapshot_program *program)
{
    if (!program || is_held_up_itself(inquiry, program))
        return 0;
    const double ns = program->figures[inquiry->span].waited_ns - other_threads_ns(inquiry);
    return ns > target_cpu_ns(inquiry) && !has_busy_thread(inquiry) ? share_of_span(inquiry, ns)
                                                                    : 0;
}

/* The one wait that is not for a child or its output, if that is the timed sleep of a whole
 * process. A service under a supervisor would wait for work instead, or have threads. */
static const struct thread_wait *only_sleep(const struct inquiry *inquiry)
{
    const struct thread_wait *sleep = NULL;
    vec_each (wait, &inquiry->judged->waits) {
        const enum wait_reason reason = wait->row.reason;
        if (!wait->thread || percent_of_window(inquiry, wait->row.weight) < LEAST_WAITING ||
            reason == REASON_CHILD || reason == REASON_SIGNAL || reason == REASON_PIPE)
            continue;
        if (sleep || reason != REASON_SLEEP || wait->thread->tid != wait->pid ||
            wait->row.samples > 1)
            return NULL;
        sleep = wait;
    }
    return sleep;
}

/* A script that is held up by a single child, which may have started before perftop did. */
static void find_only_child(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot_thread *parent = inquiry->main_thread;
    const struct thread_wait *sleep = only_sleep(inquiry);
    if (!sleep || sleep->pid == parent->pid || has_busy_thread(inquiry))
        return;
    double ns = 0;
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread == parent && wait->row.reason != REASON_SLEEP)
            ns += wait->row.weight;
    const double share = percent_of_window(inquiry, fmin(ns, sleep->row.weight));
    if (share < LEAST_WAITING || inquiry->judged->seconds < LEAST_JUDGED_S)
        return;
    struct finding *finding = findings_add(findings, NULL, share);
    phrase_subject(&finding->text, inquiry->snapshot, parent);
    buffer_add_text(&finding->text, " waits for its child ");
    phrase_command(&finding->text, sleep->thread->name, sleep->thread->command);
    buffer_printf(&finding->text, " about %.0f%% of the time, in one long sleep", share);
    buffer_add_text(&finding->next, "shorten that sleep, or wait for the event instead");
}

void find_sleeping_child(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot_program *program = most_awaited(inquiry);
    const double share = awaited_share(inquiry, program);
    if (!program || share < LEAST_WAITING ||
        inquiry->snapshot->seconds[inquiry->span] < LEAST_JUDGED_S) {
        find_only_child(inquiry, findings);
        return;
    }
    const struct program_figures *total = &program->figures[SPAN_TOTAL];
    struct finding *finding = findings_add(findings, NULL, share);
    struct buffer *out = &finding->text;
    text_add_printable(out, program->waiter);
    buffer_add_text(out, " waits for its child ");
    phrase_command(out, program->name, program->varied ? NULL : program->longest_command);
    buffer_printf(out, " about %.0f%% of the time: ", share);
    phrase_runs(out, inquiry->snapshot, program);
    if (program->varied && program->longest_command) {
        buffer_add_text(out, ", the longest ");
        phrase_command(out, program->name, program->longest_command);
        buffer_add_text(out, " with ");
        phrase_run_length(out, program->longest_ns);
    } else {
        buffer_add_text(out, " of ");
        phrase_run_length(out, total->life_ns / total->ended);
        buffer_add_text(out, total->ended > 1 ? " on average" : "");
    }
    buffer_add_text(&finding->next,
                    "the child is asleep: shorten its wait, or run several at once");
}

/* The user time of the threads that do more than start and end. */
static double own_work_ns(const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const ptrdiff_t kernel = snapshot_find_event(snapshot, known_event_name(KNOWN_SYSTEM_TIME));
    double sum = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const double *counts = snapshot->threads[i].counts[inquiry->span];
        const double ns = cpu_ns_of(snapshot, counts);
        if (ns >= LONG_CPU_NS)
            sum += ns - (kernel < 0 ? 0 : fmax(counts[kernel], 0));
    }
    return sum;
}

/* A fork without an exec is often only a subshell around the program that matters. */
static double start_weight(const struct snapshot_program *program)
{
    return program->figures[SPAN_TOTAL].started * (program->spawned ? 2 : 1);
}

static int compare_most_started(const void *left, const void *right)
{
    const struct snapshot_program *a = left;
    const struct snapshot_program *b = right;
    const int order = COMPARE(start_weight(b), start_weight(a));
    return order ? order : strcmp(a->name, b->name);
}

static void phrase_most_started(struct buffer *out, const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    VEC(struct snapshot_program) started = {0};
    for (size_t i = 0; i < snapshot->program_count; i++)
        if (snapshot->programs[i].figures[inquiry->span].started > 0)
            vec_push(&started, snapshot->programs[i]);
    vec_sort(&started, compare_most_started);
    for (size_t i = 0; i < started.count && i < NAMED_MOST; i++) {
        const struct snapshot_program *program = &started.items[i];
        if (program->figures[SPAN_TOTAL].started * NAMED_DIVISOR <
            started.items->figures[SPAN_TOTAL].started)
            break;
        buffer_add_text(out, i ? ", " : ": ");
        phrase_runs(out, snapshot, program);
        buffer_add_text(out, " of ");
        text_add_printable(out, program->name);
        buffer_add_text(out, program->spawned ? "" : " (forked)");
    }
    if (started.count && started.items->spawned && started.items->longest_command) {
        buffer_add_text(out, "; one is ");
        phrase_command(out, started.items->name, started.items->longest_command);
    }
    vec_free(&started);
}

static struct program_figures sum_programs(const struct inquiry *inquiry)
{
    struct program_figures sum = {0};
    for (size_t i = 0; i < inquiry->snapshot->program_count; i++) {
        sum.started += inquiry->snapshot->programs[i].figures[inquiry->span].started;
        sum.life_ns += inquiry->snapshot->programs[i].figures[inquiry->span].life_ns;
    }
    return sum;
}

/* The percentage of the time that starting processes explains, or 0. */
static double spawning_share(const struct inquiry *inquiry)
{
    const struct program_figures sum = sum_programs(inquiry);
    const double rate = sum.started / inquiry->snapshot->seconds[inquiry->span];
    const double cpu_ns = target_cpu_ns(inquiry);
    const double own = percent_of(own_work_ns(inquiry), cpu_ns);
    const double alive = share_of_span(inquiry, sum.life_ns);
    if (sum.started < LEAST_STARTS || !(rate >= LEAST_STARTS_PER_S) ||
        !(cpu_ns <= START_CPU_NS * sum.started) || own > MOST_OWN_WORK ||
        (alive < LEAST_WAITING && rate < STORM_STARTS_PER_S) ||
        awaited_share(inquiry, most_awaited(inquiry)) >= HALF)
        return 0;
    return fmax(alive, share_of_span(inquiry, cpu_ns) * (100 - own) / 100);
}

void find_spawning(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const double share = spawning_share(inquiry);
    if (share <= 0)
        return;
    struct finding *finding = findings_add(findings, NULL, share);
    buffer_printf(&finding->text, "the target starts %s%.0f processes a second",
                  snapshot->runs_incomplete[inquiry->span] ? "at least " : "",
                  sum_programs(inquiry).started / snapshot->seconds[inquiry->span]);
    phrase_most_started(&finding->text, inquiry);
    buffer_add_text(&finding->next, "give each process many items, or do the work without one");
}

/* Names the program's processes that used the most CPU time so far. */
static void phrase_slowest(struct buffer *out, const struct snapshot *snapshot, const char *name)
{
    struct thread_table table = threads_of(snapshot, SPAN_TOTAL, BY_PROCESS, 0);
    double first_ns = 0;
    for (size_t i = 0, named = 0; i < table.count && named < NAMED_MOST; i++) {
        const struct thread_row *row = &table.rows[i];
        if (strcmp(row->name, name) != 0 || !(row->cpu_ns * NAMED_DIVISOR > first_ns))
            continue;
        buffer_add_text(out, named++ ? ", " : "; the slowest: ");
        phrase_command(out, name, row->command);
        buffer_add_text(out, " ");
        phrase_run_length(out, row->cpu_ns);
        first_ns = fmax(first_ns, row->cpu_ns);
    }
    thread_table_free(&table);
}

/* Whether the runs follow one another though more CPUs are allowed, and none dwarfs the rest. */
static bool could_overlap(const struct inquiry *inquiry, const struct snapshot_program *program)
{
    const struct outside_limits *limits = &inquiry->snapshot->outside[inquiry->span];
    const double life_ns = program->figures[SPAN_TOTAL].life_ns;
    return limits->allowed_cpus > 1 && !(limits->quota_cpus > 0 && limits->quota_cpus < 2) &&
           inquiry->whole->cpu + inquiry->whole->all_queued <= ONE_CPU &&
           life_ns <= inquiry->snapshot->seconds[SPAN_TOTAL] * NS_PER_S &&
           percent_of(program->longest_ns, life_ns) < HALF;
}

static void add_busy_program(const struct inquiry *inquiry, const struct snapshot_program *program,
                             double share, struct findings *findings)
{
    const struct subject_figures *whole = inquiry->whole;
    const double active = fmin(whole->cpu + whole->all_queued, 100);
    struct finding *finding = findings_add(findings, NULL, active * share / 100);
    struct buffer *out = &finding->text;
    phrase_runs(out, inquiry->snapshot, program);
    buffer_add_text(out, " of ");
    phrase_command(out, program->name, NULL);
    buffer_printf(out, " take %.0f%% of the CPU time", share);
    phrase_slowest(out, inquiry->snapshot, program->name);
    if (whole->hottest_share >= LEAST_HOT && whole->hottest_leads && whole->hottest->id &&
        !whole->hottest->nameless) {
        finding->function = whole->hottest;
        phrase_place(out, "; the hottest function is ", whole->hottest);
    }
    buffer_add_text(
        &finding->next,
        could_overlap(inquiry, program)
            ? "they use only one CPU: if they are independent, run several at once (make -j)"
            : "start with the slowest run: give it less to do, or split it");
}

void find_busy_children(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    if (!(inquiry->whole->cpu + inquiry->whole->all_queued >= LEAST_WAITING) ||
        spawning_share(inquiry) > 0)
        return;
    struct thread_table table = threads_of(snapshot, inquiry->span, BY_PROGRAM, 0);
    const struct snapshot_program *program = table.count ? table.rows->program : NULL;
    /* A single run is judged like any other program, by its functions. */
    if (program && program->spawned && program->figures[SPAN_TOTAL].runs > 1 &&
        program->figures[SPAN_TOTAL].ended > 0) {
        const double share = fmin(percent_of(table.rows->cpu_ns, target_cpu_ns(inquiry)), 100);
        if (share >= HALF)
            add_busy_program(inquiry, program, share, findings);
    }
    thread_table_free(&table);
}
