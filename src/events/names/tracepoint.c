#include "events/names/tracepoint.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/os/file.h"

static const char *const places[] = {"/sys/kernel/tracing/events",
                                     "/sys/kernel/debug/tracing/events"};

/* Returns the place that could be read, or NULL with the first place's errno. */
static const char *read_systems(const struct machine *machine, struct dir_listing *out)
{
    int first_error = 0;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (dir_listing_read(out, "%s%s", machine_root(machine), places[i]))
            return places[i];
        first_error = first_error ? first_error : errno;
    }
    errno = first_error;
    return NULL;
}

int tracepoint_access(const struct machine *machine, struct error *err)
{
    struct dir_listing systems;
    if (read_systems(machine, &systems)) {
        dir_listing_free(&systems);
        return 0;
    }
    if (errno == EACCES) {
        error_set(err, "run perftop with sudo", "tracefs cannot be read by this user");
        return EACCES;
    }
    error_set(err, "run: sudo mount -t tracefs nodev /sys/kernel/tracing",
              "tracefs is not mounted");
    return ENOENT;
}

char *tracepoint_find(const struct machine *machine, const char *name, uint64_t *id)
{
    const char *root = machine_root(machine);
    char *typed_system = xstrndup(name, strcspn(name, ":"));
    const char *typed_event = name + strlen(typed_system);
    struct dir_listing systems;
    struct dir_listing events = {0};
    const char *place = read_systems(machine, &systems);
    const char *system = dir_listing_find(&systems, typed_system);
    if (system)
        dir_listing_read(&events, "%s%s/%s", root, place, system);
    const char *event = dir_listing_find(&events, typed_event + (*typed_event == ':'));
    long long number = 0;
    char *spelling = NULL;
    if (system && event && file_read_number(&number, "%s%s/%s/%s/id", root, place, system, event))
        spelling = xasprintf("%s:%s", system, event);
    *id = (uint64_t)number;
    dir_listing_free(&events);
    dir_listing_free(&systems);
    free(typed_system);
    return spelling;
}

void tracepoint_match(const struct machine *machine, const char *pattern, struct dir_listing *out)
{
    *out = (struct dir_listing){0};
    struct dir_listing systems;
    const char *place = read_systems(machine, &systems);
    vec_each (system, &systems.names) {
        if (strcmp(*system, "ftrace") == 0) /* the tracer's own records, which perf cannot count */
            continue;
        struct dir_listing events;
        dir_listing_read(&events, "%s%s/%s", machine_root(machine), place, *system);
        vec_each (event, &events.names) {
            const bool is_control = strcmp(*event, "enable") == 0 || strcmp(*event, "filter") == 0;
            char *name = xasprintf("%s:%s", *system, *event);
            if (!is_control && fnmatch(pattern, name, FNM_CASEFOLD) == 0)
                vec_push(&out->names, name);
            else
                free(name);
        }
        dir_listing_free(&events);
    }
    dir_listing_free(&systems);
}
