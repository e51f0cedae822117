#include "model/diagnose/wait_graph/wait_details.h"

#include "model/diagnose/wait_graph/heaviest.h"
#include "model/diagnose/wait_graph/wait_links.h"
#include "model/storage/sample_scan.h"

#define SLOW_SHARE 0.01

/* Waits of about one length. */
struct length_bin {
    size_t row;
    double count;
    double longest;
};

uint64_t wait_details_key(const char *thread_name, uint32_t stack)
{
    return hash_text(thread_name) ^ hash_number(stack);
}

static int compare_longest_first(const void *left, const void *right)
{
    const struct length_bin *a = left;
    const struct length_bin *b = right;
    return COMPARE(b->longest, a->longest);
}

/* A wait has no length if it is still going on, or began before waits came on. When the measured
 * lengths cannot add up to the row's time, such a wait is the longest, and they would mislead.
 * `ended` plus the waits that began is an upper bound on their number, in any window. Where waits
 * are not counted, those that began have ended too, but for one in each thread. */
static void drop_outdone_lengths(struct stack_row *row, double ended,
                                 const struct snapshot *snapshot)
{
    const double began =
        snapshot->waits_estimated ? ended + (double)snapshot->thread_count : row->samples;
    if (row->weight > row->max_ns * (ended + began))
        row->max_ns = row->p99_ns = NAN;
}

static void fill_lengths(struct stack_table *table, const struct map *row_of,
                         const struct snapshot *snapshot, const struct query *query)
{
    VEC(struct length_bin) bins = {0};
    double *slow = xcalloc(table->count, sizeof(*slow)); /* how many waits may exceed the p99 */
    double *ended = xcalloc(table->count, sizeof(*ended));
    struct sample_scan scan = scan_kind(snapshot, query, BUCKET_WAIT_END);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const char *name = dictionary_label(scan.dictionary, key->name);
        const uint64_t row = map_get(row_of, wait_details_key(name, key->stack) ^ key->subject);
        if (!row)
            continue;
        vec_push(&bins, (struct length_bin){row - 1, scan.count, scan.bucket->longest});
        slow[row - 1] += SLOW_SHARE * scan.count;
        ended[row - 1] += scan.count;
    }
    vec_sort(&bins, compare_longest_first);
    vec_each (bin, &bins) {
        struct stack_row *row = &table->rows[bin->row];
        row->max_ns = fmax(row->max_ns, bin->longest);
        /* Looks catch long waits more often than short ones, so they give no percentile. */
        if (slow[bin->row] >= 0 && !snapshot->waits_estimated)
            row->p99_ns = bin->longest;
        slow[bin->row] -= bin->count;
    }
    for (size_t i = 0; i < table->count; i++)
        drop_outdone_lengths(&table->rows[i], ended[i], snapshot);
    free(ended);
    free(slow);
    vec_free(&bins);
}

/* Of one row. */
struct link_sums {
    struct heaviest objects;
    struct heaviest wakers;
    struct heaviest others;
};

/* A look may catch a brief wait before the stack of that wait has arrived, and so land on the one
 * before. A sleep waits for nobody, though the signal that ends its process does wake it. */
static bool link_fits(enum link_kind kind, enum wait_reason reason)
{
    if (reason == REASON_SLEEP)
        return false;
    if (reason == REASON_CHILD)
        return kind == LINK_WAKE;
    return kind != LINK_FUTEX || reason == REASON_FUTEX || reason == REASON_UNKNOWN;
}

static void fill_links(struct stack_table *table, const struct map *row_of,
                       const struct snapshot *snapshot, const struct query *query)
{
    struct wait_links links = wait_links_of(snapshot, query->window);
    struct link_sums *tallies = xcalloc(table->count, sizeof(*tallies));
    vec_each (link, &links.all) {
        const uint64_t row = map_get(row_of, wait_details_key(link->thread->name, link->stack));
        if (!row || (query->thread && query->thread != link->thread->id) ||
            (query->pid && query->pid != link->thread->pid))
            continue;
        if (!link_fits(link->kind, table->rows[row - 1].reason))
            continue;
        struct link_sums *tally = &tallies[row - 1];
        if (*link->object)
            heaviest_add_item(&tally->objects, link->object, link->count);
        if (link->other_tid)
            heaviest_add(link->kind == LINK_WAKE ? &tally->wakers : &tally->others,
                         (uint32_t)link->other_tid, link, link->count);
    }
    for (size_t i = 0; i < table->count; i++) {
        const struct wait_link *waker = heaviest_take(&tallies[i].wakers, 0);
        const struct wait_link *other = heaviest_take(&tallies[i].others, 0);
        table->rows[i].object = heaviest_take(&tallies[i].objects, 0);
        if (waker)
            table->rows[i].woken_by =
                (struct waker){waker->other_tid, waker->other_name, waker->other_stack};
        else if (other)
            table->rows[i].woken_by = (struct waker){other->other_tid, other->other_name, 0};
    }
    free(tallies);
    wait_links_free(&links);
}

void wait_details_fill(struct stack_table *table, const struct map *row_of,
                       const struct snapshot *snapshot, const struct query *query)
{
    for (size_t i = 0; i < table->count; i++)
        table->rows[i].max_ns = table->rows[i].p99_ns = NAN;
    fill_lengths(table, row_of, snapshot, query);
    fill_links(table, row_of, snapshot, query);
}
