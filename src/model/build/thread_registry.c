#include "model/build/thread_registry.h"

#include "base/os/clock.h"
#include "base/os/cpuset.h"
#include "model/programs/command_line.h"

enum {
    MAX_THREADS = 1 << 17,
    MAX_EXITED_ROWS = 256, /* not counting those that exited in the last interval */
    MAX_NAME_BYTES = 256,
};

enum row_life {
    LIFE_ALIVE,
    LIFE_ENDING, /* it exited in the open interval */
    LIFE_ENDED,  /* it exited in the last closed interval */
    LIFE_PAST,   /* it exited before that */
    LIFE_DROPPED,
};

struct registered_thread {
    struct snapshot_thread shown; /* its ids, state and values, kept ready for the next snapshot */
    uint16_t label;               /* of its name, once a sample needed it */
    bool counted;
    bool transient;
    bool fresh; /* defined in the open interval */
    enum row_life life;
    char *name;
    double cpu_ns; /* in the total span */
    struct task_counts counts;
    double open[THREAD_VALUE_COUNT]; /* the values of the open interval */
    struct trend_buffer timeline;
};

/* Where the id is, or where it belongs. */
static size_t position_of(const struct thread_registry *registry, uint32_t id)
{
    size_t low = 0;
    for (size_t high = registry->threads.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (registry->threads.items[middle].shown.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct registered_thread *find_thread(const struct thread_registry *registry, uint32_t id)
{
    const size_t at = position_of(registry, id);
    const bool found = at < registry->threads.count && registry->threads.items[at].shown.id == id;
    return found ? &registry->threads.items[at] : NULL;
}

static struct registered_thread *add_thread(struct thread_registry *registry, uint32_t id)
{
    const size_t at = position_of(registry, id);
    vec_reserve(&registry->threads, registry->threads.count + 1);
    struct registered_thread *thread = &registry->threads.items[at];
    memmove(thread + 1, thread, (registry->threads.count++ - at) * sizeof(*thread));
    *thread = (struct registered_thread){.shown = unmeasured_thread(id), .fresh = true};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        thread->open[i] = NAN;
    return thread;
}

static void free_thread(struct registered_thread *thread)
{
    task_counts_free(&thread->counts);
    trend_buffer_free(&thread->timeline);
    refcount_release(thread->shown.command);
    free(thread->name);
}

static void free_dropped(struct thread_registry *registry)
{
    size_t kept = 0;
    vec_each (thread, &registry->threads) {
        if (thread->life == LIFE_DROPPED)
            free_thread(thread);
        else if (&registry->threads.items[kept++] != thread)
            registry->threads.items[kept - 1] = *thread;
    }
    registry->threads.count = kept;
}

void thread_registry_define(struct thread_registry *registry, const struct thread_record *record)
{
    struct registered_thread *thread = find_thread(registry, record->id);
    if (!record->id || (!thread && registry->threads.count == MAX_THREADS))
        return;
    if (!thread)
        thread = add_thread(registry, record->id);
    free(thread->name);
    thread->name = xstrndup(record->name, MAX_NAME_BYTES);
    thread->label = 0;
    thread->shown.pid = record->pid;
    thread->shown.tid = record->tid;
    thread->shown.state = (char)(record->state > ' ' && record->state <= '~' ? record->state : '?');
    thread->counted = record->counted;
    thread->transient = record->transient;
    if (record->exited && thread->life == LIFE_ALIVE)
        thread->life = LIFE_ENDING;
}

void thread_registry_take_command(struct thread_registry *registry,
                                  const struct command_record *record)
{
    struct registered_thread *thread = find_thread(registry, record->thread);
    if (!thread)
        return;
    refcount_release(thread->shown.command);
    thread->shown.command = command_keep(record->text);
}

static double clean_value(double value)
{
    return value >= 0 && value <= (double)INT64_MAX ? rint(value) : NAN;
}

void thread_registry_take_thread(struct thread_registry *registry,
                                 const struct event_totals *totals,
                                 const struct counts_record *record)
{
    struct registered_thread *thread = find_thread(registry, record->owner);
    if (!thread || thread->transient || thread->life > LIFE_ENDING)
        return;
    task_counts_take(&thread->counts, totals, record);
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        add_measured(&thread->open[i], clean_value(record->values[i]));
}

void thread_registry_take_cpu(struct thread_registry *registry, const struct event_totals *totals,
                              const struct counts_record *record)
{
    if (record->owner >= CPUSET_LIMIT)
        return;
    while (registry->cpus.count <= record->owner)
        vec_push(&registry->cpus, (struct task_counts){0});
    task_counts_take(&registry->cpus.items[record->owner], totals, record);
}

void thread_registry_forget_event(struct thread_registry *registry, size_t event)
{
    vec_each (thread, &registry->threads)
        task_counts_forget(&thread->counts, event);
    vec_each (cpu, &registry->cpus)
        task_counts_forget(cpu, event);
}

void thread_registry_free(struct thread_registry *registry)
{
    vec_each (thread, &registry->threads)
        free_thread(thread);
    vec_free(&registry->threads);
    vec_each (cpu, &registry->cpus)
        task_counts_free(cpu);
    vec_free(&registry->cpus);
}

struct bucket_key thread_registry_key(struct thread_registry *registry,
                                      struct dictionary *dictionary, uint32_t id)
{
    struct registered_thread *thread = find_thread(registry, id);
    if (!thread)
        return (struct bucket_key){0};
    if (!thread->label)
        thread->label = (uint16_t)dictionary_add_label(dictionary, thread->name);
    return (struct bucket_key){.thread = id, .pid = thread->shown.pid, .name = thread->label};
}

static void fold_key(void *context, struct bucket_key *key)
{
    const struct thread_registry *registry = context;
    if (key->thread && find_thread(registry, key->thread))
        return;
    key->thread = 0;
    if (!map_get(&registry->pids, (uint32_t)key->pid))
        key->pid = 0;
}

const struct bucket_block *thread_registry_merge_buckets(struct thread_registry *registry,
                                                         const struct bucket_block *newest)
{
    vec_each (thread, &registry->threads)
        map_put(&registry->pids, (uint32_t)thread->shown.pid, 1);
    const struct bucket_block *merged = bucket_chain_merge(newest, fold_key, registry);
    map_free(&registry->pids);
    return merged;
}

/* Takes the time's share of the interval out of the percentage that is left. */
static uint8_t take_percent(double ns, double interval_ns, double *left)
{
    const double percent = ns > 0 ? fmin(rint(100 * ns / interval_ns), *left) : 0;
    *left -= percent;
    return (uint8_t)percent;
}

static void extend_timeline(struct registered_thread *thread, double cpu_ns, double interval_ns)
{
    double left = interval_ns > 0 ? 100 : 0;
    struct timeline_slice slice;
    slice.running = take_percent(cpu_ns, interval_ns, &left);
    slice.runqueue =
        take_percent(thread->shown.values[THREAD_RUNQUEUE_NS][SPAN_INTERVAL], interval_ns, &left);
    slice.blocked =
        take_percent(thread->shown.values[THREAD_BLOCKED_NS][SPAN_INTERVAL], interval_ns, &left);
    trend_buffer_push(&thread->timeline, &slice, sizeof(slice));
}

static void close_thread(struct registered_thread *thread, struct event_totals *totals,
                         size_t clock, const struct closed_interval *interval,
                         struct snapshot *next)
{
    const bool present = thread->life <= LIFE_ENDING;
    const double interval_ns = rint(interval->seconds * NS_PER_S);
    struct task_counts *counts = &thread->counts;
    const bool slept_through = thread->life == LIFE_ALIVE && thread->counted && !counts->has_open &&
                               (!thread->fresh || interval->sequence == 1) &&
                               !strchr("RZ", thread->shown.state);
    if (snapshot_has_times(next) && slept_through) {
        thread->open[THREAD_BLOCKED_NS] = interval_ns;
        thread->open[THREAD_RUNQUEUE_NS] = 0;
    }
    task_counts_close(counts, totals, interval->sequence, present && thread->counted);
    for (size_t i = 0; counts->has_last && i < counts->width; i++)
        add_measured(&totals->events.items[i].row_sum, counts->entries[i].last);
    const double cpu_ns =
        counts->has_last && clock < counts->width ? counts->entries[clock].last : 0;
    /* The clock runs during a switch, which the records already count as time off the CPU. */
    const double room_ns = interval_ns - cpu_ns - thread->open[THREAD_RUNQUEUE_NS];
    if (thread->open[THREAD_BLOCKED_NS] > room_ns)
        thread->open[THREAD_BLOCKED_NS] = fmax(room_ns, 0);
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++) {
        thread->shown.values[i][SPAN_INTERVAL] = interval_ns > 0 ? thread->open[i] : NAN;
        add_measured(&thread->shown.values[i][SPAN_TOTAL], thread->shown.values[i][SPAN_INTERVAL]);
        add_measured(&next->lifetime_values[i], thread->shown.values[i][SPAN_INTERVAL]);
        thread->open[i] = NAN;
    }
    add_measured(&thread->cpu_ns, cpu_ns);
    task_counts_add_time(counts, totals, cpu_ns);
    if (!snapshot_has(next, EVIDENCE_WAITS))
        trend_buffer_free(&thread->timeline);
    else if (present)
        extend_timeline(thread, cpu_ns, interval_ns);
    thread->fresh = false;
}

static int compare_busiest(const void *left, const void *right)
{
    const struct registered_thread *a = *(struct registered_thread *const *)left;
    const struct registered_thread *b = *(struct registered_thread *const *)right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns)
                                  : COMPARE(a->shown.id, b->shown.id);
}

/* Drops the least busy of the exited threads, whose counts thereby become unattributed. */
static void drop_old_exits(struct thread_registry *registry)
{
    VEC(struct registered_thread *) past = {0};
    vec_each (thread, &registry->threads)
        if (thread->life == LIFE_PAST)
            vec_push(&past, thread);
    if (past.count > MAX_EXITED_ROWS)
        vec_sort(&past, compare_busiest);
    for (size_t i = MAX_EXITED_ROWS; i < past.count; i++)
        past.items[i]->life = LIFE_DROPPED;
    vec_free(&past);
    free_dropped(registry);
}

void thread_registry_close(struct thread_registry *registry, struct event_totals *totals,
                           const struct closed_interval *interval, struct snapshot *next)
{
    size_t clock = 0;
    while (clock < totals->events.count && !event_is_clock(&totals->events.items[clock].shown))
        clock++;
    vec_each (thread, &registry->threads) {
        if (thread->transient) {
            thread->life = thread->life == LIFE_ALIVE ? LIFE_ALIVE : LIFE_DROPPED;
            continue;
        }
        close_thread(thread, totals, clock, interval, next);
        if (thread->life == LIFE_ENDED) {
            registry->exits++;
            registry->covered_exits += thread->counts.first_counted != 0;
            thread->life = LIFE_PAST;
        } else if (thread->life == LIFE_ENDING) {
            thread->life = LIFE_ENDED;
        }
    }
    drop_old_exits(registry);

    vec_each (cpu, &registry->cpus)
        task_counts_close(cpu, totals, interval->sequence, false);
}

void thread_registry_zero(struct thread_registry *registry)
{
    vec_each (thread, &registry->threads) {
        task_counts_zero(&thread->counts);
        thread->cpu_ns = 0;
        for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
            thread->shown.values[i][SPAN_TOTAL] = NAN;
        if (thread->life >= LIFE_ENDED)
            thread->life = LIFE_DROPPED;
    }
    free_dropped(registry);
    vec_each (cpu, &registry->cpus)
        task_counts_zero(cpu);
    registry->exits = registry->covered_exits = 0;
}

static void publish_thread(const struct registered_thread *thread, struct snapshot_thread *shown,
                           struct row_pool *pool)
{
    *shown = thread->shown;
    shown->exited = thread->life != LIFE_ALIVE;
    shown->in_interval = thread->life != LIFE_PAST;
    for (enum span span = 0; span < SPAN_COUNT; span++)
        shown->counts[span] = task_counts_publish(&thread->counts, pool, span);
    shown->timeline =
        trend_buffer_view(&thread->timeline, sizeof(*shown->timeline), &shown->timeline_length);
    if (shown->timeline)
        storage_hold(pool->storage, thread->timeline.block);
}

/* One thread of each process holds its command line, and the main thread's is the latest. */
static void share_commands(struct snapshot_storage *storage, struct snapshot_thread *threads)
{
    const size_t count = storage->snapshot.thread_count;
    struct map holders = {0};
    for (struct snapshot_thread *thread = threads; thread < threads + count; thread++) {
        if (thread->command)
            storage_hold(storage, thread->command);
        if (thread->command &&
            (thread->tid == thread->pid || !map_get(&holders, (uint32_t)thread->pid)))
            map_put_pointer(&holders, (uint32_t)thread->pid, thread);
    }
    for (struct snapshot_thread *thread = threads; thread < threads + count; thread++) {
        const struct snapshot_thread *holder = map_get_pointer(&holders, (uint32_t)thread->pid);
        if (holder && (thread->tid != thread->pid || holder->tid != holder->pid))
            thread->command = holder->command;
    }
    map_free(&holders);
}

static void publish_threads(const struct thread_registry *registry, struct row_pool *pool)
{
    struct snapshot *snapshot = &pool->storage->snapshot;
    size_t name_bytes = 0;
    vec_each (thread, &registry->threads) {
        snapshot->thread_count += !thread->transient;
        name_bytes += thread->transient ? 0 : strlen(thread->name) + 1;
    }
    char *names = storage_allocate(pool->storage, name_bytes, 1);
    struct snapshot_thread *shown =
        storage_allocate(pool->storage, snapshot->thread_count, sizeof(*shown));
    snapshot->threads = shown;
    vec_each (thread, &registry->threads) {
        if (thread->transient)
            continue;
        publish_thread(thread, shown, pool);
        shown++->name = names;
        names = stpcpy(names, thread->name) + 1;
    }
    share_commands(pool->storage, shown - snapshot->thread_count);
}

static void publish_cpus(const struct thread_registry *registry, struct row_pool *pool)
{
    struct snapshot *snapshot = &pool->storage->snapshot;
    struct snapshot_cpu *shown =
        storage_allocate(pool->storage, registry->cpus.count, sizeof(*shown));
    snapshot->cpus = shown;
    for (uint32_t number = 0; number < registry->cpus.count; number++) {
        const struct task_counts *cpu = &registry->cpus.items[number];
        if (!cpu->last_counted && !cpu->has_open)
            continue; /* it was never seen */
        *shown = (struct snapshot_cpu){.cpu = number, .online = cpu->has_last};
        for (enum span span = 0; span < SPAN_COUNT; span++)
            shown->counts[span] = task_counts_publish(cpu, pool, span);
        shown++;
        snapshot->cpu_count++;
    }
}

void thread_registry_publish(const struct thread_registry *registry,
                             const struct event_totals *totals, struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    struct row_pool pool = {.storage = storage, .totals = totals, .sequence = snapshot->sequence};
    publish_threads(registry, &pool);
    publish_cpus(registry, &pool);
    storage_settle_unattributed(storage);
    snapshot->threads_total[SPAN_TOTAL] = snapshot->threads_total[SPAN_INTERVAL] + registry->exits;
    snapshot->threads_covered[SPAN_TOTAL] =
        snapshot->threads_covered[SPAN_INTERVAL] + registry->covered_exits;
}
