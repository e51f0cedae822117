#include "events/names/libpfm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <perfmon/pfmlib_perf_event.h>

#include "base/buffer.h"
#include "base/text/did_you_mean.h"

enum {
    MASKS_SHOWN = 4,
    NEWER_PMUS = 1024, /* the loaded library may know more PMUs than its headers did */
};

struct libpfm {
    pthread_mutex_t lock;
    bool tried;
    void *library; /* NULL unless it is loaded and initialized */
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_terminate) *terminate;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
};

struct libpfm *libpfm_create(void)
{
    struct libpfm *pfm = xcalloc(1, sizeof(*pfm));
    pthread_mutex_init(&pfm->lock, NULL);
    return pfm;
}

void libpfm_destroy(struct libpfm *pfm)
{
    if (pfm->library) {
        pfm->terminate();
        dlclose(pfm->library);
    }
    pthread_mutex_destroy(&pfm->lock);
    free(pfm);
}

#define BIND(name) (pfm->name = (__typeof__(pfm->name))dlsym(library, "pfm_" #name))

static void load(struct libpfm *pfm)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    if (BIND(initialize) && BIND(terminate) && BIND(strerror) && BIND(find_event) &&
        BIND(get_os_event_encoding) && BIND(get_pmu_info) && BIND(get_event_next) &&
        BIND(get_event_info) && BIND(get_event_attr_info) && pfm->initialize() == PFM_SUCCESS)
        pfm->library = library;
    else
        dlclose(library);
}

/* Takes the lock if the library is there. */
static bool enter(struct libpfm *pfm)
{
    pthread_mutex_lock(&pfm->lock);
    if (!pfm->tried)
        load(pfm);
    pfm->tried = true;
    if (pfm->library)
        return true;
    pthread_mutex_unlock(&pfm->lock);
    return false;
}

bool libpfm_available(struct libpfm *pfm)
{
    return enter(pfm) && pthread_mutex_unlock(&pfm->lock) == 0;
}

static bool get_event(const struct libpfm *pfm, int index, pfm_event_info_t *out)
{
    *out = (pfm_event_info_t){.size = sizeof(*out)};
    return index >= 0 && pfm->get_event_info(index, PFM_OS_NONE, out) == PFM_SUCCESS;
}

static bool get_mask(const struct libpfm *pfm, const pfm_event_info_t *event, int index,
                     pfm_event_attr_info_t *out)
{
    *out = (pfm_event_attr_info_t){.size = sizeof(*out)};
    return pfm->get_event_attr_info(event->idx, index, PFM_OS_NONE, out) == PFM_SUCCESS &&
           out->type == PFM_ATTR_UMASK;
}

/* Names the unit masks that are nearest to what was typed, or else the first few. */
static void suggest_masks(const struct libpfm *pfm, const char *name, struct error *err)
{
    const char *after_pmu = strstr(name, "::") ? strstr(name, "::") + 2 : name;
    const char *masks = after_pmu + strcspn(after_pmu, ":.");
    char *bare = xstrndup(name, (size_t)(masks - name));
    struct did_you_mean nearest = {.typed = masks + (*masks != 0)};
    struct buffer first = {0};
    pfm_event_info_t event;
    pfm_event_attr_info_t mask;
    const bool known = get_event(pfm, pfm->find_event(bare), &event);
    for (int i = 0, shown = 0; known && i < event.nattrs; i++) {
        if (!get_mask(pfm, &event, i, &mask))
            continue;
        did_you_mean_offer(&nearest, mask.name);
        if (shown++ < MASKS_SHOWN)
            buffer_printf(&first, "%s%s", first.size ? ", " : "", mask.name);
    }
    char *close = did_you_mean_text(&nearest);
    if (close)
        error_remedy(err, "did you mean the unit mask %s?", close);
    else if (first.size)
        error_remedy(err, "use a unit mask such as %s (perftop --list %s shows all)", first.bytes,
                     bare);
    free(close);
    buffer_free(&first);
    free(bare);
}

enum lookup libpfm_encode(struct libpfm *pfm, const char *name, struct perf_event_attr *attr,
                          struct error *err)
{
    if (strchr(name, ',') || !enter(pfm))
        return LOOKUP_UNKNOWN;
    /* The library may have been built with a larger structure than these headers have. */
    union {
        struct perf_event_attr attr;
        char room[2 * sizeof(struct perf_event_attr)];
    } encoded = {.room = {0}};
    pfm_perf_encode_arg_t argument = {.attr = &encoded.attr, .size = sizeof(argument)};
    const int result =
        pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    enum lookup lookup = result == PFM_SUCCESS ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
    if (result != PFM_SUCCESS && result != PFM_ERR_NOTFOUND && result != PFM_ERR_INVAL) {
        lookup = LOOKUP_BAD;
        error_set(err, MODIFIER_REMEDY, "cannot use the event '%s': %s", name,
                  pfm->strerror(result));
        suggest_masks(pfm, name, err);
    }
    pthread_mutex_unlock(&pfm->lock);
    *attr = (struct perf_event_attr){.type = encoded.attr.type,
                                     .config = encoded.attr.config,
                                     .config1 = encoded.attr.config1,
                                     .config2 = encoded.attr.config2};
    return lookup;
}

static void visit_pmu(const struct libpfm *pfm, const pfm_pmu_info_t *pmu,
                      void (*visit)(void *, const struct libpfm_event *), void *context)
{
    struct buffer name = {0};
    struct buffer masks = {0};
    pfm_event_info_t event;
    pfm_event_attr_info_t mask;
    for (int index = pmu->first_event; get_event(pfm, index, &event);
         index = pfm->get_event_next(index)) {
        buffer_truncate(&name, 0);
        buffer_truncate(&masks, 0);
        if (pmu->type != PFM_PMU_TYPE_CORE)
            buffer_printf(&name, "%s::", pmu->name);
        buffer_add_text(&name, event.name);
        for (int i = 0; i < event.nattrs; i++)
            if (get_mask(pfm, &event, i, &mask))
                buffer_printf(&masks, "%s  %s\n", mask.name, mask.desc ? mask.desc : "");
        visit(context, &(struct libpfm_event){buffer_text(&name), event.desc ? event.desc : "",
                                              buffer_text(&masks)});
    }
    buffer_free(&name);
    buffer_free(&masks);
}

void libpfm_each(struct libpfm *pfm, void (*visit)(void *, const struct libpfm_event *),
                 void *context)
{
    if (!enter(pfm))
        return;
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX + NEWER_PMUS; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
        if (pfm->get_pmu_info((pfm_pmu_t)id, &pmu) == PFM_SUCCESS && pmu.is_present &&
            pmu.type != PFM_PMU_TYPE_OS_GENERIC)
            visit_pmu(pfm, &pmu, visit, context);
    }
    pthread_mutex_unlock(&pfm->lock);
}
