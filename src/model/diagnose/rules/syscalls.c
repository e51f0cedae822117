/* System calls that limit the target: many small ones, memory that is mapped and given back again
 * and again, and a flush for every record. Calls that each move much data are never blamed. */
#include "model/syscalls/syscalls.h"

#include <math.h>

#include "base/measure/syscall_kind.h"
#include "base/os/clock.h"
#include "base/text/fd_kind.h"
#include "base/text/text.h"
#include "model/diagnose/phrases/quantities.h"
#include "model/diagnose/rules/rules.h"
#include "model/query/function_names.h"

#define LEAST_SEEN 10
#define LEAST_CPU 10     /* percent of the time, on a CPU or queued for one */
#define LEAST_KERNEL 20  /* percent of the CPU time */
#define BULK_BYTES 2048  /* a call */
#define MANY_CALLS 30e3  /* for each second on a CPU */
#define MANY_UNMAPS 500  /* the same */
#define MANY_FAULTS 20e3 /* a second */
#define MANY_SYNCS 10    /* a second */
#define MOST_COST_SHARE 0.5
#define LEAST_TIME_SHARE 0.15 /* of the time on a CPU, that the small calls must take */

static const struct {
    double blame; /* how likely it is to be the point of a loop that also makes other calls */
    const char *next;
} by_kind[SYSCALL_KIND_COUNT] = {
    [SYSCALL_OTHER] = {1, "make the call less often, or keep its result"},
    [SYSCALL_READ] = {1.5, "read into a larger buffer"},
    [SYSCALL_WRITE] = {1.6, "buffer the output, and write more at once"},
    [SYSCALL_RECEIVE] = {1.5, "receive into a larger buffer"},
    [SYSCALL_SEND] = {1.6, "gather the messages, and send more at once"},
    [SYSCALL_COPY] = {1.5, "move more at once"},
    [SYSCALL_OPEN] = {5, "open it once, or keep what was read"},
    [SYSCALL_CLOSE] = {0.2, "keep it open"},
    [SYSCALL_LOOKUP] = {1.2, "keep the answer, or watch for changes with inotify"},
    [SYSCALL_SYNC] = {5, "flush once for a batch of records"},
    [SYSCALL_POLL] = {1, "block until there is work, instead of polling"},
    [SYSCALL_YIELD] = {1.2, "wait on a condition variable, instead of spinning"},
    [SYSCALL_SLEEP] = {0, ""}, /* the rules about waits know more */
    [SYSCALL_MAP] = {1.6, "keep the memory, and use it again"},
    [SYSCALL_UNMAP] = {1, "keep the memory, and use it again"},
};

static enum syscall_kind kind_of(const struct syscall_row *row)
{
    return syscall_traits_of(row->name).kind;
}

static double per_call(const struct syscall_row *row, enum syscall_figure figure)
{
    return row->figures[figure] / row->figures[SYSCALL_COUNT];
}

static bool is_bulk(const struct syscall_row *row)
{
    return per_call(row, SYSCALL_BYTES) >= BULK_BYTES;
}

static bool mostly_fails(const struct syscall_row *row)
{
    return per_call(row, SYSCALL_ERRORS) > 0.5;
}

/* Without a count, its samples still rank it among its like. */
static double amount_of(const struct syscall_row *row)
{
    return fmax(row->figures[SYSCALL_COUNT], row->figures[SYSCALL_SEEN]);
}

static struct syscall_table table_of(const struct inquiry *inquiry, enum syscall_grouping grouping)
{
    return syscalls_of(inquiry->snapshot, &(struct query){.window = inquiry->window}, grouping);
}

/* The row of the same call and function that has at least half of them, with its object. */
static struct syscall_row with_object(const struct inquiry *inquiry, struct syscall_row calls)
{
    struct syscall_table table = table_of(inquiry, SYSCALLS_BY_ALL);
    vec_each (row, &table.rows)
        if (row->name == calls.name && row->function == calls.function && *row->object &&
            2 * amount_of(row) > amount_of(&calls)) {
            calls = *row;
            break;
        }
    syscall_table_free(&table);
    return calls;
}

