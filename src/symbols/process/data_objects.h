/* Names what a data address lies in: a global variable, the heap, a thread's stack or a file. */
#pragma once

#include "symbols/process/locator.h"

/* A zeroed one is empty. */
struct data_objects {
    struct map by_key;
};

void data_objects_free(struct data_objects *objects);

/* `process` may be NULL. */
void data_objects_note_stack(struct process_maps *process, uint64_t stack_pointer,
                             const char *thread_name);
const struct data_object *data_objects_locate(struct data_objects *objects, struct locator *locator,
                                              struct process_maps *process, uint64_t address);
