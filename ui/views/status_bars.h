/* The rows around every view: the title, the tabs, the keys that apply now, and the message. */
#pragma once

#include "ui/views/pane.h"

/* Something to click, which stands for a key. */
struct button {
    struct rect area;
    uint32_t code;
};

enum {
    MOST_BUTTONS = 48
};

struct buttons {
    struct button items[MOST_BUTTONS];
    size_t count;
};

/* The key of the button at that place, or 0. */
uint32_t buttons_at(const struct buttons *buttons, int x, int y);

/* `replay` is the recording's name, or NULL. */
void bars_draw_title(const struct scene *scene, struct canvas *canvas, struct rect line,
                     const char *replay);
void bars_draw_tabs(const struct scene *scene, struct canvas *canvas, struct rect line,
                    struct buttons *buttons);
/* The pane may be NULL. */
void bars_draw_keys(const struct scene *scene, const struct pane *pane, struct canvas *canvas,
                    struct rect line, struct buttons *buttons);
/* Over the last rows of the area. */
void bars_draw_message(const struct message *message, struct canvas *canvas, struct rect area);

/* One key and what it does, if both fit. Returns where they were drawn. */
struct rect bars_draw_key(struct canvas *canvas, struct rect *line, const char *key,
                          const char *label);
