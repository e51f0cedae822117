#include "collect/syscalls/syscall_tracer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/measure/evidence_kind.h"
#include "base/number.h"
#include "base/os/clock.h"
#include "collect/analyser/from_kernel.h"
#include "collect/syscalls/syscall_names.h"
#include "collect/syscalls/syscall_returns.h"
#include "collect/syscalls/syscall_sets.h"

enum {
    /* What one call costs the target. Tracing and counting each get half of the budget. */
    TRACE_COST_NS = 2 * SYSCALL_RECORD_NS,
    LEAST_OPEN_COST_NS = 20,
    LEAST_OPEN_MS = 600,
    CALLS_FOR_A_RATE = 4000,
    MOST_CREDIT_MS = 400, /* of the budget, that may be saved up for a flurry of calls */
    UNASKED_PARTS = 8,    /* tracing that nobody asked for gets only one, to spare perftop's CPU */
    BURST_CALLS = 500,
    GAP_MS = 100,
    COUNT_LOOK_MS = 4,
    BURST_LOOK_MS = 1,
    LOOK_MS = 10, /* names must be read while they still hold */
    IO_LOOK_MS = 200,
    NAME_SIZE = 32,
    OBJECT_SIZE = 256,
};

/* Counting a call costs this much on top of the open tracepoints, in units of their cost. */
#define COUNT_COST 1.5
/* That cost is timed once, and reads high if the machine was slow just then. So no more than this
 * share of a counted call's time is put down to counting. */
#define MOST_COUNT_SHARE 0.25
#define LEAST_CPUS 0.25
#define PAYING_SHARE 0.3 /* of the budget; sampling and the other evidence need the rest */

/* The data of both tracepoints. At an exit, the first value is the result. */
struct raw_call {
    uint64_t common;
    int64_t number;
    uint64_t values[2];
};

/* The call that a thread is in. */
struct open_call {
    int64_t number;
    enum syscall_kind kind;
    char path[OBJECT_SIZE]; /* that it opens */
};

static struct syscall_step *add_step(struct syscall_tracer *tracer, enum syscall_step_kind kind,
                                     struct thread *thread, uint64_t time)
{
    struct target_state *target = tracer->target;
    const uint32_t id = thread ? tasks_announce(&target->tasks, thread) : 0;
    struct syscall_step *step = &queue_add(target->queue, QUEUE_SYSCALL)->syscall;
    *step = (struct syscall_step){.kind = kind, .thread = id, .time = time};
    return step;
}

static struct syscall_step *add_stack_step(struct syscall_tracer *tracer,
                                           enum syscall_step_kind kind, struct thread *thread,
                                           const struct kernel_record *record)
{
    struct syscall_step *step = add_step(tracer, kind, thread, record->time);
    step->capture = capture_from_kernel(record, true);
    queue_copy_capture(tracer->target->queue, &step->capture);
    return step;
}

/* `arguments` may be NULL. */
static void name_call(struct syscall_tracer *tracer, struct syscall_step *step,
                      const struct kernel_record *record, uint64_t number,
                      const uint64_t *arguments)
{
    const char *const *names = record->sample.abi_32 ? syscall_names_32 : syscall_names_native;
    char unnamed[NAME_SIZE];
    const char *name = number < SYSCALL_NUMBER_LIMIT ? names[number] : NULL;
    if (!name)
        snprintf(unnamed, sizeof(unnamed), "syscall_%d", (int)number);
    const struct syscall_traits traits = syscall_traits_of(name ? name : unnamed);
    step->name = name ? name : queue_copy_text(tracer->target->queue, unnamed);
    step->call_kind = traits.kind;
    step->object =
        queue_copy_text(tracer->target->queue,
                        arguments ? syscall_object_find(&tracer->objects, record->pid, record->tid,
                                                        traits.operand, arguments)
                                  : "");
}

