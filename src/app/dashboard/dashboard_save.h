/* What the dashboard's P and W keys write. Each says in `message` what went where. */
#pragma once

#include "app/settings/settings.h"
#include "events/plan.h"
#include "model/query/query.h"

/* The screen as text and its figures as JSON, in new files in the working directory; and,
 * unless `stacks` is NULL, the stacks that it selects, folded. */
bool dashboard_save_snapshot(const struct snapshot *snapshot, enum span span,
                             const struct query *stacks, const char *screen, struct buffer *message,
                             struct error *err);

/* What was counted; NULL in a replay, where the file keeps its own. */
struct saved_counting {
    const struct snapshot *snapshot;
    const struct plan_view *defaults; /* what is counted without -e, or NULL */
    const char *metric_sets;          /* or NULL */
    const char *const *metrics;       /* each --metric */
    size_t metric_count;
};

bool dashboard_save_settings(const struct settings *settings, const struct saved_counting *counting,
                             const struct ui_preferences *preferences, struct buffer *message,
                             struct error *err);
