#include "events/names/libpfm.h"

struct libpfm *libpfm_create(void)
{
    return NULL;
}

void libpfm_destroy(struct libpfm *pfm)
{
    (void)pfm;
}

bool libpfm_available(struct libpfm *pfm)
{
    (void)pfm;
    return false;
}

enum lookup libpfm_encode(struct libpfm *pfm, const char *name, struct perf_event_attr *attr,
                          struct error *err)
{
    (void)pfm, (void)name, (void)attr, (void)err;
    return LOOKUP_UNKNOWN;
}

void libpfm_each(struct libpfm *pfm, void (*visit)(void *, const struct libpfm_event *),
                 void *context)
{
    (void)pfm, (void)visit, (void)context;
}
