/* Finds the names that a typo was meant to be. */
#pragma once

#include <stddef.h>

enum {
    NEAREST_COUNT = 3,
    NEAREST_NAME_SIZE = 96, /* longer names are not compared */
};

/* Start with `{.typed = text}`. */
struct nearest {
    const char *typed;
    size_t count;
    struct {
        char name[NEAREST_NAME_SIZE];
        size_t distance;
    } best[NEAREST_COUNT];
};

void nearest_offer(struct nearest *nearest, const char *name);
/* "a", "a or b", "a, b or c"; NULL if nothing came close. The caller frees it. */
char *nearest_text(const struct nearest *nearest);
