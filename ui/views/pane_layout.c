#include "ui/views/pane_layout.h"

void stage_free(struct stage *stage)
{
    vec_each (pane, &stage->panes)
        pane_destroy(*pane);
    vec_free(&stage->panes);
}

struct pane *stage_pane(struct stage *stage, const struct pane_kind *kind)
{
    vec_each (pane, &stage->panes)
        if ((*pane)->kind == kind)
            return *pane;
    struct pane *pane = pane_create(kind, stage->scene);
    vec_push(&stage->panes, pane);
    return pane;
}

void stage_clear(struct stage *stage)
{
    stage->placed_count = 0;
}

void stage_place(struct stage *stage, const struct pane_kind *kind, struct rect area,
                 enum frame frame)
{
    if (area.width > 0 && area.height > 0 && stage->placed_count < STAGE_MOST_PLACED)
        stage->placed[stage->placed_count++] =
            (struct placement){stage_pane(stage, kind), area, frame};
}

static size_t focus_position(const struct stage *stage)
{
    for (size_t i = 0; i < stage->placed_count; i++)
        if (stage->placed[i].pane->kind == stage->focus[stage->scene->place.view])
            return i;
    return 0;
}

void stage_draw(struct stage *stage, struct canvas *canvas)
{
    for (size_t i = 0; i < stage->placed_count; i++) {
        const struct placement *placed = &stage->placed[i];
        pane_draw(placed->pane, canvas, placed->area, placed->frame, i == focus_position(stage));
    }
}

struct pane *stage_focused(const struct stage *stage)
{
    return stage->placed_count ? stage->placed[focus_position(stage)].pane : NULL;
}

static void focus_on(struct stage *stage, size_t position)
{
    stage->focus[stage->scene->place.view] = stage->placed[position].pane->kind;
}

void stage_move_focus(struct stage *stage, int step)
{
    const size_t count = stage->placed_count;
    if (count)
        focus_on(stage, (focus_position(stage) + count + (size_t)step) % count);
}

bool stage_focus_at(struct stage *stage, int x, int y)
{
    for (size_t i = 0; i < stage->placed_count; i++) {
        if (rect_contains(stage->placed[i].area, x, y)) {
            focus_on(stage, i);
            return true;
        }
    }
    return false;
}
