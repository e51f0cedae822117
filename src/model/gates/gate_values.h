/* What each name in a --fail-if formula stands for. */
#pragma once

#include "base/text/did_you_mean.h"
#include "model/compare/diff.h"

/* A name's value, or why it has none that a condition may rest on. */
struct gate_value {
    double value;
    const char *flaw;
    const char *detail;
    double margin;
    bool user_only;
    bool scaled;   /* it rests on a count that was scaled for multiplexing */
    bool sampled;  /* its margin is that of sampling */
    bool hardware; /* it needs a hardware counter */
    bool unknown;  /* the run has nothing of that name */
    /* What to say of it if the gate passes, after its name; or NULL. */
    const char *caveat;
};

/* `spelling` is another for the name, or NULL. */
struct gate_value gate_value_of(const struct snapshot *summary, const char *name,
                                const char *spelling);
/* 1 if the figure changed by more than noise explains, else 0. */
struct gate_value gate_significance_of(const struct diff *diff, const char *name,
                                       const char *spelling);
void gate_offer_names(const struct snapshot *summary, struct did_you_mean *nearest);
