/* Which modules have names in a run. Where only one of two runs has a module's symbols, its
 * functions seem to come or go, and must not be compared. */
#pragma once

#include "base/map.h"
#include "model/compare/comparison.h"

struct name_coverage {
    struct map modules[2];  /* for each side, by the hash of the file's name */
    bool stray[2];          /* the side has a nameless module that the other lacks */
    const char *lacking[2]; /* the side's heaviest module that only the other has names for */
};

struct name_coverage name_coverage_of(const struct comparison *comparison);
void name_coverage_free(struct name_coverage *coverage);

/* Whether the module's code has names on one side, and may be nameless on the other. */
bool name_coverage_differs(const struct name_coverage *coverage, const struct module *module);
