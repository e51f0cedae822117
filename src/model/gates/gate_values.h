/* What each name in a --fail-if formula stands for. */
#pragma once

#include "base/text/did_you_mean.h"
#include "model/gates/gate_value.h"

/* `spelling` is another for the name, or NULL. */
struct gate_value gate_value_of(const struct snapshot *summary, const char *name,
                                const char *spelling, const struct gate_context *context);
/* 1 if the figure changed by more than noise explains, else 0. */
struct gate_value gate_significance_of(const char *name, const char *spelling,
                                       const struct gate_context *context);
void gate_offer_names(const struct snapshot *summary, struct did_you_mean *nearest);
