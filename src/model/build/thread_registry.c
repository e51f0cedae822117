#include "model/build/thread_registry.h"

#include <string.h>

#include "base/os/clock.h"
#include "base/os/cpuset.h"

enum {
    MAX_THREADS = 1 << 17,
    MAX_EXITED_ROWS = 256, /* the busiest; beside them stay those of the last interval */
    MAX_NAME_BYTES = 256,
};

enum life {
    LIFE_ALIVE,
    LIFE_ENDING, /* it exited in the open interval */
    LIFE_ENDED,  /* in the last one */
    LIFE_PAST,
    LIFE_DROPPED,
};

struct off_cpu_time {
    double open;
    double spans[SPAN_COUNT];
};

struct roster_thread {
    uint32_t id;
    int32_t pid;
    int32_t tid;
    uint16_t label; /* of its name, once a sample needed it */
    char state;
    bool counted;
    bool transient;
    bool fresh; /* defined in the open interval */
    enum life life;
    char *name;
    double cpu_ns; /* in the total span */
    struct ledger ledger;
    struct off_cpu_time blocked;
    struct off_cpu_time runqueue;
    struct series timeline;
};

struct roster_cpu {
    struct ledger ledger;
};

/* Where the id is, or where it belongs. */
static size_t position_of(const struct roster *roster, uint32_t id)
{
    size_t low = 0;
    for (size_t high = roster->threads.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (roster->threads.items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct roster_thread *find_thread(const struct roster *roster, uint32_t id)
{
    const size_t at = position_of(roster, id);
    const bool found = at < roster->threads.count && roster->threads.items[at]->id == id;
    return found ? roster->threads.items[at] : NULL;
}

static struct roster_thread *add_thread(struct roster *roster, uint32_t id)
{
    static const struct off_cpu_time unmeasured = {NAN, {NAN, NAN}};
    struct roster_thread *thread = xcalloc(1, sizeof(*thread));
    *thread = (struct roster_thread){
        .id = id, .fresh = true, .blocked = unmeasured, .runqueue = unmeasured};
    const size_t at = position_of(roster, id);
    vec_push(&roster->threads, thread);
    struct roster_thread **items = roster->threads.items;
    memmove(items + at + 1, items + at,
            (roster->threads.count - 1 - at) * vec_item_size(&roster->threads));
    items[at] = thread;
    return thread;
}

static void free_thread(struct roster_thread *thread)
{
    ledger_free(&thread->ledger);
    series_free(&thread->timeline);
    free(thread->name);
    free(thread);
}

/* Frees the threads that are marked as dropped. */
static void sweep(struct roster *roster)
{
    size_t kept = 0;
    vec_each (thread, &roster->threads) {
        if ((*thread)->life == LIFE_DROPPED)
            free_thread(*thread);
        else
            roster->threads.items[kept++] = *thread;
    }
    roster->threads.count = kept;
}

void roster_define(struct roster *roster, const struct thread_record *record)
{
    struct roster_thread *thread = find_thread(roster, record->id);
    if (!record->id || (!thread && roster->threads.count == MAX_THREADS))
        return;
    if (!thread)
        thread = add_thread(roster, record->id);
    free(thread->name);
    thread->name = xstrndup(record->name, MAX_NAME_BYTES);
    thread->label = 0;
    thread->pid = record->pid;
    thread->tid = record->tid;
    thread->state = (char)(record->state > ' ' && record->state <= '~' ? record->state : '?');
    thread->counted = record->counted;
    thread->transient = record->transient;
    if (record->exited && thread->life == LIFE_ALIVE)
        thread->life = LIFE_ENDING;
}

static double clean_time(double ns)
{
    return ns >= 0 && ns <= (double)INT64_MAX ? rint(ns) : NAN;
}

void roster_take_thread(struct roster *roster, const struct tally *tally,
                        const struct counts_record *record)
{
    struct roster_thread *thread = find_thread(roster, record->owner);
    if (!thread || thread->transient || thread->life > LIFE_ENDING)
        return;
    ledger_take(&thread->ledger, tally, record);
    add_measured(&thread->blocked.open, clean_time(record->values[THREAD_BLOCKED_NS]));
    add_measured(&thread->runqueue.open, clean_time(record->values[THREAD_RUNQUEUE_NS]));
}

void roster_take_cpu(struct roster *roster, const struct tally *tally,
                     const struct counts_record *record)
{
    if (record->owner >= CPUSET_LIMIT)
        return;
    while (roster->cpus.count <= record->owner)
        vec_push(&roster->cpus, NULL);
    struct roster_cpu **cpu = &roster->cpus.items[record->owner];
    if (!*cpu)
        *cpu = xcalloc(1, sizeof(**cpu));
    ledger_take(&(*cpu)->ledger, tally, record);
}

void roster_forget_event(struct roster *roster, size_t event)
{
    vec_each (thread, &roster->threads)
        ledger_forget(&(*thread)->ledger, event);
    vec_each (cpu, &roster->cpus)
        if (*cpu)
            ledger_forget(&(*cpu)->ledger, event);
}

void roster_free(struct roster *roster)
{
    vec_each (thread, &roster->threads)
        free_thread(*thread);
    vec_free(&roster->threads);
    vec_each (cpu, &roster->cpus) {
        if (*cpu)
            ledger_free(&(*cpu)->ledger);
        free(*cpu);
    }
    vec_free(&roster->cpus);
}

struct cell_key roster_key(struct roster *roster, struct dictionary *dictionary, uint32_t id)
{
    struct roster_thread *thread = find_thread(roster, id);
    if (!thread)
        return (struct cell_key){0};
    if (!thread->label)
        thread->label = (uint16_t)dictionary_add_label(dictionary, thread->name);
    return (struct cell_key){.thread = id, .pid = thread->pid, .name = thread->label};
}

static void fold_key(void *context, struct cell_key *key)
{
    const struct roster *roster = context;
    if (key->thread && find_thread(roster, key->thread))
        return;
    key->thread = 0;
    if (!map_get(&roster->pids, (uint32_t)key->pid))
        key->pid = 0;
}

const struct cell_block *roster_merge_cells(struct roster *roster, const struct cell_block *newest)
{
    vec_each (thread, &roster->threads)
        map_put(&roster->pids, (uint32_t)(*thread)->pid, 1);
    const struct cell_block *merged = cell_chain_merge(newest, fold_key, roster);
    map_free(&roster->pids);
    return merged;
}

static void close_time(struct off_cpu_time *time)
{
    time->spans[SPAN_INTERVAL] = time->open;
    add_measured(&time->spans[SPAN_TOTAL], time->open);
    time->open = NAN;
}

/* Takes the time's share of the interval out of the percentage that is left. */
static uint8_t take_percent(double ns, double interval_ns, double *left)
{
    const double percent = ns > 0 ? fmin(rint(100 * ns / interval_ns), *left) : 0;
    *left -= percent;
    return (uint8_t)percent;
}

static void extend_timeline(struct roster_thread *thread, double cpu_ns, double interval_ns)
{
    double left = interval_ns > 0 ? 100 : 0;
    struct timeline_slice slice;
    slice.running = take_percent(cpu_ns, interval_ns, &left);
    slice.runqueue = take_percent(thread->runqueue.spans[SPAN_INTERVAL], interval_ns, &left);
    slice.blocked = take_percent(thread->blocked.spans[SPAN_INTERVAL], interval_ns, &left);
    series_push(&thread->timeline, &slice, sizeof(slice));
}

static void close_thread(struct roster_thread *thread, struct tally *tally, size_t clock,
                         const struct interval *interval, bool off_cpu)
{
    const bool present = thread->life <= LIFE_ENDING;
    const double interval_ns = rint(interval->seconds * NS_PER_S);
    struct ledger *ledger = &thread->ledger;
    const bool slept_through = thread->life == LIFE_ALIVE && thread->counted && !ledger->has_open &&
                               (!thread->fresh || interval->sequence == 1) &&
                               !strchr("RZ", thread->state);
    if (off_cpu && slept_through) {
        thread->blocked.open = interval_ns;
        thread->runqueue.open = 0;
    }
    if (interval_ns == 0)
        thread->blocked.open = thread->runqueue.open = NAN;
    ledger_close(ledger, tally, interval->sequence, present && thread->counted);
    const double cpu_ns =
        ledger->has_last && clock < ledger->width ? ledger->entries[clock].last : 0;
    /* The clock runs during a switch, which the records already count as time off the CPU. */
    const double room_ns = interval_ns - cpu_ns - thread->runqueue.open;
    if (thread->blocked.open > room_ns)
        thread->blocked.open = fmax(room_ns, 0);
    close_time(&thread->blocked);
    close_time(&thread->runqueue);
    add_measured(&thread->cpu_ns, cpu_ns);
    if (!off_cpu)
        series_free(&thread->timeline);
    else if (present)
        extend_timeline(thread, cpu_ns, interval_ns);
    thread->fresh = false;
}

static int compare_busiest(const void *left, const void *right)
{
    const struct roster_thread *a = *(struct roster_thread *const *)left;
    const struct roster_thread *b = *(struct roster_thread *const *)right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->id, b->id);
}

/* Their counts stay in the totals, and so become unattributed. */
static void drop_excess(struct roster *roster)
{
    VEC(struct roster_thread *) past = {0};
    vec_each (thread, &roster->threads)
        if ((*thread)->life == LIFE_PAST)
            vec_push(&past, *thread);
    if (past.count > MAX_EXITED_ROWS)
        vec_sort(&past, compare_busiest);
    for (size_t i = MAX_EXITED_ROWS; i < past.count; i++)
        past.items[i]->life = LIFE_DROPPED;
    vec_free(&past);
    sweep(roster);
}

void roster_close(struct roster *roster, struct tally *tally, const struct interval *interval,
                  bool off_cpu)
{
    size_t clock = 0;
    while (clock < tally->events.count && !event_is_clock(&tally->events.items[clock].shown))
        clock++;
    vec_each (item, &roster->threads) {
        struct roster_thread *thread = *item;
        if (thread->transient) {
            thread->life = thread->life == LIFE_ALIVE ? LIFE_ALIVE : LIFE_DROPPED;
            continue;
        }
        close_thread(thread, tally, clock, interval, off_cpu);
        if (thread->life == LIFE_ENDED) {
            roster->exits++;
            roster->covered_exits += thread->ledger.first_counted != 0;
            thread->life = LIFE_PAST;
        } else if (thread->life == LIFE_ENDING) {
            thread->life = LIFE_ENDED;
        }
    }
    drop_excess(roster);

    /* The CPUs' rows divide the same totals a second time. */
    double thread_sums[MAX_EVENTS] = {0};
    for (size_t i = 0; i < tally->events.count; i++)
        thread_sums[i] = tally->events.items[i].row_sum;
    vec_each (cpu, &roster->cpus)
        if (*cpu)
            ledger_close(&(*cpu)->ledger, tally, interval->sequence, false);
    for (size_t i = 0; i < tally->events.count; i++)
        tally->events.items[i].row_sum = thread_sums[i];
}

void roster_zero(struct roster *roster)
{
    vec_each (item, &roster->threads) {
        struct roster_thread *thread = *item;
        ledger_zero(&thread->ledger);
        thread->cpu_ns = 0;
        thread->blocked.spans[SPAN_TOTAL] = thread->runqueue.spans[SPAN_TOTAL] = NAN;
        if (thread->life >= LIFE_ENDED)
            thread->life = LIFE_DROPPED;
    }
    sweep(roster);
    vec_each (cpu, &roster->cpus)
        if (*cpu)
            ledger_zero(&(*cpu)->ledger);
    roster->exits = roster->covered_exits = 0;
}

static void publish_thread(const struct roster_thread *thread, struct snapshot_thread *shown,
                           struct row_pool *pool)
{
    *shown = (struct snapshot_thread){
        .id = thread->id,
        .pid = thread->pid,
        .tid = thread->tid,
        .state = thread->state,
        .exited = thread->life != LIFE_ALIVE,
        .in_interval = thread->life != LIFE_PAST,
    };
    for (enum span span = 0; span < SPAN_COUNT; span++) {
        shown->counts[span] = ledger_publish(&thread->ledger, pool, span);
        shown->values[THREAD_BLOCKED_NS][span] = thread->blocked.spans[span];
        shown->values[THREAD_RUNQUEUE_NS][span] = thread->runqueue.spans[span];
    }
    shown->timeline =
        series_view(&thread->timeline, sizeof(*shown->timeline), &shown->timeline_length);
    if (shown->timeline)
        store_hold(pool->store, thread->timeline.block);
}

static void publish_threads(const struct roster *roster, struct row_pool *pool)
{
    struct snapshot *snapshot = &pool->store->snapshot;
    size_t name_bytes = 0;
    vec_each (thread, &roster->threads) {
        snapshot->thread_count += !(*thread)->transient;
        name_bytes += (*thread)->transient ? 0 : strlen((*thread)->name) + 1;
    }
    char *names = store_allocate(pool->store, name_bytes, 1);
    struct snapshot_thread *shown =
        store_allocate(pool->store, snapshot->thread_count, sizeof(*shown));
    snapshot->threads = shown;
    vec_each (thread, &roster->threads) {
        if ((*thread)->transient)
            continue;
        publish_thread(*thread, shown, pool);
        shown++->name = names;
        names = stpcpy(names, (*thread)->name) + 1;
    }
}

static void publish_cpus(const struct roster *roster, struct row_pool *pool)
{
    struct snapshot *snapshot = &pool->store->snapshot;
    struct snapshot_cpu *shown = store_allocate(pool->store, roster->cpus.count, sizeof(*shown));
    snapshot->cpus = shown;
    for (uint32_t number = 0; number < roster->cpus.count; number++) {
        const struct roster_cpu *cpu = roster->cpus.items[number];
        if (!cpu)
            continue;
        *shown = (struct snapshot_cpu){.cpu = number, .online = cpu->ledger.has_last};
        for (enum span span = 0; span < SPAN_COUNT; span++)
            shown->counts[span] = ledger_publish(&cpu->ledger, pool, span);
        shown++;
        snapshot->cpu_count++;
    }
}

void roster_publish(const struct roster *roster, const struct tally *tally, struct store *store)
{
    struct snapshot *snapshot = &store->snapshot;
    struct row_pool pool = {.store = store, .tally = tally, .sequence = snapshot->sequence};
    publish_threads(roster, &pool);
    publish_cpus(roster, &pool);
    store_settle_unattributed(store);
    snapshot->threads_total[SPAN_TOTAL] = snapshot->threads_total[SPAN_INTERVAL] + roster->exits;
    snapshot->threads_covered[SPAN_TOTAL] =
        snapshot->threads_covered[SPAN_INTERVAL] + roster->covered_exits;
}
