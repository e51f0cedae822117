/* A dialog for picking from a list, which narrows as the user types. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

struct picker;

struct picker_kind {
    const char *title;
    const char *verb;        /* what Enter does */
    const char *toggle_verb; /* what Space does, or NULL */
    bool tries_events;       /* shows whether each visible event opens */
    bool takes_any_text;     /* text that matches no row is a choice too */
    /* Each returns whether it succeeded. Enter then closes the dialog. */
    bool (*pick)(struct view_state *state, const char *name);
    /* `checked` is the names that will then be checked, separated by commas. */
    bool (*toggle)(struct view_state *state, const char *name, const char *checked);
};

struct picker *picker_create(struct view_state *state, const struct picker_kind *kind);
/* The choice must outlive the picker. */
void picker_add(struct picker *picker, const struct ui_choice *choice, bool checked);
/* Copies the choice and its strings. */
void picker_add_copy(struct picker *picker, struct ui_choice choice, bool checked);
/* Selects the named choice, if there is one, and hands the picker over as a dialog. */
struct dialog *picker_open(struct picker *picker, const char *selected);
