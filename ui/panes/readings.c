/* What limits each thread, in plain words. */
#include "base/text/text.h"
#include "model/diagnose/diagnosis.h"
#include "ui/views/pane.h"

enum {
    COLUMN_KIND,
    COLUMN_EVIDENCE,
};

static const struct column_spec specs[] = {
    [COLUMN_KIND] = {"kind", "LIMIT", COLUMN_TEXT, 9, 1, false},
    [COLUMN_EVIDENCE] = {"evidence", "EVIDENCE", COLUMN_TEXT, 40, 0, true},
};

struct readings {
    struct pane pane;
    struct diagnosis items[DIAGNOSIS_MAX_THREADS];
};

static void load(struct pane *pane)
{
    struct diagnosis *items = ((struct readings *)pane)->items;
    const struct scene *scene = pane->scene;
    const size_t count =
        diagnosis_of_threads(scene->snapshot, scene_query(scene, FILTER_NONE).window, items);
    table_add_columns(&pane->table, specs, COUNT_OF(specs), 0);
    for (size_t i = 0; i < count; i++)
        table_add_row(&pane->table, items[i].thread, i, false);
    pane_set_title(pane, "What limits each thread", false);
    if (!scene->snapshot->off_cpu && scene_is_live(scene))
        pane_set_note(pane, "w adds waiting");
    if (!count)
        pane_set_vacancy(pane, "Too little evidence to say", "");
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct diagnosis *reading = &((const struct readings *)owner)->items[index];
    if (column->index == COLUMN_KIND)
        cell_set_text(cell, diagnosis_kind_name(reading->kind), ROLE_WARNING);
    else
        cell_set_text(cell, reading->text, ROLE_PLAIN);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct scene *scene = pane->scene;
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action != ACTION_ENTER || selected < 0)
        return false;
    const struct diagnosis *reading = &((struct readings *)pane)->items[selected];
    const ptrdiff_t thread = snapshot_find_thread(scene->snapshot, reading->thread);
    if (thread < 0)
        return false;
    scene->thread = reading->thread;
    text_copy(scene->thread_name, sizeof(scene->thread_name),
              scene->snapshot->threads[thread].name);
    const bool waits = reading->kind == DIAGNOSIS_BLOCKED || reading->kind == DIAGNOSIS_RUNQUEUE;
    scene_open(scene, waits ? VIEW_WAITS : VIEW_FUNCTIONS, 0);
    return true;
}

const struct pane_kind readings_pane = {
    .size = sizeof(struct readings),
    .hints = {{ACTION_ENTER, "see the evidence"}},
    .load = load,
    .read = read_cell,
    .input = input,
};
