/* Signals, read from a descriptor by the main loop. They are blocked and never ignored, so that a
 * launched command needs only the old mask back. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "target/launch.h"

struct signals {
    int fd; /* -1 before signals_watch */
    struct inheritance inheritance;
};

struct signal_event {
    int number;
    bool from_terminal; /* so the whole foreground process group got it */
};

/* First of all. From here on SIGUSR1 and SIGUSR2 wait, and failed writes return an error. */
void signals_init(struct signals *signals);
/* Before any thread is started, and after any wait that Ctrl-C should simply cut short. */
bool signals_watch(struct signals *signals, bool dashboard, struct error *err);
/* False when none is waiting. */
bool signals_next(const struct signals *signals, struct signal_event *event);

/* Whether the signal asks perftop to end. */
bool signal_ends_run(int number);
/* Stops perftop as Ctrl-Z would have, and returns when it is continued. */
void signals_stop_self(void);
