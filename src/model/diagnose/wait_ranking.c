#include "model/diagnose/wait_ranking.h"

#include "base/os/clock.h"
#include "model/diagnose/blocking_or_idle.h"
#include "model/diagnose/wait_graph/wait_details.h"
#include "model/storage/sample_scan.h"

/* Shares of the time. */
#define LEAST_STALL 0.05
#define LEAST_CPU 0.01
#define LEAST_QUEUED 0.1

struct wait_sums {
    double ns[WAIT_IDLE + 1];
};

static enum wait_rank rank_of(const struct wait_sums *sums, double seconds)
{
    if (sums->ns[WAIT_STALL] > LEAST_STALL * seconds * NS_PER_S)
        return WAIT_STALL;
    return sums->ns[WAIT_IDLE] > sums->ns[WAIT_STALL] + sums->ns[WAIT_PLAIN] ? WAIT_IDLE
                                                                             : WAIT_PLAIN;
}

static uint64_t site_key(const struct wait_site *site)
{
    uint64_t key = site->call ? hash_text(site->call) : 0;
    for (size_t i = 0; i < site->frame_count; i++)
        key = hash_number(key) ^ hash_text(runtime_past_tier(site->frames[i]->name));
    return key;
}

struct wait_group {
    struct stack_row row;
    struct wait_sums sums;
    double heaviest;
};

static void add_to_group(struct wait_group *group, const struct stack_row *row)
{
    if (row->weight >= group->heaviest) {
        group->heaviest = row->weight;
        group->row.stack = row->stack;
    }
    group->row.weight += row->weight;
    group->row.samples += row->samples;
    group->sums.ns[row->rank] += row->weight;
}

static bool selects(const struct query *query, const struct thread_wait *wait)
{
    return (!query->thread || (wait->thread && wait->thread->id == query->thread)) &&
           (!query->pid || wait->pid == query->pid);
}

static struct stack_table build(const struct snapshot *snapshot, const struct query *query,
                                enum stack_grouping grouping, bool by_site)
{
    struct judged_waits judged = stalls_judge(snapshot, query->window);
    struct stack_table table = {.totals.seconds = judged.seconds};
    VEC(struct wait_group) groups = {0};
    struct map index = {0};
    struct map row_of = {0};
    vec_each (wait, &judged.waits) {
        if (!selects(query, wait))
            continue;
        const struct stack_row *row = &wait->row;
        const char *thread = grouping == STACKS_BY_THREAD_NAME ? row->thread : "";
        const uint64_t place = by_site ? site_key(wait->site) : row->stack;
        const uint64_t key = hash_number(hash_number(place) ^ hash_text(thread)) ^ row->reason;
        const struct wait_group empty = {.row = {.thread = thread, .reason = row->reason}};
        add_to_group(vec_find_or_add(&groups, &index, key, empty), row);
        const uint64_t where = wait_details_key(row->thread, row->stack);
        map_put(&row_of, where, map_get(&index, key));
        map_put(&row_of, where ^ row->reason, map_get(&index, key));
        table.totals.weight += row->weight;
        table.totals.samples += row->samples;
    }
    table.rows = xcalloc(groups.count, sizeof(*table.rows));
    vec_each (group, &groups) {
        group->row.rank = rank_of(&group->sums, judged.seconds);
        table.rows[table.count++] = group->row;
    }
    wait_details_fill(&table, &row_of, snapshot, query);
    map_free(&row_of);
    map_free(&index);
    vec_free(&groups);
    stalls_free(&judged);
    stack_table_finish(&table, snapshot, query);
    return table;
}

struct stack_table waits_of(const struct snapshot *snapshot, const struct query *query,
                            enum stack_grouping grouping)
{
    return build(snapshot, query, grouping, true);
}

struct stack_table waits_by_stack(const struct snapshot *snapshot, const struct query *query)
{
    return build(snapshot, query, STACKS_MERGED, false);
}

double waits_queued_percent(const struct snapshot *snapshot, const struct query *query)
{
    const enum span span = window_span(query->window);
    struct query waits = *query;
    waits.source = SOURCE_WAITS;
    waits.window = (enum window)span;
    double *waited = xcalloc(snapshot->thread_count, sizeof(*waited));
    struct sample_scan scan = scan_source(snapshot, &waits);
    while (scan_next(&scan)) {
        const ptrdiff_t thread = snapshot_find_thread(snapshot, scan.bucket->key.thread);
        if (thread >= 0)
            waited[thread] += scan.weight;
    }
    double queued = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        if (waited[i] > thread->values[THREAD_BLOCKED_NS][span])
            queued += fmin(waited[i] - thread->values[THREAD_BLOCKED_NS][span],
                           thread->values[THREAD_RUNQUEUE_NS][span]);
    }
    free(waited);
    return queued > LEAST_QUEUED * scan.totals.weight ? percent_of(queued, scan.totals.weight)
                                                      : NAN;
}

enum wait_rank *wait_ranks_of_threads(const struct snapshot *snapshot, enum span span)
{
    struct judged_waits judged = stalls_judge(snapshot, (enum window)span);
    struct wait_sums *sums = xcalloc(snapshot->thread_count, sizeof(*sums));
    vec_each (wait, &judged.waits)
        if (wait->thread)
            sums[wait->thread - snapshot->threads].ns[wait->row.rank] += wait->row.weight;
    enum wait_rank *ranks = xcalloc(snapshot->thread_count, sizeof(*ranks));
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const double cpu_ns = cpu_ns_of(snapshot, snapshot->threads[i].counts[span]);
        ranks[i] = rank_of(&sums[i], judged.seconds);
        if (ranks[i] == WAIT_PLAIN && cpu_ns == 0)
            ranks[i] = WAIT_IDLE;
        else if (ranks[i] == WAIT_IDLE && cpu_ns > LEAST_CPU * judged.seconds * NS_PER_S)
            ranks[i] = WAIT_PLAIN;
    }
    free(sums);
    stalls_free(&judged);
    return ranks;
}
