/* The sampled page faults of one process, kept for as long as their pages stay. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "target/memory/proc_memory.h"

struct touched_page {
    uint64_t page; /* its number */
    uint64_t ns;   /* when it was touched */
    double bytes;  /* that the sample stands for */
    uint32_t stack;
    bool stays; /* it was the process's own at the last check, and not new then */
    bool moved; /* by mremap, to an unknown address */
};

/* A zeroed one is empty. */
struct touched_pages {
    VEC(struct touched_page) all;
    double unlocated_bytes; /* what no sample with an address stood for, at the last check */
    double older_bytes;     /* the part of that which never had a sample */
    struct map freeing;     /* stack → how often of late its new pages were found gone */
    bool faults_unseen;     /* the caller's word that much memory comes with no sampled fault */
};

/* Reads one block of the page map, as pagemap_read does. */
struct page_reader {
    bool (*read)(void *context, uint64_t block, enum page_state states[static PAGEMAP_BLOCK]);
    void *context;
};

enum page_check {
    PAGES_CHECKED,
    PAGES_REPLACED, /* most went at once, and any that took their place are too new to count */
    PAGES_UNREADABLE,
};

enum {
    STAYING_MS = 200 /* a page stays once it is this old */
};

void touched_pages_add(struct touched_pages *pages, struct touched_page page);
/* Drops the samples whose pages are gone, or have been touched anew. */
enum page_check touched_pages_check(struct touched_pages *pages, struct page_reader reader,
                                    double anonymous_bytes, uint64_t now);
/* Keeps every other sample, at twice the weight. */
void touched_pages_thin(struct touched_pages *pages);
void touched_pages_free(struct touched_pages *pages);
