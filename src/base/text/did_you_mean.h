/* Finds the names that a typo was meant to be. */
#pragma once

#include <stddef.h>

enum {
    DID_YOU_MEAN_COUNT = 3,
    DID_YOU_MEAN_NAME_SIZE = 96, /* longer names are not compared */
};

/* Start with `{.typed = text}`. */
struct did_you_mean {
    const char *typed;
    size_t count;
    struct {
        char name[DID_YOU_MEAN_NAME_SIZE];
        size_t distance;
    } best[DID_YOU_MEAN_COUNT];
};

void did_you_mean_offer(struct did_you_mean *nearest, const char *name);
/* "a", "a or b", "a, b or c"; NULL if nothing came close. The caller frees it. */
char *did_you_mean_text(const struct did_you_mean *nearest);
