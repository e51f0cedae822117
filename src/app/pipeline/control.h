/* perf's control protocol: commands a line each, answered by "ack\n" and a NUL once in force. */
#pragma once

#include "base/error.h"

enum control_command {
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_STOP,
    CONTROL_PING,
    CONTROL_UNSUPPORTED, /* perf has it, and perftop only acknowledges it */
};

struct control;

/* "fd:CTL[,ACK]" or "fifo:CTL[,ACK]". Call it before any descriptor is opened. */
struct control *control_open(const char *spec, struct error *err);
/* A socket for a launched command that uses perftop.h. The caller closes `far_end` after the fork,
 * and frees `variable`, the NAME=VALUE by which the command finds it. */
struct control *control_open_socket(int *far_end, char **variable, struct error *err);
void control_close(struct control *control); /* NULL is fine */

/* To poll. -1 for NULL, and once the other side has closed it. */
int control_fd(const struct control *control);
/* Handles what has arrived, if anything. `execute` returns once the command is in force. */
void control_serve(struct control *control,
                   void (*execute)(void *context, enum control_command command), void *context);
