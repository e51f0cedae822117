/* The application's answers to what the screen asks of it. Main thread only. */
#pragma once

#include "app/dashboard/annotator.h"
#include "app/run.h"
#include "app/tty/program_tty.h"
#include "ui/ui.h"

struct dashboard_backend;

/* Both are borrowed; `tty` is NULL without a launched command. */
struct dashboard_backend *backend_create(const struct run *run, struct program_tty *tty);
void backend_destroy(struct dashboard_backend *backend);

/* Both are borrowed, once a live run has started. */
void backend_attach(struct dashboard_backend *backend, struct live *live,
                    struct annotator *annotator);
/* Those that apply now. */
struct ui_backend backend_operations(struct dashboard_backend *backend);
