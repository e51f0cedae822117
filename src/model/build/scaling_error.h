/* How far off the counts that were scaled for multiplexing may be, alone and together.
 *
 * The evidence is how each event's rate changes from one subtotal to the next. Events of one group
 * change together, so the covariances make their ratio tighter than one across groups.
 * docs/margins.md gives the method and its limits. */
#pragma once

#include "model/storage/snapshot_storage.h"
#include "stream/record.h"

/* Events are named by their positions. It is NULL until the first subtotal, and is freed with
 * free(). Every function but the first takes NULL for "no evidence". */
struct scaling_error;

void scaling_error_take(struct scaling_error **error, size_t event,
                        const struct subtotal_record *subtotal);
/* `intervals` holds each event's figures for the interval that ends. */
void scaling_error_close(struct scaling_error *error, const struct event_figures *intervals,
                         size_t count);
/* Forgets one event's total. */
void scaling_error_zero(struct scaling_error *error, size_t event);

/* The margin of an event whose figures over this span are given. */
double scaling_error_margin(const struct scaling_error *error, size_t event,
                            const struct event_figures *figures, enum span span);
/* The correlation between the errors of two events, given their margins, which are not 0. */
double scaling_error_correlation(const struct scaling_error *error, const size_t events[2],
                                 const double margins[2], enum span span);
