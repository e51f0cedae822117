/* The panes on the screen: which the current view has placed where, and which has the focus. A pane
 * is made when first needed, and keeps its selection and order from view to view. */
#pragma once

#include "base/map.h"
#include "ui/views/pane.h"

enum {
    LAYOUT_WIDE = 116, /* columns enough for two tables */
    LAYOUT_ROOMY = 36, /* rows enough to spend some on boxes */
    LAYOUT_LEAST_PANE_HEIGHT = 4,
};

struct placed_pane {
    struct pane *pane;
    struct rect area;
    enum pane_border border;
};

struct pane_layout {
    struct view_state *state;
    VEC(struct pane *) panes;
    struct map focus; /* from a view to its focused pane, once that is not its first */
    VEC(struct placed_pane) placed;
};

void layout_free(struct pane_layout *layout);
struct pane *layout_pane(struct pane_layout *layout, const struct pane_kind *kind);
enum pane_border layout_border(const struct canvas *canvas);
/* The height that shows every row of a pane. */
int layout_height(struct pane_layout *layout, const struct pane_kind *kind,
                  enum pane_border border);

/* To draw, empty `placed`, place the panes in the order of Tab, and call layout_draw. */
void layout_place(struct pane_layout *layout, const struct pane_kind *kind, struct rect area,
                  enum pane_border border);
void layout_draw(struct pane_layout *layout, struct canvas *canvas);

/* NULL if no pane fits on the screen. */
struct pane *layout_focused(const struct pane_layout *layout);
void layout_move_focus(struct pane_layout *layout, int step);
/* Focuses the pane under the mouse, and returns whether there is one. */
bool layout_focus_at(struct pane_layout *layout, int x, int y);
