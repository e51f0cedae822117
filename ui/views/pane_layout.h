/* The panes on the screen: which the current view has placed where, and which has the focus. A pane
 * is made when first needed, and keeps its selection and order from view to view. */
#pragma once

#include "ui/views/pane.h"

enum {
    STAGE_MOST_PLACED = 6
};

struct placement {
    struct pane *pane;
    struct rect area;
    enum frame frame;
};

struct stage {
    struct scene *scene;
    VEC(struct pane *) panes;
    const struct pane_kind *focus[VIEW_COUNT]; /* NULL for the view's first pane */
    struct placement placed[STAGE_MOST_PLACED];
    size_t placed_count;
};

void stage_free(struct stage *stage);
struct pane *stage_pane(struct stage *stage, const struct pane_kind *kind);

/* To draw: stage_clear, then stage_place in the order of Tab, then stage_draw. */
void stage_clear(struct stage *stage);
void stage_place(struct stage *stage, const struct pane_kind *kind, struct rect area,
                 enum frame frame);
void stage_draw(struct stage *stage, struct canvas *canvas);

/* NULL if no pane fits on the screen. */
struct pane *stage_focused(const struct stage *stage);
void stage_move_focus(struct stage *stage, int step);
/* Focuses the pane under the mouse, and returns whether there is one. */
bool stage_focus_at(struct stage *stage, int x, int y);