static void take_entry(struct syscall_tracer *tracer, struct thread *thread,
                       const struct kernel_record *record, const struct raw_call *raw)
{
    struct syscall_step *step = add_stack_step(tracer, STEP_ENTRY, thread, record);
    name_call(tracer, step, record, (uint64_t)raw->number, raw->values);
    struct open_call *call = map_get_pointer(&tracer->open_calls, thread->serial);
    if (!call)
        map_put_pointer(&tracer->open_calls, thread->serial, call = xcalloc(1, sizeof(*call)));
    call->number = raw->number;
    call->kind = step->call_kind;
    if (call->kind == SYSCALL_OPEN)
        snprintf(call->path, sizeof(call->path), "%s", step->object);
    if (call->kind == SYSCALL_CLOSE)
        syscall_objects_assign(&tracer->objects, record->pid, (int)raw->values[0], NULL);
    if (strcmp(step->name, "dup2") == 0 || strcmp(step->name, "dup3") == 0)
        syscall_objects_assign(&tracer->objects, record->pid, (int)raw->values[1], NULL);
    tracer->traced++;
    tracer->credit_ns -= TRACE_COST_NS;
}

static void take_exit(struct syscall_tracer *tracer, struct thread *thread,
                      const struct kernel_record *record, const struct raw_call *raw)
{
    struct open_call *call = map_get_pointer(&tracer->open_calls, thread->serial);
    const int64_t result = (int64_t)raw->values[0];
    if (call && call->number == raw->number) {
        add_step(tracer, STEP_EXIT, thread, record->time)->result = result;
        if (call->kind == SYSCALL_OPEN && result >= 0)
            syscall_objects_assign(&tracer->objects, record->pid, (int)result, call->path);
    }
    free(call);
    map_remove(&tracer->open_calls, thread->serial);
}

static void take_return(struct syscall_tracer *tracer, struct thread *thread,
                        const struct kernel_record *record)
{
    struct syscall_return call;
    if (!syscall_return_decode(record->tid, &record->sample, &call))
        return;
    struct syscall_step *step = add_stack_step(tracer, STEP_RETURN, thread, record);
    name_call(tracer, step, record, call.number, call.has_arguments ? call.arguments : NULL);
    step->result = call.result;
}

void syscall_tracer_take(struct syscall_tracer *tracer, const struct event_set *set,
                         struct thread *thread, const struct kernel_record *record)
{
    const struct kernel_sample *sample = &record->sample;
    struct raw_call raw = {0};
    if (sample->raw)
        memcpy(&raw, sample->raw, sample->raw_size < sizeof(raw) ? sample->raw_size : sizeof(raw));
    if (queue_pressure(tracer->target->queue) >= QUEUE_SHED)
        syscall_tracer_lose(tracer);
    else if (set->config.group.id == SYSCALL_SET_ENTRIES)
        take_entry(tracer, thread, record, &raw);
    else if (set->config.group.id == SYSCALL_SET_EXITS)
        take_exit(tracer, thread, record, &raw);
    else if (set->config.group.id == SYSCALL_SET_TOTAL)
        add_stack_step(tracer, STEP_WHOLE_STACK, thread, record);
    else
        take_return(tracer, thread, record);
}

/* After calls went unseen, an exit may not be that of the last entry. */
static void forget_calls(struct syscall_tracer *tracer)
{
    map_each (call, &tracer->open_calls)
        free(call->pointer);
    map_free(&tracer->open_calls);
    syscall_objects_age(&tracer->objects, true);
}

void syscall_tracer_lose(struct syscall_tracer *tracer)
{
    tracer->lost = true;
    forget_calls(tracer);
}

