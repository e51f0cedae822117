#include "model/programs/program_totals.h"

#include "base/text/text.h"
#include "model/programs/command_line.h"
#include "model/storage/sample_scan.h"

struct summed_program {
    struct snapshot_program shown; /* it holds a reference to its command */
    struct program_figures open;
};

static void take_longest(struct snapshot_program *shown, const struct program_record *record)
{
    const char *command = record->longest_command;
    shown->varied |= record->varied || (*command && shown->longest_command &&
                                        strcmp(command, shown->longest_command) != 0);
    if ((double)record->longest_ns <= shown->longest_ns)
        return;
    shown->longest_ns = (double)record->longest_ns;
    refcount_release(shown->longest_command);
    shown->longest_command = command_keep(command);
}

void program_totals_take(struct program_totals *totals, const struct program_record *record)
{
    struct summed_program fresh = {0};
    text_copy(fresh.shown.name, PROGRAM_NAME_SIZE, record->name);
    if (totals->all.count >= PROGRAMS_MOST && !map_get(&totals->index, hash_text(fresh.shown.name)))
        text_copy(fresh.shown.name, PROGRAM_NAME_SIZE, OTHER_PROGRAMS);
    struct summed_program *program =
        vec_find_or_add(&totals->all, &totals->index, hash_text(fresh.shown.name), fresh);
    program->open.runs += record->runs;
    program->open.started += (double)record->forks + record->spawns;
    program->open.ended += record->ended;
    program->open.life_ns += (double)record->life_ns;
    program->open.waited_ns += (double)record->waited_ns;
    program->shown.spawned |= record->spawns > 0;
    program->shown.in_sequence |= record->in_sequence;
    if (*record->waiter)
        text_copy(program->shown.waiter, PROGRAM_NAME_SIZE, record->waiter);
    take_longest(&program->shown, record);
    totals->open_incomplete |= record->incomplete;
    totals->known = true;
}

void program_totals_close(struct program_totals *totals)
{
    vec_each (program, &totals->all) {
        struct program_figures *total = &program->shown.figures[SPAN_TOTAL];
        struct program_figures *last = &program->shown.figures[SPAN_INTERVAL];
        *last = program->open;
        program->open = (struct program_figures){0};
        total->runs = fmax(total->runs + last->runs, 0);
        total->started = fmax(total->started + last->started, 0);
        total->ended += last->ended;
        total->life_ns += last->life_ns;
        total->waited_ns += last->waited_ns;
        last->runs = fmax(last->runs, 0);
        last->started = fmax(last->started, 0);
    }
    totals->incomplete[SPAN_INTERVAL] = totals->open_incomplete;
    totals->incomplete[SPAN_TOTAL] |= totals->open_incomplete;
    totals->open_incomplete = false;
}

void program_totals_zero(struct program_totals *totals)
{
    const bool known = totals->known;
    program_totals_free(totals);
    *totals = (struct program_totals){.known = known};
}

void program_totals_publish(const struct program_totals *totals, struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    struct snapshot_program *shown = storage_allocate(storage, totals->all.count, sizeof(*shown));
    snapshot->programs = shown;
    snapshot->program_count = totals->all.count;
    snapshot->runs_counted = totals->known;
    memcpy(snapshot->runs_incomplete, totals->incomplete, sizeof(totals->incomplete));
    vec_each (program, &totals->all) {
        *shown++ = program->shown;
        if (program->shown.longest_command)
            storage_hold(storage, program->shown.longest_command);
    }
}

void program_totals_free(struct program_totals *totals)
{
    vec_each (program, &totals->all)
        refcount_release(program->shown.longest_command);
    vec_free(&totals->all);
    map_free(&totals->index);
}
