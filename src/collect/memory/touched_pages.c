#include "collect/memory/touched_pages.h"

#include <math.h>
#include <unistd.h>

#include "base/os/clock.h"

enum {
    /* By chance alone, a block's samples may add up to this many times the memory that it holds. */
    CHANCE_EXCESS = 2,
    LEAST_MOVED_SAMPLES = 4,
    /* A stack gains this score at each check that finds its new pages gone, and scores fade with
     * each check. A high score marks a stack that frees what it touches. */
    FREEING_SCORE = 100,
    FREEING_FADED_PERCENT = 95,
    FREEING_LEAST = 150,
};

#define WHOLE_MOVE 0.9 /* of the bytes that left; the rest is the error of sampling */

struct page_sums {
    double located; /* the samples whose pages are there */
    double stayed;  /* of those that stayed at the last check, the ones that still do */
    double lost;    /* and the ones that are gone */
    size_t lost_samples;
    struct map freed;  /* the stacks whose new pages are gone */
    struct map losing; /* and those whose staying pages are */
};

static void page_sums_free(struct page_sums *sums)
{
    map_free(&sums->freed);
    map_free(&sums->losing);
}

void touched_pages_add(struct touched_pages *pages, struct touched_page page)
{
    vec_push(&pages->all, page);
}

/* By block, the newest first, and then those that have no address. */
static int compare_pages(const void *left, const void *right)
{
    const struct touched_page *a = left;
    const struct touched_page *b = right;
    if (a->moved != b->moved)
        return COMPARE(a->moved, b->moved);
    const int order = COMPARE(a->page / PAGEMAP_BLOCK, b->page / PAGEMAP_BLOCK);
    return order ? order : COMPARE(b->ns, a->ns);
}

static bool frees_pages(const struct touched_pages *pages, uint32_t stack)
{
    return map_get(&pages->freeing, stack) >= FREEING_LEAST;
}

/* Whether it was freed or has only moved is decided later. */
static void note_gone(struct touched_page *page, struct page_sums *sums)
{
    page->moved = true;
    map_put(page->stays ? &sums->losing : &sums->freed, page->stack, 1);
    if (page->stays) {
        sums->lost += page->bytes;
        sums->lost_samples++;
    }
}

static bool is_old(const struct touched_page *page, uint64_t now)
{
    return now >= page->ns + STAYING_MS * NS_PER_MS;
}

/* Most faults are not sampled, so a page may have been freed and touched anew unseen. But then the
 * block has more samples than its pages account for. The newest are kept, and stacks that are known
 * to free their pages get only what the others leave. */
static void check_block(const struct touched_pages *pages, struct touched_page *first, size_t count,
                        const enum page_state *states, uint64_t now, struct page_sums *sums)
{
    bool claimed[PAGEMAP_BLOCK] = {0};
    double held = 0;
    double taken = 0;
    for (size_t i = 0; i < PAGEMAP_BLOCK; i++)
        held += states[i] == PAGE_GONE ? 0 : getpagesize();
    const double room[] = {CHANCE_EXCESS * held, pages->faults_unseen ? 0 : held};
    for (int frees = 0; frees <= 1; frees++)
        for (struct touched_page *page = first; page < first + count; page++) {
            const size_t at = page->page % PAGEMAP_BLOCK;
            if (frees_pages(pages, page->stack) != frees)
                continue;
            if (states[at] == PAGE_GONE) {
                note_gone(page, sums);
            } else if (claimed[at] || taken + frees * page->bytes / 2 >= room[frees]) {
                page->bytes = 0;
            } else {
                const bool own = states[at] == PAGE_OWN;
                claimed[at] = true;
                taken += page->bytes;
                sums->located += own ? page->bytes : 0;
                sums->stayed += own && page->stays ? page->bytes : 0;
                page->stays = own && is_old(page, now);
            }
        }
}

/* A buffer that moves as it grows takes its new pages along, and that is not to free them. */
static void score_freeing(struct touched_pages *pages, const struct page_sums *sums)
{
    struct map scores = {0};
    map_each (score, &pages->freeing)
        if (score->number > FREEING_SCORE / 2)
            map_put(&scores, score->key, score->number * FREEING_FADED_PERCENT / 100);
    map_each (stack, &sums->freed)
        if (sums->lost <= sums->stayed || frees_pages(pages, (uint32_t)stack->key))
            map_put(&scores, stack->key, map_get(&scores, stack->key) + FREEING_SCORE);
    map_free(&pages->freeing);
    pages->freeing = scores;
}

