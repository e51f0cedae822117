#include "collect/memory/retention.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "collect/memory/stack_tally.h"

enum {
    PROCESSES_MOST = 1024,
    REPORTED_MOST = 32,
    SAMPLES_MOST = 32768,
    REST_PER_CHECK = 50, /* times as long as the check took */
};

/* The first third of a stretch of growth may hold the end of start-up. */
#define GAIN_STRETCH (2.0 / 3)
#define UNSEEN_MEAN_S 2.0

struct retaining_process {
    struct growth_record growth; /* owns its name, which is NULL until its size is known */
    struct touched_pages pages;
    struct stack_tallies tallies;
    uint64_t faults;      /* by /proc at the last look, if they were sampled then; else 0 */
    double unseen_bytes;  /* a fading sum of the pages that faults brought in unsampled */
    double sampled_bytes; /* since the last look, in pages of the usual size */
    uint64_t looked_ns;
    uint64_t checked_ns;
    bool replaced; /* the last check made no tally */
    bool ended;
};

static void destroy_process(struct retention *retention, struct retaining_process *process)
{
    retention->samples -= process->pages.all.count;
    map_remove(&retention->processes, (uint32_t)process->growth.pid);
    touched_pages_free(&process->pages);
    stack_tallies_free(&process->tallies);
    free((char *)process->growth.name);
    free(process);
}

static struct retaining_process *live_process(struct retention *retention, pid_t pid)
{
    struct retaining_process *process = map_get_pointer(&retention->processes, (uint32_t)pid);
    if (process && !process->ended)
        return process;
    if (process)
        destroy_process(retention, process);
    if (retention->processes.count >= PROCESSES_MOST)
        return NULL;
    process = xcalloc(1, sizeof(*process));
    process->growth.pid = pid;
    map_put_pointer(&retention->processes, (uint32_t)pid, process);
    return process;
}

static void thin_largest(struct retention *retention, struct touched_pages *largest)
{
    map_each (entry, &retention->processes) {
        struct retaining_process *process = entry->pointer;
        largest = process->pages.all.count > largest->all.count ? &process->pages : largest;
    }
    retention->samples -= largest->all.count;
    touched_pages_thin(largest);
    retention->samples += largest->all.count;
}

void retention_take_fault(struct retention *retention, const struct queue_sample *sample,
                          uint32_t stack)
{
    struct retaining_process *process = live_process(retention, sample->capture.pid);
    if (!process)
        return;
    const uint64_t base_size = (uint64_t)getpagesize();
    const uint64_t size = MAX(sample->page_size, base_size);
    touched_pages_add(&process->pages,
                      (struct touched_page){.page = sample->data_address / size * size / base_size,
                                            .ns = sample->ns,
                                            .bytes = (double)(sample->period * size),
                                            .stack = stack});
    process->sampled_bytes += (double)(sample->period * base_size);
    if (++retention->samples > SAMPLES_MOST)
        thin_largest(retention, &process->pages);
}

static bool read_block(void *fd, uint64_t block, enum page_state states[static PAGEMAP_BLOCK])
{
    return pagemap_read(*(int *)fd, block, states);
}

static void check_pages(struct retention *retention, struct retaining_process *process, pid_t tid)
{
    const uint64_t now = clock_now();
    struct proc_memory memory;
    /* If it has shrunk since its trend was taken, it may be about to exit. */
    if (now < process->checked_ns + STAYING_MS * NS_PER_MS ||
        !proc_memory(process->growth.pid, tid, &memory) ||
        memory.anonymous_bytes < process->growth.anonymous_bytes * 3 / 4)
        return;
    int fd = pagemap_open(process->growth.pid, tid);
    process->growth.pages_denied = fd < 0 && (errno == EACCES || errno == EPERM);
    if (fd < 0)
        return;
    const uint64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    retention->samples -= process->pages.all.count;
    const enum page_check result =
        touched_pages_check(&process->pages, (struct page_reader){read_block, &fd},
                            (double)memory.anonymous_bytes, now);
    retention->samples += process->pages.all.count;
    file_close(&fd);
    process->replaced = result == PAGES_REPLACED && !process->replaced;
    if (result != PAGES_UNREADABLE && !process->replaced)
        stack_tallies_add(&process->tallies, &process->pages, now);
    const uint64_t rest_ns = (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_PER_CHECK;
    retention->rest_until_ns = MAX(retention->rest_until_ns, now) + rest_ns;
    process->checked_ns = MAX(now, retention->rest_until_ns - STAYING_MS * NS_PER_MS);
}

/* /proc also counts the faults that no sample can show: those that the kernel takes on a process's
 * behalf, and without privileges those in system calls. */
static void weigh_unseen(struct retaining_process *process, const struct queue_size *size)
{
    const double faults = (double)saturating_sub(size->faults, process->faults);
    const double seconds = (double)(size->ns - process->looked_ns) / NS_PER_S;
    if (process->faults && size->sampled)
        process->unseen_bytes = process->unseen_bytes * exp(-seconds / UNSEEN_MEAN_S) +
                                faults * getpagesize() - process->sampled_bytes;
    process->faults = size->sampled ? size->faults : 0;
    process->looked_ns = size->ns;
    process->sampled_bytes = 0;
    process->growth.faults_unseen = process->pages.faults_unseen =
        process->unseen_bytes > fabs(size->growth.bytes_per_s) * UNSEEN_MEAN_S / 4;
}

void retention_take_size(struct retention *retention, const struct queue_size *size)
{
    struct retaining_process *process = live_process(retention, size->growth.pid);
    if (!process)
        return;
    const bool denied = process->growth.pages_denied;
    free((char *)process->growth.name);
    process->growth = size->growth;
    process->growth.name = xstrdup(size->growth.name);
    process->growth.pages_denied = denied;
    weigh_unseen(process, size);
    if (size->sampled && (process->pages.all.count || process->tallies.count))
        check_pages(retention, process, size->tid);
}

void retention_end_process(struct retention *retention, pid_t pid)
{
    struct retaining_process *process = map_get_pointer(&retention->processes, (uint32_t)pid);
    if (process && process->growth.name)
        process->ended = true;
    else if (process)
        destroy_process(retention, process);
}

static int compare_processes(const void *left, const void *right)
{
    const struct growth_record *a = &(*(struct retaining_process *const *)left)->growth;
    const struct growth_record *b = &(*(struct retaining_process *const *)right)->growth;
    if (a->steady != b->steady)
        return COMPARE(b->steady, a->steady);
    return a->anonymous_bytes != b->anonymous_bytes
               ? COMPARE(b->anonymous_bytes, a->anonymous_bytes)
               : COMPARE(a->pid, b->pid);
}

void retention_emit(struct retention *retention, struct record_sink sink)
{
    VEC(struct retaining_process *) all = {0};
    map_each (entry, &retention->processes)
        vec_push(&all, entry->pointer);
    vec_sort(&all, compare_processes);
    size_t reported = 0;
    vec_each_pointer (process, &all) {
        process->growth.ended = process->ended;
        if (process->growth.name && reported++ < REPORTED_MOST) {
            sink.take(sink.context,
                      &(struct record){.type = RECORD_GROWTH, .growth = process->growth});
            stack_tallies_emit(&process->tallies, process->growth.seconds * GAIN_STRETCH, sink);
        }
        if (process->ended)
            destroy_process(retention, process);
    }
    vec_free(&all);
}

void retention_free(struct retention *retention)
{
    while (retention->processes.count)
        destroy_process(retention, map_next(&retention->processes, NULL)->pointer);
    map_free(&retention->processes);
}
