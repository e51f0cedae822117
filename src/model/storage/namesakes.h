/* Labels for the functions of one module that share a name but are defined in different places,
 * such as "helper [a.c]" and "helper [b.c]". A label says no more than it must, so it grows when
 * another namesake appears. A reader gives the number of functions that it knows of, and gets the
 * label of that moment, so that a snapshot never changes. */
#pragma once

#include "base/map.h"
#include "model/snapshot.h"

/* A zeroed one is empty. */
struct namesakes {
    struct map definitions; /* by module, name, file and line */
    struct map holders;     /* a module and a label, to the first definition that had it */
};

struct definition;

/* For the writer alone, with each function in turn. The function must stay in place. NULL if its
 * file is unknown. */
const struct definition *namesakes_add(struct namesakes *namesakes,
                                       const struct function *function);
void namesakes_free(struct namesakes *namesakes);

/* For any thread. */
const char *definition_label(const struct definition *definition, uint32_t function_count);
