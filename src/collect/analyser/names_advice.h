/* Decides when code without useful names has enough of the samples to earn a notice. */
#pragma once

#include "base/map.h"
#include "collect/notices.h"
#include "symbols/symbolizer.h"

/* A zeroed one is empty. */
struct names_advice {
    struct map all;      /* module → samples */
    struct map nameless; /* the same, for its code that has no name */
    struct map one_row;  /* the modules with a single row for all their nameless code */
    bool imported;       /* the samples are a perf.data file's, so no more will come */
    uint64_t samples;
    uint32_t advised; /* the module whose missing symbols the notice is about */
    bool mangled;     /* a sample fell in a language that mangles its names */
};

void names_advice_count(struct names_advice *advice, const struct code_function *function);
/* Once an interval. */
void names_advice_update(struct names_advice *advice, struct symbolizer *symbolizer,
                         struct notices *notices);
void names_advice_free(struct names_advice *advice);
