/* Tells the waits that hold a thread up from those in which it idles. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "model/diagnose/wait_site.h"
#include "model/query/stacks.h"

/* One thread's waits at one stack. */
struct thread_wait {
    const struct snapshot_thread *thread; /* NULL once it has lost its row */
    int32_t pid;
    double cpu_ns;     /* the thread's, or NAN */
    double present_ns; /* how much of the window the thread was there for */
    struct stack_row row;
    const struct wait_site *site;
    bool is_sleep;   /* in any of the ways to sleep, whatever reason the kernel gives */
    uint32_t convoy; /* how many threads take turns there, if that is what shows it to be a lock */
};

struct judged_waits {
    const struct snapshot *snapshot;
    enum window window;
    VEC(struct thread_wait) waits;
    struct map sites; /* by stack, to a struct wait_site */
    double seconds;
};

/* The waits of every thread, each with its rank. */
struct judged_waits stalls_judge(const struct snapshot *snapshot, enum window window);
void stalls_free(struct judged_waits *judged);

/* Whether its thread has ended after a small part of the run, as one for each request does. */
bool wait_is_of_brief_thread(const struct judged_waits *judged, const struct thread_wait *wait);
