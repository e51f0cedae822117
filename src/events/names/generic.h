/* The events that the kernel names the same on every CPU, with perf's and PAPI's spellings. */
#pragma once

#include "events/event.h"
#include "events/machine.h"

enum {
    GENERIC_NAME_SIZE = 32,
    GENERIC_DESCRIPTION_SIZE = 64,
    GENERIC_ALIASES = 4,
};

struct generic_event {
    char name[GENERIC_NAME_SIZE];
    uint32_t type;
    enum event_source source;
    uint64_t config;
    char description[GENERIC_DESCRIPTION_SIZE];
    const char *aliases[GENERIC_ALIASES]; /* padded with NULL */
};

/* Counts up from 0; false past the last. */
bool generic_at(size_t index, struct generic_event *out);
bool generic_by_name(const char *name, struct generic_event *out);
bool generic_by_config(uint32_t type, uint64_t config, struct generic_event *out);

/* Between a generic event and the raw code that the architecture fixes for it. */
bool generic_by_code(enum cpu_vendor vendor, uint64_t code, struct generic_event *out);
bool generic_code(enum cpu_vendor vendor, const struct generic_event *event, uint64_t *code);
