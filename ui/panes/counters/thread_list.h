/* What the thread table and the timeline share: their rows, and narrowing the view state to one. */
#pragma once

#include "ui/views/pane.h"

enum {
    THREAD_EXTRA_PRIORITY = 4 /* Columns from here on show only where there is room to spare. */
};

struct thread_pane {
    struct pane pane;
    struct thread_table threads;
    size_t most_active; /* the most rows that have been active at once */
    bool is_timeline;   /* it has no unattributed row, and Enter leads to the call tree */
};

enum thread_grouping thread_list_grouping(const struct view_state *state);
/* The grouping that the H key switches to. */
enum thread_grouping thread_list_next_grouping(const struct view_state *state);
/* Adds the rows that the view state accepts, and sets the title and the note. */
void thread_list_load(struct pane *pane, enum thread_grouping grouping, const char *title);
void thread_list_unload(struct pane *pane);
bool thread_list_input(struct pane *pane, const struct input *input);
void thread_list_moved(struct pane *pane, size_t index);
void thread_list_describe(const struct pane *pane, size_t index, struct buffer *out);

const struct thread_row *thread_list_row(const struct pane *pane, size_t index);
/* Its name, with what sets its process apart from others of that name. */
const char *thread_label(const struct thread_row *row);
enum role thread_name_role(const struct view_state *state, const struct thread_row *row);

/* The columns that the thread table could show, and whether the user wants one of them. */
void thread_columns_of(struct columns *columns, const struct view_state *state);
bool thread_column_is_chosen(const struct view_state *state, const char *name);
