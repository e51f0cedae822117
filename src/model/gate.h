/* Gates: formulas that fail a run when they are true, or cannot be measured in full. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/diff.h"

struct gate;

/* Over a diff every name must start with "old." or "new.", and over a summary none may. */
struct gate *gate_parse(const char *formula, bool over_diff, struct error *err);
void gate_free(struct gate *gate);
/* Gives each name a second spelling, for runs that lack the first. `respell` returns one for the
 * gate to free, or NULL. Call it at most once. */
void gate_respell(struct gate *gate, char *(*respell)(const char *name));

/* True if it passes. It adds one line to `why`, without a newline: the values if it fails, and any
 * caveat if it passes. */
bool gate_passes(const struct gate *gate, const struct snapshot *summary, struct buffer *why);
bool gate_passes_diff(const struct gate *gate, const struct diff *diff, struct buffer *why);
