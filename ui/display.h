/* The whole screen, apart from the terminal: input in, a canvas out. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/views/pane_layout.h"
#include "ui/views/status_bars.h"

struct display {
    struct view_state state;
    struct pane_layout layout;
    struct dialog *dialog; /* or NULL */
    button_list buttons;
    struct canvas canvas;
    int colors;
    bool replay;
    VEC(struct input) early; /* typed before the first snapshot */
    bool early_text;         /* those keys have opened a line of text, in which q is a letter */
};

/* The display points into itself, so it must not move afterwards. */
void display_init(struct display *display, const struct ui_options *options, int colors, bool utf8);
void display_free(struct display *display);

/* Returns whether the screen changed. The first snapshot also runs the keys typed before it. */
bool display_take_snapshot(struct display *display, const struct snapshot *snapshot);
void display_draw(struct display *display, int width, int height);
/* Returns false to quit. */
bool display_input(struct display *display, struct input input);
/* Closes the dialog that is open. The new one may be NULL. */
void display_set_dialog(struct display *display, struct dialog *dialog);
