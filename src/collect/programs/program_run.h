/* What is known of the program that a process runs. It belongs to this folder. */
#pragma once

#include "target/proc.h"

struct program_run {
    char name[TASK_NAME_SIZE]; /* of the program; empty until the process is first met */
    bool counted;              /* among that program's runs */
    bool copy;                 /* it was forked, and has not called exec */
    uint64_t began_ns;         /* at its fork, or at any exec after the first; 0 if not seen */
    char *command;             /* or NULL */
    bool command_due;          /* it is in the queue to be read */
    bool command_sent;
    pid_t parent; /* and the thread that forked it; 0 if that was not seen */
    pid_t parent_tid;
    uint64_t child_ended_ns; /* when one of its children last ended, or 0 */
    bool in_sequence;        /* it started another after that */
    bool prompt;             /* the last time, it did so at once */
};
