/* The book of metrics: those built in for this CPU and the user's own, and the sets of both. */
#pragma once

#include "base/text/formula.h"
#include "base/vec.h"
#include "events/plan.h"

enum {
    BOOK_MAX_OWN_METRICS = 64,
    BOOK_MAX_SETS = 64, /* a choice of sets is a bit mask */
    BOOK_NAME_SIZE = 64,
    BOOK_DEFAULT_SET = 0,
};

struct metric {
    char *name;
    char *label;
    char *help;
    enum metric_unit unit;
    char *text;
    struct formula *formula;
    uint64_t sets; /* those that hold it */
    bool own;      /* the user wrote the formula */
    bool always;   /* shown whatever sets are chosen */
};

struct book {
    VEC(struct metric) metrics; /* each after those that it uses */
    VEC(char *) sets;
};

/* Free the book whatever the result. */
bool book_open(struct book *book, const struct machine *machine, const struct plan_request *request,
               struct error *err);
void book_free(struct book *book);

/* The metric that a name in `user`'s formula stands for, or NULL for an event. A built-in metric
 * never uses one that the user added. `user` may be NULL. */
const struct metric *book_find(const struct book *book, const struct metric *user,
                               const char *name);
/* Whether any CPU has a metric of this name. */
bool book_is_builtin(const char *name, const struct machine *machine);
/* Adds the sets in a list such as "cache,tlb" to the mask. */
bool book_choose(const struct book *book, const char *list, uint64_t *sets, struct error *err);
