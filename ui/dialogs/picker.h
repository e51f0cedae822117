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
    bool (*pick)(struct scene *scene, const struct picker *picker, const char *name);
    bool (*toggle)(struct scene *scene, const struct picker *picker, const char *name);
};

struct picker *picker_create(struct scene *scene, const struct picker_kind *kind);
/* The choice must outlive the picker. */
void picker_add(struct picker *picker, const struct ui_choice *choice, bool checked);
/* For strings that may not. */
void picker_add_copy(struct picker *picker, struct ui_choice choice, bool checked);
/* Selects the named choice, if there is one, and hands the picker over as a dialog. */
struct dialog *picker_open(struct picker *picker, const char *selected);

/* The checked names, separated by commas, as they would be after toggling one. The caller frees
 * them. */
char *picker_checked_after(const struct picker *picker, const char *toggled);
