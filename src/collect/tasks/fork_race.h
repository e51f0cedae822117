/* While an attach is under way: which threads it has covered, and which of them were forked just as
 * their parent's events were opened. A root is a thread on which the attach opened events. */
#pragma once

#include <stdbool.h>

#include "base/map.h"

enum race_state {
    RACE_SETTLED,
    RACE_FORKING,  /* a root that may be in a fork which began before its events were open */
    RACE_IN_DOUBT, /* the child of such a fork: it may hold all, some or none of the events */
};

struct race_entry {
    enum race_state state;
    uint32_t root;       /* the thread that it is covered through, or 0 if it is not covered */
    uint64_t opening_ns; /* these two are a root's */
    uint64_t opened_ns;
};

struct fork_race {
    struct map threads; /* serial → race_entry; empty between attaches */
};

/* Adds the entry if there is none. */
struct race_entry *fork_race_entry(struct fork_race *race, uint32_t serial);
/* Takes a FORK record. Returns false if it is older than the events that are being opened. */
bool fork_race_note(struct fork_race *race, uint32_t parent, uint32_t child, uint64_t time);
void fork_race_end(struct fork_race *race);
