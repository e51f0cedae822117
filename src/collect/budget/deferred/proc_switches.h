/* Counts a launched command's context switches without SWITCH records, which are all that an
 * unprivileged user has, and which cost half as much again as the cheapest switch.
 *
 * While the command's few threads hand one CPU to and fro, and may use no other, the records are
 * off. The scheduler's sums in /proc are then added to the counts in their place. A thread's last
 * switches are gone with it, but getrusage has them once the whole command has been reaped. An
 * interval with a birth or an exit that is not made up for in this way is partial. */
#pragma once

#include "collect/rings/ring_dispatch.h"

struct switcher {
    uint32_t serial;
    struct proc_counts counted; /* its sums, as far as they are in the counts */
};

struct proc_switches {
    struct dispatcher *dispatcher;
    VEC(struct switcher) threads; /* none while the records are on */
    uint32_t last_serial;
    double accounted; /* the part of getrusage's figure that is counted, or from before the run */
    bool was_paused;
    bool missed; /* some switches, in this interval */
};

/* Call it as the run starts. */
void proc_switches_start(struct proc_switches *switches, struct dispatcher *dispatcher);
void proc_switches_free(struct proc_switches *switches);

/* Turns the records off, if every thread has its row from /proc and is confined to one CPU. */
void proc_switches_take_over(struct proc_switches *switches);
/* Counts what the rows have read from /proc. Turns the records on again if a thread has come, gone,
 * been given counters or been allowed another CPU. */
void proc_switches_follow(struct proc_switches *switches);
/* Call these before and after the interval's counts are taken. */
void proc_switches_end_interval(struct proc_switches *switches);
void proc_switches_note_counted(struct proc_switches *switches);

static inline bool proc_switches_replace(const struct proc_switches *switches,
                                         const struct event_set *set)
{
    return switches->threads.count && set->config.kind == SET_SWITCHES;
}
