/* The one table of options. Parsing, --help and shell completion all read it, and a test holds the
 * man page to it. */
#pragma once

#include "app/options/option_fields.h"

enum option_group {
    GROUP_TARGET,
    GROUP_COUNTING,
    GROUP_SAMPLING,
    GROUP_TIME,
    GROUP_OUTPUT,
    GROUP_HISTORY,
    GROUP_HELP,
};

/* How an option's argument is read, and the type of the field that it sets. */
enum option_value {
    VALUE_NONE,
    VALUE_FLAG,            /* bool */
    VALUE_TEXT,            /* const char * */
    VALUE_OPTIONAL_TEXT,   /* const char * */
    VALUE_TWO_TEXTS,       /* const char *[2] */
    VALUE_TEXT_LIST,       /* text_list */
    VALUE_COUNT,           /* uint64_t, from `least` to `most` */
    VALUE_PERCENT,         /* double, from `least` to `most` */
    VALUE_SECONDS,         /* uint64_t nanoseconds, from `least` to `most` */
    VALUE_MILLISECONDS,    /* the same */
    VALUE_IDS,             /* id_list */
    VALUE_CPUS,            /* struct cpuset */
    VALUE_CHOICE,          /* an enumeration, from `choices` */
    VALUE_FORMAT,          /* const struct report_format * */
    VALUE_AUTO_CALL_GRAPH, /* enum call_graph */
};

enum option_completion {
    COMPLETE_NOTHING,
    COMPLETE_FILES,
    COMPLETE_PROCESSES,
    COMPLETE_EVENTS,
    COMPLETE_METRIC_SETS,
};

enum option_trait {
    TRAIT_REPLAY = 1 << 0, /* it applies to --replay too */
    TRAIT_DIFF = 1 << 1,   /* and to --diff */
    TRAIT_BATCH = 1 << 2,  /* it implies --batch */
    TRAIT_ONCE = 1 << 3,   /* a second one would silently drop the first */
};

struct option_row {
    const char *name;     /* without the dashes; NULL if there is only a letter */
    const char *argument; /* as --help shows it, or NULL */
    const char *help;
    size_t field;               /* its offset in struct options */
    const char *const *choices; /* by value, then NULL */
    uint64_t least;
    uint64_t most;
    enum option_group group;
    enum option_value value;
    enum option_completion completion;
    enum mode mode; /* the one that it selects; MODE_MEASURE for none */
    unsigned traits;
    char letter; /* or 0 */
};

enum {
    OPTION_MAX_ROWS = 64,
    OPTION_MAX_SPELLING = 32,
};

const struct option_row *option_rows(size_t *count);
const char *option_group_title(enum option_group group);
/* By "-p" or "--pid". NULL if there is none. */
const struct option_row *option_find(const char *spelling);
/* "--pid", or "-g" when it has no name. Returns `out`. */
const char *option_spelling(const struct option_row *row, char out[OPTION_MAX_SPELLING]);
/* The index-th word that the option accepts; NULL past the last, or if it takes no fixed words. */
const char *option_choice(const struct option_row *row, size_t index);
