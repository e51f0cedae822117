/* The application's answers to what the screen asks of it. Main thread only. */
#pragma once

#include "app/dashboard/annotator.h"
#include "app/run.h"
#include "app/tty/program_tty.h"
#include "ui/ui.h"

struct host;

/* Both are borrowed; `tty` is NULL without a launched command. */
struct host *host_create(const struct run *run, struct program_tty *tty);
void host_destroy(struct host *host);

/* Both are borrowed, once a live run has started. */
void host_attach(struct host *host, struct live *live, struct annotator *annotator);
/* Those that apply now. */
struct ui_backend host_operations(struct host *host);
