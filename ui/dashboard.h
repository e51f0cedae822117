/* The whole screen, apart from the terminal: input in, a canvas out. */
#pragma once

#include "ui/bars.h"
#include "ui/dialog.h"
#include "ui/stage.h"

enum {
    DASHBOARD_CHROME_ROWS = 4 /* that a launched program's terminal does not get */
};

struct dashboard {
    struct scene scene;
    struct stage stage;
    struct dialog *dialog; /* or NULL */
    struct buttons buttons;
    struct canvas canvas;
    enum theme theme;
    int colors;
    char *replay; /* the recording's name, or NULL */
};

/* It must not move afterwards. */
void dashboard_init(struct dashboard *dashboard, const struct ui_options *options, int colors,
                    bool utf8);
void dashboard_free(struct dashboard *dashboard);

void dashboard_draw(struct dashboard *dashboard, int width, int height);
/* False to quit. */
bool dashboard_input(struct dashboard *dashboard, struct input input);
/* Closes the dialog that is open. The new one may be NULL. */
void dashboard_set_dialog(struct dashboard *dashboard, struct dialog *dialog);