static void settle_counted(struct syscall_tracer *tracer, uint64_t now)
{
    const struct event_sets *sets = &tracer->target->sets;
    const uint64_t counted = syscall_set_count(sets, SYSCALL_SET_TOTAL);
    const double cpu_ns = (double)syscall_set_count(sets, SYSCALL_SET_CLOCK);
    const bool rests = tracer->phase == PHASE_RESTING;
    const double cost_ns = tracer->open_cost_ns * (rests ? 1 : 1 + COUNT_COST);
    const double calls = rests ? cpu_ns / tracer->cpu_ns_per_call : (double)counted;
    const bool all_traced = tracer->phase == PHASE_TRACING && !tracer->lost;
    const double untraced = all_traced ? 0 : fmax(calls - (double)tracer->traced, 0);
    /* The last calls of a burst fall into the next phase. Being slow, they would skew its rate. */
    if (!tracer->traced && !tracer->lost) {
        tracer->phase_calls += untraced;
        tracer->phase_cpu_ns += cpu_ns;
    }
    if (untraced > 0) {
        struct syscall_step *step = add_step(tracer, STEP_UNTRACED, NULL, now);
        step->calls = untraced;
        step->ns = now - tracer->settled_ns;
        step->cost_ns = cost_ns;
    }

    /* The overhead estimate counts records, so the cost of untraced calls is added as the number of
     * records that would cost as much. */
    struct event_set *exits = syscall_set_find(sets, SYSCALL_SET_EXITS);
    if (exits)
        exits->records += (uint64_t)(untraced * cost_ns / SYSCALL_RECORD_NS);
    /* The budget is a share of the CPU time. A target that mostly waits counts as using LEAST_CPUS,
     * or it would have no budget at all. */
    const double cpus = fmax(cpu_ns / (double)(now - tracer->settled_ns), LEAST_CPUS);
    const double spent_ns = (untraced * cost_ns + (double)tracer->traced * TRACE_COST_NS) / cpus;
    if (tracer->budget > 0)
        tracer->paid_ns = MAX(tracer->paid_ns, tracer->settled_ns) +
                          (uint64_t)(spent_ns / (PAYING_SHARE * tracer->budget));
}

void syscall_tracer_settle(struct syscall_tracer *tracer)
{
    const uint64_t now = clock_now();
    if (tracer->phase == PHASE_SAMPLING) {
        const struct io_counts io = syscall_io_read(&tracer->io, &tracer->target->tasks);
        add_step(tracer, STEP_IO, NULL, now)->io = io;
    } else if (tracer->phase != PHASE_OFF) {
        settle_counted(tracer, now);
    }
    tracer->settled_ns = now;
    tracer->traced = 0;
    tracer->lost = false;
}

/* A set that is opened again starts enabled, so this follows every look, not just a new phase. */
static void switch_sets(const struct syscall_tracer *tracer)
{
    struct event_sets *sets = &tracer->target->sets;
    const bool traces = tracer->phase == PHASE_TRACING;
    syscall_set_switch(sets, SYSCALL_SET_TOTAL, tracer->phase != PHASE_RESTING);
    /* Exits are on for longer, so that no entry lacks one. */
    syscall_set_switch(sets, traces ? SYSCALL_SET_EXITS : SYSCALL_SET_ENTRIES, traces);
    syscall_set_switch(sets, traces ? SYSCALL_SET_ENTRIES : SYSCALL_SET_EXITS, traces);
}

static void enter_phase(struct syscall_tracer *tracer, enum syscall_phase phase)
{
    syscall_tracer_settle(tracer);
    if (phase == PHASE_RESTING) {
        const double counted_ns = tracer->phase_cpu_ns / tracer->phase_calls;
        tracer->cpu_ns_per_call =
            counted_ns - fmin(COUNT_COST * tracer->open_cost_ns, MOST_COUNT_SHARE * counted_ns);
    }
    if (phase == PHASE_TRACING)
        forget_calls(tracer);
    tracer->phase = phase;
    tracer->phase_ns = tracer->settled_ns;
    tracer->phase_calls = tracer->phase_cpu_ns = 0;
}

/* Follows the opening and closing of the sets, and pauses. */
static void follow_sets(struct syscall_tracer *tracer, uint64_t now)
{
    struct target_state *target = tracer->target;
    const bool traces = syscall_set_find(&target->sets, SYSCALL_SET_TOTAL);
    const bool samples = syscall_set_find(&target->sets, SYSCALL_SET_RETURNS);
    if (target->sets.paused || (!traces && !samples)) {
        if (tracer->phase != PHASE_OFF)
            enter_phase(tracer, PHASE_OFF);
    } else if (tracer->phase == PHASE_OFF) {
        syscall_io_forget(&tracer->io);
        tracer->phase = traces ? PHASE_TRACING : PHASE_SAMPLING;
        tracer->opened_ns = tracer->phase_ns = tracer->settled_ns = tracer->credited_ns = now;
        tracer->open_cost_ns =
            fmax(syscall_measure_ns() - tracer->bare_call_ns, LEAST_OPEN_COST_NS);
        tracer->credit_ns = tracer->trace_share * MOST_CREDIT_MS * NS_PER_MS;
        if (samples)
            syscall_tracer_settle(tracer);
    }
}

