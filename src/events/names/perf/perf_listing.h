/* Parses `perf list --details`, whose form has held since before perf had --json:
 *
 *       l1d.replacement
 *            [L1D data line replacements]
 *             cpu/event=0x51,period=0x1e8483,umask=0x1/
 *
 * The text is untrusted. Whatever does not have this form, or names no PMU here, is passed over. */
#pragma once

#include "events/names/pmu.h"

enum {
    PERF_LISTING_MAX_EVENTS = 50000
};

/* One name on one PMU and its siblings. A hybrid CPU may have a name on each core type. */
struct perf_listed_event {
    char *name;
    char *description; /* printable; may be empty */
    char *terms;       /* as pmu_encode takes them; empty if the listing lacks them */
    char *exact_terms; /* see perf_table_terms; NULL until they are needed */
    const struct pmu *pmu;
    bool on_siblings;
};

struct perf_listing {
    VEC(struct perf_listed_event) events; /* by name, then in the order of the PMUs */
    bool has_wide_values; /* some need more than 32 bits, so this perf prints them whole */
    char *program;        /* NULL if there is no perf */
    const char *problem;  /* what its listing did wrong, or NULL */
};

/* Adds the events to `out`, unsorted. It cuts up `text`. */
void perf_listing_parse(char *text, const struct pmu_list *pmus, struct perf_listing *out);
