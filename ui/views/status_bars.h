/* The rows around every view: the title, the tabs, the keys that apply now, and the message. */
#pragma once

#include "ui/views/pane.h"

/* Something to click, which stands for a key or for a view. */
struct button {
    struct rect area;
    uint32_t code;
    const struct view *view;
};

typedef VEC(struct button) button_list;

void status_draw_title(const struct view_state *state, struct canvas *canvas, struct rect line,
                       bool replay);
void status_draw_tabs(const struct view_state *state, struct canvas *canvas, struct rect line,
                      button_list *buttons);
/* The pane may be NULL. */
void status_draw_keys(const struct view_state *state, const struct pane *pane,
                      struct canvas *canvas, struct rect line, button_list *buttons);
/* Over the last rows of the area. */
void status_draw_message(const struct message *message, struct canvas *canvas, struct rect area);

/* One key and what it does, if both fit. Returns where they were drawn. */
struct rect status_draw_key(struct canvas *canvas, struct rect *line, const char *key,
                            const char *label);
