/* One row of the table in views.c. It is all that the rest of the screen knows about a view. */
#pragma once

#include "base/measure/evidence_kind.h"
#include "ui/term/canvas.h"

struct pane_layout;

/* Only a view that other code opens by name needs one of these. */
enum view_id {
    VIEW_UNNAMED,
    VIEW_THREADS,
    VIEW_FUNCTIONS,
    VIEW_TREE,
    VIEW_FLAME,
    VIEW_WAITS,
    VIEW_MEMORY,
    VIEW_EVENTS,
    VIEW_OUTPUT,
    VIEW_SYSCALLS,
    VIEW_CALLERS,
    VIEW_ANNOTATE,
};

enum view_need {
    NEEDS_NOTHING,
    NEEDS_CHILD,    /* it has a tab only if perftop launched the target */
    NEEDS_EVIDENCE, /* it has a tab only once its evidence is gathered */
    NEEDS_FUNCTION, /* it has no tab, and is opened on a selected function */
};

/* Which stacks a view shows. A view that is opened from it starts on the same ones. */
enum view_stacks {
    SHOWS_CPU,
    SHOWS_WAITS,
    SHOWS_EITHER,    /* the user switches between them */
    SHOWS_INHERITED, /* those of the view that it was opened from */
};

struct view {
    const char *title;
    char key; /* or 0: its tab, and the keys for the previous and next view, still reach it */
    bool hints_next_pane; /* the bottom row names the key that moves between its panes */
    enum view_id id;
    enum view_need needs;
    enum evidence_kind evidence; /* for NEEDS_EVIDENCE */
    enum view_stacks stacks;
    const char *help;
    const char *brief; /* the title where the tabs would not fit otherwise, or NULL */
    /* Either the one pane that fills the view, or a function that places several. */
    const struct pane_kind *pane;
    void (*arrange)(struct pane_layout *layout, struct canvas *canvas, struct rect area);
};
