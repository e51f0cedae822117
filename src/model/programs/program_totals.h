/* The runs of each program, summed as PROGRAM records arrive. */
#pragma once

#include "model/storage/snapshot_storage.h"
#include "stream/record.h"

struct summed_program;

/* A zeroed one is empty. */
struct program_totals {
    VEC(struct summed_program) all;
    struct map index; /* by the hash of the name */
    bool known;
    bool open_incomplete;
    bool incomplete[SPAN_COUNT];
};

void program_totals_take(struct program_totals *totals, const struct program_record *record);
void program_totals_close(struct program_totals *totals);
void program_totals_zero(struct program_totals *totals);
void program_totals_publish(const struct program_totals *totals, struct snapshot_storage *storage);
void program_totals_free(struct program_totals *totals);