/* The pages that were too new to stay, and went together with older ones of their stack. */
static double new_bytes_lost(const struct touched_pages *pages, size_t checked,
                             const struct page_sums *sums)
{
    double bytes = 0;
    for (const struct touched_page *page = pages->all.items; checked--; page++)
        if (page->moved && !page->stays && map_get(&sums->losing, page->stack))
            bytes += page->bytes;
    return bytes;
}

/* No record tells of an mremap. Pages have moved if they left their addresses and yet the process
 * kept as much memory. They count for as long as it holds memory that no other sample explains. */
static void settle_moves(struct touched_pages *pages, size_t checked, const struct page_sums *sums,
                         double anonymous_bytes, uint64_t now)
{
    const double unlocated = anonymous_bytes - sums->located;
    const double kept = unlocated - pages->unlocated_bytes;
    /* If less was kept than left, some stack freed its pages, and it may be any of them. */
    const bool moved = sums->lost_samples >= LEAST_MOVED_SAMPLES &&
                       kept >= WHOLE_MOVE * sums->lost && sums->lost >= sums->stayed / 4;
    const bool new_moved = kept >= WHOLE_MOVE * (sums->lost + new_bytes_lost(pages, checked, sums));
    double all_moved = 0;
    for (size_t i = 0; i < pages->all.count; i++) {
        struct touched_page *page = &pages->all.items[i];
        if (!page->moved)
            continue;
        const bool went_along = page->stays || (new_moved && map_get(&sums->losing, page->stack));
        if (i < checked && !(moved && went_along))
            page->bytes = 0;
        page->stays = is_old(page, now);
        all_moved += page->bytes;
    }
    if (all_moved <= 0)
        pages->older_bytes = unlocated;
    else if (moved && checked == pages->all.count)
        pages->older_bytes = pages->unlocated_bytes;
    const double room = fmax(unlocated - pages->older_bytes, 0);
    vec_each (page, &pages->all)
        if (page->moved && room < WHOLE_MOVE * all_moved)
            page->bytes *= room / all_moved;
    pages->unlocated_bytes = unlocated;
}

/* Zero bytes marks a sample for removal. */
static void drop_empty(struct touched_pages *pages)
{
    size_t kept = 0;
    vec_each (page, &pages->all)
        if (page->bytes >= 1)
            pages->all.items[kept++] = *page;
    pages->all.count = kept;
}

enum page_check touched_pages_check(struct touched_pages *pages, struct page_reader reader,
                                    double anonymous_bytes, uint64_t now)
{
    vec_sort(&pages->all, compare_pages);
    struct touched_page *all = pages->all.items;
    struct page_sums sums = {0};
    size_t end = 0;
    while (end < pages->all.count && !all[end].moved) {
        const size_t first = end;
        const uint64_t block = all[first].page / PAGEMAP_BLOCK;
        while (end < pages->all.count && !all[end].moved && all[end].page / PAGEMAP_BLOCK == block)
            end++;
        enum page_state states[PAGEMAP_BLOCK];
        if (!reader.read(reader.context, block, states)) {
            vec_free(&pages->all);
            page_sums_free(&sums);
            return PAGES_UNREADABLE;
        }
        check_block(pages, all + first, end - first, states, now, &sums);
    }
    score_freeing(pages, &sums);
    settle_moves(pages, end, &sums, anonymous_bytes, now);
    page_sums_free(&sums);
    drop_empty(pages);
    return sums.lost > sums.stayed ? PAGES_REPLACED : PAGES_CHECKED;
}

void touched_pages_thin(struct touched_pages *pages)
{
    vec_each (page, &pages->all)
        page->bytes *= hash_number(page->ns + pages->all.count) & 1 ? 2 : 0;
    drop_empty(pages);
}

void touched_pages_free(struct touched_pages *pages)
{
    vec_free(&pages->all);
    map_free(&pages->freeing);
}