/* Returns how many milliseconds may pass before the next look. */
static uint64_t keep_to_budget(struct syscall_tracer *tracer, uint64_t now)
{
    const double share = tracer->trace_share;
    const double gap_ns = GAP_MS * NS_PER_MS;
    const double in_phase = (double)saturating_sub(now, tracer->phase_ns);
    tracer->credit_ns = fmin(tracer->credit_ns + share * (double)(now - tracer->credited_ns),
                             share * MOST_CREDIT_MS * NS_PER_MS);
    tracer->credited_ns = now;
    if (tracer->phase == PHASE_TRACING && tracer->credit_ns >= 0)
        return tracer->credit_ns < share * gap_ns ? BURST_LOOK_MS : LOOK_MS;
    if (tracer->phase == PHASE_TRACING) {
        /* A burst that perftop was late to end must not put the next one off for long. */
        tracer->credit_ns = fmax(tracer->credit_ns, -share * MOST_CREDIT_MS * NS_PER_MS);
        enter_phase(tracer, PHASE_COUNTING);
    } else if (tracer->credit_ns >= fmin(BURST_CALLS * TRACE_COST_NS, share * gap_ns) &&
               in_phase >= gap_ns) {
        tracer->credit_ns = fmin(tracer->credit_ns, BURST_CALLS * TRACE_COST_NS);
        enter_phase(tracer, PHASE_TRACING);
        return BURST_LOOK_MS;
    } else if (tracer->phase == PHASE_COUNTING && in_phase >= COUNT_LOOK_MS * NS_PER_MS) {
        syscall_tracer_settle(tracer);
        const double cost_ns = tracer->phase_calls * COUNT_COST * tracer->open_cost_ns;
        if (tracer->phase_calls >= CALLS_FOR_A_RATE &&
            cost_ns > tracer->budget / 2 * tracer->phase_cpu_ns)
            enter_phase(tracer, PHASE_RESTING);
    }
    return tracer->phase == PHASE_COUNTING ? COUNT_LOOK_MS : LOOK_MS;
}

uint64_t syscall_tracer_work(struct syscall_tracer *tracer, uint32_t asked_evidence)
{
    const bool asked = evidence_in(asked_evidence, EVIDENCE_SYSCALLS);
    tracer->trace_share = tracer->budget / (asked ? 2 : UNASKED_PARTS);
    const uint64_t now = clock_now();
    follow_sets(tracer, now);
    if (tracer->phase == PHASE_OFF)
        return 0;
    syscall_objects_age(&tracer->objects, tracer->phase == PHASE_SAMPLING);
    if (tracer->phase == PHASE_SAMPLING && now >= tracer->settled_ns + IO_LOOK_MS * NS_PER_MS)
        syscall_tracer_settle(tracer);
    const bool limited = tracer->phase != PHASE_SAMPLING && tracer->budget > 0;
    const uint64_t wait_ms = limited ? keep_to_budget(tracer, now) : LOOK_MS;
    switch_sets(tracer);
    return now + wait_ms * NS_PER_MS;
}

struct syscall_tracepoints syscall_tracer_prepare(struct syscall_tracer *tracer)
{
    tracer->bare_call_ns = syscall_measure_ns();
    return syscall_tracepoints_find(tracer->target->machine, &tracer->target->sets.descriptors);
}

/* Closing takes a grace period of the kernel's, so it must be worth a second or more. */
bool syscall_tracer_must_close(const struct syscall_tracer *tracer)
{
    const uint64_t now = clock_now();
    if (tracer->phase == PHASE_OFF)
        return now < tracer->paid_ns;
    return now > tracer->opened_ns + LEAST_OPEN_MS * NS_PER_MS && tracer->paid_ns > now + NS_PER_S;
}

void syscall_tracer_free(struct syscall_tracer *tracer)
{
    forget_calls(tracer);
    syscall_io_forget(&tracer->io);
    syscall_objects_free(&tracer->objects);
}
