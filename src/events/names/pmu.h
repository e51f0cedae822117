/* The PMUs in sysfs: their types, their named events, and how their terms map to config bits. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/os/cpuset.h"
#include "base/os/dir_listing.h"
#include "events/names/syntax.h"

enum pmu_kind {
    PMU_CORE,
    PMU_PACKAGE, /* uncore: counts for a whole package, through the CPUs in `cpus` */
    PMU_OTHER,
};

struct pmu {
    char *name;
    char *path;
    uint32_t type;
    enum pmu_kind kind;
    struct cpuset *cpus; /* NULL for all, as with the only core PMU */
};

struct pmu_list {
    VEC(struct pmu) all; /* the core PMUs first, the largest cores leading where that is known */
    size_t core_count;   /* more than one on a hybrid CPU */
};

void pmu_list_load(struct pmu_list *list, const char *root);
void pmu_list_free(struct pmu_list *list);

/* How much of its name it shares with its siblings: "uncore_imc" of "uncore_imc_3". */
size_t pmu_family_length(const struct pmu *pmu);
bool pmu_are_siblings(const struct pmu *a, const struct pmu *b);
/* By its name or its family's, with or without "uncore_". "cpu" is any core PMU. */
bool pmu_answers_to(const struct pmu *pmu, const char *name);

/* The names of its events. */
void pmu_read_events(const struct pmu *pmu, struct dir_listing *out);
bool pmu_has_event(const struct pmu *pmu, const char *name);
/* An event's terms, such as "event=0x3c,umask=0x1". */
bool pmu_read_terms(const struct pmu *pmu, const char *event, char *out, size_t size);
/* A number under caps/, or 0. */
long long pmu_capability(const struct pmu *pmu, const char *name);

struct pmu_encoding {
    struct perf_event_attr attr;
    char event[EVENT_NAME_SIZE]; /* sysfs's name for it, or empty */
    char unit[32];
    double scale;
    struct sample_rate rate;
};

/* Encodes what stands between the slashes: an event's name, terms, or both. */
bool pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_encoding *out,
                struct error *err);
/* Fills in `event`, if an unscaled event of the PMU has this encoding. */
void pmu_name_encoding(const struct pmu *pmu, struct pmu_encoding *encoding);
