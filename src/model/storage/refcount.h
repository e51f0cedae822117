/* Reference-counted memory, which the model shares with its snapshots. */
#pragma once

#include "base/alloc.h"

/* Zeroed, with one reference. `finish`, unless NULL, runs before the memory is freed. */
NEVER_NULL void *refcount_create(size_t size, void (*finish)(void *object));
void refcount_retain(const void *object);  /* NULL is fine */
void refcount_release(const void *object); /* NULL is fine */
