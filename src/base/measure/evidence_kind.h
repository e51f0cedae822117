/* Evidence: what can be gathered, beyond counts and samples, to explain why a target is slow. An
 * option asks for it, or perftop turns it on by itself. Recordings store sets of these numbers, so
 * add new ones at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum evidence_kind {
    EVIDENCE_WAITS,
    EVIDENCE_CALL_GRAPHS,
    EVIDENCE_SYSCALLS,
    EVIDENCE_MEMORY,
    EVIDENCE_COUNT,
};

static const struct {
    const char *name;  /* in JSON */
    const char *label; /* in a sentence */
} evidence_kinds[EVIDENCE_COUNT] = {
    [EVIDENCE_WAITS] = {"waits", "waits"},
    [EVIDENCE_CALL_GRAPHS] = {"call_graphs", "callers"},
    [EVIDENCE_SYSCALLS] = {"syscalls", "system calls"},
    [EVIDENCE_MEMORY] = {"memory", "memory"},
};

/* A set of kinds is a uint32_t with a bit for each. */
static inline uint32_t evidence_bit(enum evidence_kind kind)
{
    return 1U << kind;
}

static inline bool evidence_in(uint32_t set, enum evidence_kind kind)
{
    return set & evidence_bit(kind);
}
