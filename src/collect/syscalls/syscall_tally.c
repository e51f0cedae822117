#include "collect/syscalls/syscall_tally.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/vec.h"
#include "collect/descriptors/registers.h"

enum {
    TEXTS_MOST = 4096, /* later objects go unnamed */
    SITES_MOST = 1 << 16,
    RECENT_CALLS = 480, /* a multiple of the usual lengths of a loop */
    LEAST_FOR_SCALE = 10,
    LONGEST_GAP_NS = 20000,
};

struct seen_call {
    uint32_t thread;
    uint32_t stack;
    uint64_t site; /* the top of its stack, and where that is; 0 if `stack` is whole */
    const char *name;
    const char *object;
    enum syscall_kind kind;
    uint64_t time;
    double ns;
    int64_t result;
};

struct call_sum {
    struct syscall_record record;
    uint64_t site;
};

struct syscall_tally {
    struct emitted_symbols *emitted;
    struct map texts;
    struct map whole_stacks; /* by site */
    struct map entered;      /* thread → its struct seen_call */
    struct seen_call recent[RECENT_CALLS];
    size_t recent_count; /* ever, so the oldest are overwritten */
    size_t scaled_count; /* how many of those STEP_IO has dealt with */
    VEC(struct call_sum) sums;
    struct map index; /* to a sum's position plus one */
};

struct syscall_tally *syscall_tally_create(struct emitted_symbols *emitted)
{
    struct syscall_tally *tally = xcalloc(1, sizeof(*tally));
    tally->emitted = emitted;
    return tally;
}

void syscall_tally_destroy(struct syscall_tally *tally)
{
    map_each (text, &tally->texts)
        free(text->pointer);
    map_each (call, &tally->entered)
        free(call->pointer);
    map_free(&tally->texts);
    map_free(&tally->entered);
    map_free(&tally->whole_stacks);
    map_free(&tally->index);
    vec_free(&tally->sums);
    free(tally);
}

/* One copy of each text, so that its address can stand for it. */
static const char *keep_text(struct syscall_tally *tally, const char *text, size_t most)
{
    const uint64_t key = hash_bytes(text, strlen(text));
    char *kept = map_get_pointer(&tally->texts, key);
    if (!kept && tally->texts.count < most)
        map_put_pointer(&tally->texts, key, kept = xstrdup(text));
    return kept ? kept : "";
}

static uint32_t stack_of(struct syscall_tally *tally, struct stack_capture capture, size_t most)
{
    const struct code_function *frames[STACK_MAX_FRAMES];
    capture.memory_size = MIN(capture.memory_size, most);
    const size_t count = symbolizer_unwind(tally->emitted->symbolizer, &capture, frames);
    size_t first = 0;
    while (first + 1 < count && frames[first]->module->kernel)
        first++;
    return emit_stack(tally->emitted, frames + first, count - first);
}

static uint64_t site_of(const struct stack_capture *capture, uint32_t top)
{
    const uint64_t lower = capture->register_mask & (REGISTER_MASK_STACK_POINTER - 1);
    const bool known = capture->register_mask & REGISTER_MASK_STACK_POINTER;
    return known ? hash_number(capture->registers[__builtin_popcountll(lower)]) ^ top : 0;
}

static struct seen_call call_of(struct syscall_tally *tally, const struct syscall_step *step)
{
    const bool whole = step->kind == STEP_RETURN;
    const uint32_t stack = stack_of(tally, step->capture, whole ? SIZE_MAX : SYSCALL_STACK_TOP);
    return (struct seen_call){.thread = step->thread,
                              .stack = stack,
                              .site = whole ? 0 : site_of(&step->capture, stack),
                              .name = keep_text(tally, step->name, 2 * (size_t)TEXTS_MOST),
                              .object = keep_text(tally, step->object, TEXTS_MOST),
                              .kind = step->call_kind,
                              .time = step->time,
                              .ns = NAN,
                              .result = step->result};
}

