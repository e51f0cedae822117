#include "ui/views/pane_layout.h"

void layout_free(struct pane_layout *layout)
{
    vec_each (pane, &layout->panes)
        pane_destroy(*pane);
    vec_free(&layout->panes);
    vec_free(&layout->placed);
    map_free(&layout->focus);
}

struct pane *layout_pane(struct pane_layout *layout, const struct pane_kind *kind)
{
    vec_each (pane, &layout->panes)
        if ((*pane)->kind == kind)
            return *pane;
    struct pane *pane = pane_create(kind, layout->state);
    vec_push(&layout->panes, pane);
    return pane;
}

enum pane_border layout_border(const struct canvas *canvas)
{
    return canvas->height >= LAYOUT_ROOMY ? BORDER_BOX : BORDER_RULE;
}

int layout_height(struct pane_layout *layout, const struct pane_kind *kind, enum pane_border border)
{
    return pane_height(layout_pane(layout, kind), border);
}

void layout_place(struct pane_layout *layout, const struct pane_kind *kind, struct rect area,
                  enum pane_border border)
{
    if (area.width > 0 && area.height > 0)
        vec_push(&layout->placed, (struct placed_pane){layout_pane(layout, kind), area, border});
}

static size_t focus_position(const struct pane_layout *layout)
{
    const struct pane *focused =
        map_get_pointer(&layout->focus, (uintptr_t)layout->state->location.view);
    for (size_t i = 0; i < layout->placed.count; i++)
        if (layout->placed.items[i].pane == focused)
            return i;
    return 0;
}

void layout_draw(struct pane_layout *layout, struct canvas *canvas)
{
    for (size_t i = 0; i < layout->placed.count; i++) {
        const struct placed_pane *placed = &layout->placed.items[i];
        pane_draw(placed->pane, canvas, placed->area, placed->border, i == focus_position(layout));
    }
}

struct pane *layout_focused(const struct pane_layout *layout)
{
    return layout->placed.count ? layout->placed.items[focus_position(layout)].pane : NULL;
}

static void focus_on(struct pane_layout *layout, size_t position)
{
    map_put_pointer(&layout->focus, (uintptr_t)layout->state->location.view,
                    layout->placed.items[position].pane);
}

void layout_move_focus(struct pane_layout *layout, int step)
{
    const size_t count = layout->placed.count;
    if (count)
        focus_on(layout, (focus_position(layout) + count + (size_t)step) % count);
}

bool layout_focus_at(struct pane_layout *layout, int x, int y)
{
    for (size_t i = 0; i < layout->placed.count; i++) {
        if (rect_contains(layout->placed.items[i].area, x, y)) {
            focus_on(layout, i);
            return true;
        }
    }
    return false;
}
