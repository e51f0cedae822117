/* A condition or semaphore does not say whether its waiter wants room or work. Names often do. */
#pragma once

#include "model/diagnose/wait_site.h"

enum queue_side {
    SIDE_UNKNOWN,
    SIDE_PUTS,
    SIDE_TAKES,
};

/* By the nearest function with a telling name, else by the name of the object waited on. */
enum queue_side queue_side_of(const struct snapshot *snapshot, uint32_t stack, const char *object);