static struct syscall_record *sum_of(struct syscall_tally *tally, const struct seen_call *call)
{
    uint64_t key = hash_number(map_pair(call->thread, call->stack)) ^ call->site;
    key = hash_number(hash_number(key) ^ (uintptr_t)call->name) ^ (uintptr_t)call->object;
    if (!map_get(&tally->index, key)) {
        const struct syscall_record record = {call->thread, call->stack, call->name, call->object,
                                              .count = NAN, NAN,         NAN,        NAN};
        vec_push(&tally->sums, (struct call_sum){record, call->site});
        map_put(&tally->index, key, tally->sums.count);
    }
    return &tally->sums.items[map_get(&tally->index, key) - 1].record;
}

static void add_figure(double *sum, double value)
{
    *sum = isnan(*sum) ? value : isnan(value) ? *sum : *sum + value;
}

static void add_outcome(struct syscall_record *sum, const struct seen_call *call, double weight,
                        double time_weight)
{
    const bool failed = syscall_failed(call->result);
    add_figure(&sum->ns, call->ns * time_weight);
    add_figure(&sum->errors, failed * weight);
    if (syscall_moves_bytes(call->kind))
        add_figure(&sum->bytes, failed ? 0 : (double)call->result * weight);
}

static void take_entry(struct syscall_tally *tally, const struct syscall_step *step)
{
    struct seen_call *call = map_get_pointer(&tally->entered, step->thread);
    if (!call)
        map_put_pointer(&tally->entered, step->thread, call = xcalloc(1, sizeof(*call)));
    *call = call_of(tally, step);
    struct syscall_record *sum = sum_of(tally, call);
    add_figure(&sum->count, 1);
    sum->seen++;
    sum->cost_ns += 2 * SYSCALL_RECORD_NS;
}

static void take_exit(struct syscall_tally *tally, const struct syscall_step *step)
{
    struct seen_call *call = map_get_pointer(&tally->entered, step->thread);
    if (!call)
        return;
    call->ns = (double)saturating_sub(step->time, call->time);
    call->result = step->result;
    struct syscall_record *sum = sum_of(tally, call);
    add_figure(&sum->count, 0);
    add_outcome(sum, call, 1, 1);
    tally->recent[tally->recent_count++ % RECENT_CALLS] = *call;
}

static void take_whole_stack(struct syscall_tally *tally, const struct syscall_step *step)
{
    const uint32_t top = stack_of(tally, step->capture, SYSCALL_STACK_TOP);
    const uint64_t site = site_of(&step->capture, top);
    if (tally->whole_stacks.count >= SITES_MOST)
        map_free(&tally->whole_stacks);
    if (site)
        map_put(&tally->whole_stacks, site, stack_of(tally, step->capture, SIZE_MAX));
}

static void add_estimate(struct syscall_tally *tally, const struct seen_call *call, double weight,
                         double time_weight)
{
    struct syscall_record *sum = sum_of(tally, call);
    add_figure(&sum->count, weight);
    add_outcome(sum, call, weight, time_weight);
    sum->estimated = true;
}

/* The time that the recent calls span. A long gap is cut short, since it may lie between two
 * bursts, or be time off the CPU, and would make the calls seem to take next to nothing. */
static double recent_span_ns(const struct syscall_tally *tally, size_t count)
{
    double span = 1;
    double last = 0;
    for (size_t i = tally->recent_count - count; i < tally->recent_count; i++) {
        const struct seen_call *call = &tally->recent[i % RECENT_CALLS];
        const double end = (double)call->time + call->ns;
        span = fmax(span + fmin(fmax(end - last, 0), call->ns + LONGEST_GAP_NS), call->ns);
        last = fmax(last, end);
    }
    return span;
}

/* Traced calls are slower, so their time is scaled to no more than the share that it had. */
static void take_untraced(struct syscall_tally *tally, const struct syscall_step *step)
{
    const size_t count = MIN(tally->recent_count, RECENT_CALLS);
    const double span_ns = recent_span_ns(tally, count);
    for (size_t i = 0; i < count; i++) {
        const double weight = step->calls / (double)count;
        add_estimate(tally, &tally->recent[i], weight, fmin(weight, (double)step->ns / span_ns));
        sum_of(tally, &tally->recent[i])->cost_ns += weight * step->cost_ns;
    }
}

