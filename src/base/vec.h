/* A typed growable array. A zeroed one is empty. Growing moves the items, and the macros evaluate
 * the vector more than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                                                                   \
    ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted), vec_item_size(vec)))

/* The item may be a compound literal. */
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, (vec)->count + 1), (vec)->items[(vec)->count] = (__VA_ARGS__),               \
     (void)(vec)->count++)

/* Declares `item`, a pointer to each item in turn. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)

/* For a vector of pointers, none of them NULL: declares `item`, each pointer in turn. */
#define vec_each_pointer(item, vec)                                                                \
    for (__typeof__(*(vec)->items) *item##_at = (vec)->items, item;                                \
         item##_at && item##_at < (vec)->items + (vec)->count && (item = *item##_at); item##_at++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec)                                                                              \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

NEVER_NULL void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
