/* A pane shows one thing about the view state, most often as a table. Each kind is one file that
 * defines a `pane_kind`; views.c arranges them. A pane loads only when it is visible and out of
 * date. */
#pragma once

#include "model/query/calltree.h"
#include "ui/view_state.h"
#include "ui/widgets/table.h"

/* A key for the bottom bar. */
struct hint {
    enum action action;
    const char *label;
};

enum {
    PANE_MOST_HINTS = 10,
    PANE_TEXT_SIZE = 512,
    TITLE_NAME_WIDTH = 48, /* Longer function names are folded. */
    FOOTER_NAME_WIDTH = 40,
};

struct phrase {
    char text[PANE_TEXT_SIZE];
};

/* The first member of each kind's own struct. */
struct pane {
    const struct pane_kind *kind;
    struct view_state *state;
    struct table table;
    uint64_t generation; /* of the view state, when it loaded */
    uint32_t function;   /* that it loaded, if it follows the function */
    size_t most_rows;    /* the most that it has ever had */
    /* `load` sets these, which start empty each time. */
    char title[PANE_TEXT_SIZE];
    char note[PANE_TEXT_SIZE]; /* across from the title; parts after a " · " go if it is long */
    bool qualified;            /* the title says that rows are left out, so it must be shown */
    const char *empty_message; /* why there is nothing to show, in place of the content */
    const char *advice;
    enum action remedy; /* what Enter does then */
};

/* Only `size` and `load` are required. */
struct pane_kind {
    size_t size;
    enum filter filter;
    bool follows_function;
    const char *sort; /* the column to sort by at first; NULL: its rows have a fixed order */
    struct hint hints[PANE_MOST_HINTS];
    void (*load)(struct pane *pane);
    /* Frees what `load` made. */
    void (*unload)(struct pane *pane);
    /* Frees what the pane keeps from one load to the next. */
    void (*destroy)(struct pane *pane);
    table_cell_reader *read; /* its owner is the pane */
    /* In place of the table. */
    void (*draw)(struct pane *pane, struct canvas *canvas, struct rect area, bool focused);
    /* Sees what the table did not take, and returns whether it took it. */
    bool (*input)(struct pane *pane, const struct input *input);
    /* After the user moved the selection. */
    void (*moved)(struct pane *pane, size_t index);
    /* More about the selected row, for a footer. */
    void (*describe)(const struct pane *pane, size_t index, struct buffer *out);
    /* What a row stands for, or NULL. */
    const struct function *(*function)(const struct pane *pane, size_t index);
    /* Of an inlined function's row, the function whose code holds it. */
    const struct function *(*container)(const struct pane *pane, size_t index);
    const char *(*event_name)(const struct pane *pane, size_t index);
};

enum pane_border {
    BORDER_NONE,
    BORDER_RULE, /* a line above it, with the title */
    BORDER_BOX,
};

struct pane *pane_create(const struct pane_kind *kind, struct view_state *state);
void pane_destroy(struct pane *pane);
/* Loads the pane if the view state has changed. */
void pane_refresh(struct pane *pane);
void pane_invalidate(struct pane *pane);
/* The height that shows every row. It never shrinks, or the panes below would jump about. */
int pane_height(struct pane *pane, enum pane_border border);
void pane_draw(struct pane *pane, struct canvas *canvas, struct rect area, enum pane_border border,
               bool focused);
/* May change `input` into what it stands for, for the caller to handle. */
bool pane_input(struct pane *pane, struct input *input);
/* NULL if the selected row is no such thing. */
const struct function *pane_selected_function(struct pane *pane);
const char *pane_selected_event(struct pane *pane);
/* Opens the code of the selected function, or of the one that it is inlined in. */
void pane_annotate(struct pane *pane);

/* For `load`. The title gains the filter, and with `follows_subject` the thread or process. */
void pane_set_title(struct pane *pane, const char *title, bool follows_subject);
void pane_set_note(struct pane *pane, const char *format, ...) PRINTF_LIKE(2, 3);
void pane_set_empty(struct pane *pane, const char *empty_message, const char *advice);
/* These return whether the snapshot has what the pane needs, and else say how to get it. */
bool pane_require_samples(struct pane *pane);
bool pane_require_stacks(struct pane *pane, enum source source);
bool pane_require_data(struct pane *pane);
/* For evidence that perftop turns on by itself, as `hint` says. No perf.data file has it. */
void pane_set_unwatched(struct pane *pane, const char *title, const char *hint);
/* Such as "877 samples", and whether they are only the recent ones. */
struct phrase pane_count_samples(const struct pane *pane, double samples);
/* Notes what the percentages are of. */
void pane_note_weight(struct pane *pane, const struct query *query,
                      const struct query_totals *totals);
/* Explains a table of samples that has no rows. Returns false if it knows of no cause. */
bool pane_explain_no_samples(struct pane *pane, const struct query_totals *totals);
/* Says so if evidence that perftop gathers in spells was off in the span. Returns whether it was.
 */
bool pane_explain_unwatched(struct pane *pane, enum evidence_kind kind);

/* The function whose machine code holds a node's, which differs if the node is inlined. */
const struct function *tree_container(const struct call_tree *tree, enum tree_direction direction,
                                      size_t index);
enum role function_role(const struct function *function);
