/* A dialog lies over the view and takes every key until it closes. */
#pragma once

#include "ui/input/keys.h"
#include "ui/term/canvas.h"

enum dialog_outcome {
    DIALOG_OPEN,
    DIALOG_CLOSED,
    DIALOG_QUIT,
};

/* The first member of each kind's own struct. */
struct dialog {
    const struct dialog_kind *kind;
};

struct dialog_kind {
    /* `body` is the view's area, and `keys` the bottom row. */
    void (*draw)(struct dialog *dialog, struct canvas *canvas, struct rect body, struct rect keys);
    enum dialog_outcome (*input)(struct dialog *dialog, struct input *input);
    /* Optional: does a little slow work if it is due, sets `changed` if that shows, and returns the
     * milliseconds until more is due, or -1. */
    int (*work)(struct dialog *dialog, bool *changed);
    /* Optional: frees what the dialog holds, but not the dialog itself. */
    void (*destroy)(struct dialog *dialog);
};