static void take_return(struct syscall_tally *tally, const struct syscall_step *step)
{
    struct seen_call *call = &tally->recent[tally->recent_count++ % RECENT_CALLS];
    *call = call_of(tally, step);
    struct syscall_record *sum = sum_of(tally, call);
    sum->seen++;
    sum->estimated = true;
}

/* Reads and writes share out what /proc counted of them. Other calls are scaled as those are. */
static void take_io(struct syscall_tally *tally, const struct io_counts *io)
{
    const size_t fresh = tally->recent_count - tally->scaled_count;
    const size_t count =
        fresh ? MIN(tally->recent_count, MIN(MAX(fresh, RECENT_CALLS / 4), RECENT_CALLS)) : 0;
    const size_t first = tally->recent_count - count;
    double sampled[2] = {0};
    tally->scaled_count = tally->recent_count;
    for (size_t i = first; i < tally->recent_count; i++) {
        sampled[0] += tally->recent[i % RECENT_CALLS].kind == SYSCALL_READ;
        sampled[1] += tally->recent[i % RECENT_CALLS].kind == SYSCALL_WRITE;
    }
    const double both = sampled[0] + sampled[1];
    for (size_t i = first; i < tally->recent_count; i++) {
        const struct seen_call *call = &tally->recent[i % RECENT_CALLS];
        const bool writes = call->kind == SYSCALL_WRITE;
        if (writes || call->kind == SYSCALL_READ)
            add_estimate(tally, call, (double)io->calls[writes] / sampled[writes], NAN);
        else if (both * LEAST_FOR_SCALE >= (double)count)
            add_estimate(tally, call, (double)(io->calls[0] + io->calls[1]) / both, NAN);
    }
    for (size_t i = 0; i < COUNT_OF(sampled); i++) {
        if (sampled[i] > 0 || !io->calls[i])
            continue;
        struct syscall_record *sum =
            sum_of(tally, &(struct seen_call){.name = i ? "write" : "read", .object = ""});
        add_figure(&sum->count, (double)io->calls[i]);
        add_figure(&sum->bytes, (double)io->bytes[i]);
        sum->estimated = true;
    }
}

void syscall_tally_take(struct syscall_tally *tally, const struct syscall_step *step)
{
    switch (step->kind) {
    case STEP_ENTRY:
        take_entry(tally, step);
        break;
    case STEP_EXIT:
        take_exit(tally, step);
        break;
    case STEP_WHOLE_STACK:
        take_whole_stack(tally, step);
        break;
    case STEP_UNTRACED:
        take_untraced(tally, step);
        break;
    case STEP_RETURN:
        take_return(tally, step);
        break;
    case STEP_IO:
        take_io(tally, &step->io);
        break;
    }
}

void syscall_tally_flush(struct syscall_tally *tally)
{
    const struct record_sink sink = tally->emitted->sink;
    vec_each (sum, &tally->sums) {
        const uint32_t whole = (uint32_t)map_get(&tally->whole_stacks, sum->site);
        struct record record = {.type = RECORD_SYSCALLS, .syscalls = sum->record};
        record.syscalls.stack = whole ? whole : sum->record.stack;
        sink.take(sink.context, &record);
    }
    tally->sums.count = 0;
    map_free(&tally->index);
}

void syscall_tally_end_thread(struct syscall_tally *tally, uint32_t thread)
{
    struct seen_call *call = map_get_pointer(&tally->entered, thread);
    if (!call && !tally->scaled_count)
        return;
    free(call);
    map_remove(&tally->entered, thread);
    for (size_t i = 0; i < RECENT_CALLS; i++)
        if (tally->recent[i].thread == thread)
            tally->recent[i].thread = 0;
}
