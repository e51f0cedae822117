#include "model/syscalls/syscall_buckets.h"

#include <math.h>

#include "model/syscalls/syscalls.h"

void syscall_buckets_add(struct bucket_table *table, struct dictionary *dictionary,
                         struct bucket_key key, const struct syscall_record *record)
{
    const double figures[SYSCALL_FIGURES] = {
        [SYSCALL_COUNT] = record->count,       [SYSCALL_NS] = record->ns,
        [SYSCALL_ERRORS] = record->errors,     [SYSCALL_BYTES] = record->bytes,
        [SYSCALL_SEEN] = (double)record->seen, [SYSCALL_COST_NS] = record->cost_ns,
    };
    key.kind = BUCKET_SYSCALL;
    key.stack = dictionary_check(dictionary, DICTIONARY_STACKS, record->stack);
    key.subject = dictionary_add_label(dictionary, record->name);
    key.address = dictionary_add_label(dictionary, record->object);
    key.shallow = record->estimated;
    for (key.source = 0; key.source < SYSCALL_FIGURES; key.source++) {
        const double figure = figures[key.source];
        if (figure >= 0 && isfinite(figure))
            bucket_table_add(table, &(struct bucket){.key = key,
                                                     .weight = figure,
                                                     .count = (double)record->seen,
                                                     .recent_weight = (float)figure});
    }
}
