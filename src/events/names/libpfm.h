/* The CPU's own event names, from libpfm4. The library is loaded on first use: linking it adds
 * 2.2 MB to the resident size of every run, most of which name no native event. It has no locks of
 * its own, so these functions take one. */
#pragma once

#include <linux/perf_event.h>

#include "events/names/syntax.h"

struct libpfm;

struct libpfm *libpfm_create(void);
void libpfm_destroy(struct libpfm *pfm);

/* False if the library cannot be loaded. */
bool libpfm_available(struct libpfm *pfm);

/* Sets `type` and the configs only. Encoding does not prove that the event opens. */
enum lookup libpfm_encode(struct libpfm *pfm, const char *name, struct perf_event_attr *attr,
                          struct error *err);

struct libpfm_event {
    const char *name;
    const char *description;
    const char *masks; /* "NAME  description", a line each */
};

/* Every event of the PMUs that libpfm4 sees here. `visit` may not call back into this module. */
void libpfm_each(struct libpfm *pfm, void (*visit)(void *, const struct libpfm_event *),
                 void *context);
