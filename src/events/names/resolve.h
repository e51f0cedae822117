/* Turns a name into an event. Each source of names is one function in the table in resolve.c. */
#pragma once

#include "events/names/resolved_event.h"

/* Opens nothing. An event that cannot exist here is found, but has no parts and is unavailable.
 * LOOKUP_UNKNOWN leaves `err` alone. */
enum lookup event_resolve(const struct machine *machine, const char *name,
                          struct resolved_event **out, struct error *err);
/* The same for a name in perftop's own tables. It never runs perf, so built-in metrics cost nothing
 * more, and mean the same, with perf or without. */
enum lookup event_resolve_builtin(const struct machine *machine, const char *name,
                                  struct resolved_event **out, struct error *err);
/* The same, only to see whether the event opens. It saves running an old perf for each name, so a
 * filter may lack its upper bits: never count the result. */
enum lookup event_resolve_for_trial(const struct machine *machine, const char *name,
                                    struct resolved_event **out, struct error *err);
