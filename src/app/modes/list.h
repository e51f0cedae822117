/* --list: this machine's events and metric sets, as text. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "events/plan.h"
#include "kernel/kernel.h"

/* Adds those that match `pattern` (NULL: all), and whether each really opens. A pattern is a
 * substring or a shell glob, in any letter case. Fails if nothing matches. `own` holds the
 * user's metrics and sets, or is NULL. */
bool list_events(const struct machine *machine, const struct kernel *kernel,
                 const struct plan_request *own, const char *pattern, struct buffer *out,
                 struct error *err);

/* Names alone, one a line, for shell completion. They open nothing. */
void list_event_names(const struct machine *machine, struct buffer *out);
void list_metric_set_names(const struct machine *machine, struct buffer *out);
