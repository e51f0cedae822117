/* The dashboard. The application owns the loop, the signals and the data; this module owns the
 * terminal. Main thread only. */
#pragma once

#include "ui/backend.h"

enum ui_outcome {
    UI_CONTINUE,
    UI_QUIT,
    UI_PICKED,  /* see ui_picked_process */
    UI_HUNG_UP, /* the terminal is gone */
};

struct ui;

/* Whether TERM names a terminal that can show the dashboard. */
bool ui_terminal_usable(int fd, struct error *err);
/* Checks a theme, sort and columns from a settings file. Needs no terminal. */
bool ui_check_preferences(const struct ui_preferences *preferences, struct error *err);

/* Installs no signal handlers; Ctrl-C and Ctrl-Z raise their signals as usual. */
struct ui *ui_open(const struct ui_options *options, struct error *err);
void ui_close(struct ui *ui);
void ui_set_backend(struct ui *ui, const struct ui_backend *backend);

/* Shows the process picker until the first snapshot. `problem` is why the last pick failed. */
void ui_pick_process(struct ui *ui, const struct error *problem);
pid_t ui_picked_process(const struct ui *ui);

/* Retains the snapshot. */
void ui_take_snapshot(struct ui *ui, const struct snapshot *snapshot);
/* Takes ownership of the listing. */
void ui_take_listing(struct ui *ui, uint32_t function, struct listing *listing);
void ui_take_program_output(struct ui *ui, const char *bytes, size_t size);
void ui_take_message(struct ui *ui, const char *text);

/* Handles whatever was typed, without blocking. Call it when the terminal is readable. */
enum ui_outcome ui_read_input(struct ui *ui);
/* Draws what changed, and returns the milliseconds until it wants another call, or -1. */
int ui_draw(struct ui *ui);

void ui_resize(struct ui *ui);
/* Around a stop: gives the terminal back, and takes it again. */
void ui_suspend(struct ui *ui);
void ui_resume(struct ui *ui);
