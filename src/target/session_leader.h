/* The leader of the session in which a command has a terminal of its own. When a leader exits, the
 * kernel hangs up on the terminal's foreground, so a command that led would take its background
 * jobs with it. A small process leads instead, as a shell would. */
#pragma once

#include <sys/types.h>

struct session_leader {
    pid_t pid;   /* a child of perftop, to be reaped; 0 if there is none */
    int channel; /* connects perftop to it; -1 if there is none */
};

/* Like fork(). The child is the foreground job of `terminal`, and has all signals blocked. */
pid_t session_leader_fork(struct session_leader *leader, int terminal);
/* Ends the session, and hangs up on nobody. Without this, perftop's death is a hang-up. */
void session_leader_end(struct session_leader *leader);
