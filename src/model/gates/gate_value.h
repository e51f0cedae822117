/* The value of one name in a --fail-if formula. */
#pragma once

#include "model/compare/diff.h"
#include "model/gates/function_finder.h"

/* A name's value, or why it has none that a condition may rest on. */
struct gate_value {
    double value;
    const char *flaw;
    const char *detail;
    double margin;
    double hidden;    /* how much more it may be, in stacks that lack callers */
    bool much_hidden; /* too much to tell a change by */
    bool user_only;
    bool scaled;   /* it rests on a count that was scaled for multiplexing */
    bool sampled;  /* its margin is that of sampling */
    bool hardware; /* it needs a hardware counter */
    bool unknown;  /* the run has nothing of that name */
    /* What to say of it if the gate passes, after its name; or NULL. */
    const char *caveat;
};

/* What can show that a function without samples exists. Any of it may be left out. */
struct gate_context {
    const struct diff *diff;
    struct function_finder finder;
};

static inline struct gate_value gate_judge(double value, bool partial, bool low_coverage,
                                           const char *reason, bool user_only)
{
    const char *flaw = isnan(value)   ? "was not measured"
                       : partial      ? "is partial"
                       : low_coverage ? "has too little coverage to trust"
                                      : NULL;
    return (struct gate_value){
        .value = value, .flaw = flaw, .detail = reason, .user_only = user_only};
}

static inline struct gate_value gate_missing(const char *reason)
{
    return gate_judge(NAN, false, false, reason, false);
}
