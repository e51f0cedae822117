/* The vendors' event names, from the perf in PATH. perf is run once, when the table is first read,
 * which takes some tens of milliseconds; so do that before the collector can need it. Any thread
 * may read the table, and what it returns lives as long as the table. */
#pragma once

#include "events/names/perf/perf_listing.h"

struct perf_table;

/* `root` prefixes the folders in PATH. Both arguments must outlive the table. */
struct perf_table *perf_table_create(const char *root, const struct pmu_list *pmus);
void perf_table_destroy(struct perf_table *table);

const struct perf_listing *perf_table_read(struct perf_table *table);

/* The terms for a name on this PMU, for the caller to free, or NULL. The name may be spelled in
 * libpfm4's way, as in UOPS_ISSUED:ANY:c=1:i.
 *
 * Older versions, such as 6.1, list only the low 32 bits of each value. With `exact`, perf is run
 * once more for an event that may have lost bits, as offcore ones do. So it is,
 * always, for the few events that they list without terms. */
char *perf_table_terms(struct perf_table *table, const struct pmu *pmu, const char *name,
                       bool exact);