static void phrase_call_object(struct buffer *out, const char *lead, const char *object)
{
    const bool whole = text_starts_with(object, "/dev/") || text_starts_with(object, "/proc/") ||
                       text_ends_with(object, "*") || !*text_base_name(object);
    const bool nameless = fd_kind_of(object) != FD_OTHER;
    buffer_printf(out, "%s%s", *object ? lead : "", nameless ? "a " : "");
    text_add_printable(out, whole ? object : text_base_name(object));
}

/* "makes 900,000 one-byte writes a second to tiny.log" */
static void phrase_transfers(struct buffer *out, const struct syscall_row *row, double rate)
{
    const double bytes = per_call(row, SYSCALL_BYTES);
    const enum syscall_kind kind = kind_of(row);
    buffer_printf(out, " makes %s", row->estimated ? "about " : "");
    phrase_rate(out, rate);
    if (rint(bytes) == 1)
        buffer_add_text(out, " one-byte ");
    else
        buffer_printf(out, " %.0f-byte ", bytes);
    text_add_printable(out, row->name);
    const bool is_word = strcmp(row->name, "read") == 0 || strcmp(row->name, "write") == 0;
    buffer_add_text(out, is_word ? "s" : " calls");
    buffer_add_text(out, " a second");
    phrase_call_object(out, kind == SYSCALL_WRITE || kind == SYSCALL_SEND ? " to " : " from ",
                       row->object);
}

/* "opens settings.conf 300,000 times a second" */
static void phrase_calls(struct buffer *out, const struct syscall_row *row, double rate)
{
    if (kind_of(row) == SYSCALL_OPEN) {
        buffer_add_text(out, mostly_fails(row) ? " fails to open" : " opens");
        phrase_call_object(out, " ", *row->object ? row->object : "files");
    } else {
        buffer_add_text(out, " calls ");
        text_add_printable(out, row->name);
        phrase_call_object(out, " on ", row->object);
    }
    if (isnan(rate)) {
        buffer_add_text(out, " over and over");
        return;
    }
    buffer_add_text(out, row->estimated ? " about " : " ");
    phrase_rate(out, rate);
    buffer_add_text(out, " times a second");
    if (mostly_fails(row) && kind_of(row) != SYSCALL_OPEN)
        buffer_printf(out, ", and %.0f%% fail", 100 * per_call(row, SYSCALL_ERRORS));
}

static struct finding *add_finding(const struct inquiry *inquiry, struct findings *findings,
                                   const struct syscall_row *calls, double seconds, double weight)
{
    const struct syscall_row row = with_object(inquiry, *calls);
    const ptrdiff_t index = snapshot_find_thread(inquiry->snapshot, row.thread);
    struct finding *finding =
        findings_add(findings, index < 0 ? NULL : &inquiry->snapshot->threads[index], weight);
    const enum syscall_kind kind = kind_of(&row);
    const double rate = row.figures[SYSCALL_COUNT] / seconds;
    const bool moves = per_call(&row, SYSCALL_BYTES) >= 0.5 && !mostly_fails(&row);
    finding->function = row.function;
    if (row.function && !row.function->nameless && row.function->origin == ORIGIN_PROGRAM)
        name_add_plain(&finding->text, row.function->name);
    else
        phrase_subject(&finding->text, inquiry->snapshot, finding->thread);
    (moves && kind != SYSCALL_COPY ? phrase_transfers : phrase_calls)(&finding->text, &row, rate);
    const bool in_vain = syscall_moves_bytes(kind) && !moves && !isnan(rate);
    const bool missing = kind == SYSCALL_OPEN && mostly_fails(&row);
    buffer_add_text(&finding->next, by_kind[in_vain   ? SYSCALL_POLL
                                            : missing ? SYSCALL_LOOKUP
                                                      : kind]
                                        .next);
    if (isnan(rate))
        buffer_add_text(&finding->unseen, "the calls could not be counted; run as root");
    else if (row.figures[SYSCALL_SEEN] == 0)
        buffer_add_text(&finding->unseen, "the file and the caller are hidden; run as root");
    return finding;
}

static bool works_in_kernel(const struct subject_figures *whole)
{
    return whole->kernel >= LEAST_KERNEL && whole->cpu > 0 &&
           whole->cpu + fmax(whole->runqueue, 0) >= LEAST_CPU && !whole->cpu_to_spare;
}

