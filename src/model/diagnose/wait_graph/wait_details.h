/* Gives the rows of a table of waits their longest wait, p99, object and waker. */
#pragma once

#include "model/diagnose/blocking_or_idle.h"

/* The key under which `row_of` holds a row's index, plus one. */
uint64_t wait_details_key(const char *thread_name, uint32_t stack);

void wait_details_fill(struct stack_table *table, const struct map *row_of,
                       const struct snapshot *snapshot, const struct query *query);
