/* The names and stacks of one run.
 *
 * Entries are only ever added, and never move, so a snapshot reads those that it knows of without
 * a lock while the model adds more. Entry 0 of each table stands for "unknown", which is also what
 * a bad id, or one past a table's limit, becomes. */
#pragma once

#include "base/text/formula.h"
#include "model/query/query.h"
#include "stream/record.h"

struct call_frame {
    uint32_t caller;
    uint32_t function;
    uint32_t owner; /* the nearest function that is not inlined: it bears the self cost */
    uint32_t depth; /* 1 for the outermost */
};

struct accessed_object {
    const char *name;
    const char *module;
    enum data_kind kind;
};

enum dictionary_table {
    DICTIONARY_MODULES,
    DICTIONARY_FUNCTIONS,
    DICTIONARY_STACKS,
    DICTIONARY_OBJECTS,
    DICTIONARY_LABELS,
    DICTIONARY_TABLES,
};

struct dictionary;

/* The caller releases it with refcount_release. */
struct dictionary *dictionary_create(void);

/* For the writer alone. Each definition must have the id that dictionary_size gives. */
uint32_t dictionary_size(const struct dictionary *dictionary, enum dictionary_table table);
uint32_t dictionary_check(const struct dictionary *dictionary, enum dictionary_table table,
                          uint32_t id);
void dictionary_add_module(struct dictionary *dictionary, const struct module_record *record);
void dictionary_add_function(struct dictionary *dictionary, const struct function_record *record);
void dictionary_add_stack(struct dictionary *dictionary, const struct stack_record *record);
void dictionary_add_object(struct dictionary *dictionary, const struct object_record *record);
/* A number for a thread's name or a load's source. The empty text is 0. */
uint32_t dictionary_add_label(struct dictionary *dictionary, const char *text);
/* These two keep one copy of each text for as long as the dictionary lives. */
const char *dictionary_keep(struct dictionary *dictionary, const char *text);
const struct formula *dictionary_keep_formula(struct dictionary *dictionary, const char *text);

/* For any thread, with an id that was checked. */
const struct function *dictionary_function(const struct dictionary *dictionary, uint32_t id);
/* What tells one of its functions from its namesakes among the first `function_count`. */
const char *dictionary_function_label(const struct function *function, uint32_t function_count);
const struct call_frame *dictionary_frame(const struct dictionary *dictionary, uint32_t stack);
const struct function *dictionary_owner(const struct dictionary *dictionary, uint32_t stack);
const struct accessed_object *dictionary_object(const struct dictionary *dictionary, uint32_t id);
const char *dictionary_label(const struct dictionary *dictionary, uint32_t id);
