/* The grammar of event lists: names, {groups}, :modifiers and @rates. It knows no event. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

#define MODIFIER_REMEDY "modifiers are u, k, h, p and D, in that letter case"

enum {
    EVENT_LIST_MAX_LENGTH = 4096,
    EVENT_NAME_SIZE = 256,
    MOST_PRECISE = 3,
};

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_UNKNOWN,
    LOOKUP_BAD, /* the name is known but misused; the error says how */
};

struct list_item {
    char *name;     /* as typed, trimmed, with its group's modifiers added */
    unsigned brace; /* its {group}, from 1, or 0 */
};

struct event_list {
    VEC(struct list_item) items;
};

/* Free `out` whatever the result. */
bool syntax_split_list(const char *text, struct event_list *out, struct error *err);
void event_list_free(struct event_list *list);

enum cpu_mode {
    MODE_USER = 1 << 0,
    MODE_KERNEL = 1 << 1,
    MODE_HYPERVISOR = 1 << 2,
    MODE_ALL = MODE_USER | MODE_KERNEL | MODE_HYPERVISOR,
};

struct sample_rate {
    uint64_t value; /* 0: none given */
    bool is_frequency;
};

struct modifiers {
    unsigned modes; /* 0: none given, which means all that are allowed */
    bool guest;
    bool host;
    bool pinned;
    unsigned precise;
    int cpu; /* -1: any */
    struct sample_rate rate;
};

/* Splits a name into its modifiers and the rest, which keeps unit masks and PMU terms. */
bool syntax_take_modifiers(const char *name, char base[EVENT_NAME_SIZE], struct modifiers *out,
                           struct error *err);

/* A whole decimal or 0x number. */
bool syntax_number(const char *text, uint64_t *out);
/* The N of period=N or freq=N. */
bool syntax_rate(const char *text, bool is_frequency, struct sample_rate *out, struct error *err);
