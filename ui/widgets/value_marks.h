/* How the screen qualifies a figure, the same in every pane. The help explains the marks. */
#pragma once

#include "report/columns.h"
#include "ui/term/theme.h"

/* The mark before a figure: "?" too little measured, ">" some threads missing, "~" estimated.
 * NULL for an exact one. */
const char *event_mark(const struct snapshot_event *event, enum span span);
const char *metric_mark(const struct snapshot_metric *metric, enum span span);
/* For a row's share of the event or metric that a column shows. */
const char *column_mark(const struct snapshot *snapshot, const struct column *column,
                        enum span span);

/* Whether the margin is too wide to leave unsaid. */
bool metric_is_rough(const struct snapshot_metric *metric, enum span span);
/* For a function's figure in a column. */
const char *symbol_mark(const struct symbol_row *symbol, const struct column *column);
/* Adds "IPC 1.52 ±0.03". It leaves out a margin that is 0 or unknown. */
void add_figure_with_margin(struct buffer *out, const char *label, double value, double margin,
                            enum metric_unit unit);

/* ":u" when kernel mode is left out and the name does not say so; else empty. */
const char *user_only_suffix(const char *name, bool user_only);
/* NAN for "at least 0", which says nothing. */
double event_known_count(const struct snapshot_event *event, enum span span);
bool event_is_available(const struct snapshot_event *event);
/* Why an event has no count, in a few words. */
const char *event_absence(const struct snapshot_event *event, enum span span);
/* An event's count per second, in its unit. */
struct figure event_rate_figure(const struct snapshot_event *event, double rate);
/* In parentheses if noise can explain it. */
struct figure change_figure(double percent, bool significant);
/* "0:07", "1:02:03" */
struct figure elapsed_figure(double seconds);

enum role state_role(char state);