static void add_kernel_finding(const struct inquiry *inquiry, struct findings *findings,
                               const struct syscall_row *row, const struct syscall_table *table)
{
    const struct subject_figures *whole = inquiry->whole;
    /* The rate is the program's own: the time that measuring took is left out. */
    const double taken_s = table->cost_ns / NS_PER_S / (whole->cpu / 100);
    const double seconds = table->seconds - fmin(taken_s, MOST_COST_SHARE * table->seconds);
    struct finding *finding =
        add_finding(inquiry, findings, row, seconds, whole->cpu * whole->kernel / 100);
    buffer_printf(&finding->text, "; %.0f%% of the CPU time is in the kernel", whole->kernel);
}

void find_small_syscalls(const struct inquiry *inquiry, struct findings *findings)
{
    if (!works_in_kernel(inquiry->whole))
        return;
    struct syscall_table table = table_of(inquiry, SYSCALLS_BY_CALL | SYSCALLS_BY_FUNCTION);
    const double cpu_s = table.seconds * inquiry->whole->cpu / 100;
    const struct syscall_row *lead = NULL;
    double small = 0;
    double small_ns = 0;
    double others = 0;
    vec_each (row, &table.rows) {
        const double blame = by_kind[kind_of(row)].blame;
        if (is_bulk(row) || blame == 0) {
            others += amount_of(row);
            continue;
        }
        small += amount_of(row);
        small_ns += row->figures[SYSCALL_NS] > 0 ? row->figures[SYSCALL_NS] : 0;
        if (!lead || blame * amount_of(row) > by_kind[kind_of(lead)].blame * amount_of(lead))
            lead = row;
    }
    /* Only very many calls put a sample on as many returns as this. */
    const bool many = lead && (isnan(lead->figures[SYSCALL_COUNT])
                                   ? lead->figures[SYSCALL_SEEN] >= LEAST_SEEN * fmax(cpu_s, 1)
                                   : small >= MANY_CALLS * cpu_s);
    if (many && small > 2 * others && amount_of(lead) >= fmax(small / 10, LEAST_SEEN) &&
        (small_ns == 0 || small_ns >= LEAST_TIME_SHARE * cpu_s * NS_PER_S))
        add_kernel_finding(inquiry, findings, lead, &table);
    syscall_table_free(&table);
}

/* The calls may be few. The cost is in the faults that bring the pages back. */
void find_remapping(const struct inquiry *inquiry, struct findings *findings)
{
    if (!works_in_kernel(inquiry->whole) || !(inquiry->whole->faults_per_s >= MANY_FAULTS))
        return;
    struct syscall_table table = table_of(inquiry, SYSCALLS_BY_CALL | SYSCALLS_BY_FUNCTION);
    const double cpu_s = table.seconds * inquiry->whole->cpu / 100;
    vec_each (row, &table.rows) {
        /* The heap also grows by brk, and a new process unmaps a little as it starts. */
        if (kind_of(row) != SYSCALL_UNMAP || strcmp(row->name, "brk") == 0 || !row->thread ||
            !(row->figures[SYSCALL_COUNT] >= fmax(MANY_UNMAPS * cpu_s, LEAST_SEEN)))
            continue;
        add_kernel_finding(inquiry, findings, row, &table);
        break;
    }
    syscall_table_free(&table);
}

void find_frequent_syncs(const struct inquiry *inquiry, struct findings *findings)
{
    struct syscall_table table = table_of(inquiry, SYSCALLS_BY_CALL | SYSCALLS_BY_FUNCTION);
    vec_each (row, &table.rows) {
        const double percent = 100 * row->figures[SYSCALL_NS] / NS_PER_S / table.seconds;
        if (kind_of(row) != SYSCALL_SYNC || !row->thread || !(percent >= LEAST_WAITING) ||
            !(row->figures[SYSCALL_COUNT] >= fmax(MANY_SYNCS * table.seconds, LEAST_SEEN)))
            continue;
        struct finding *finding = add_finding(inquiry, findings, row, table.seconds, percent);
        buffer_printf(&finding->text, ", which takes %.0f%% of the time", fmin(percent, 100));
        break;
    }
    syscall_table_free(&table);
}
