/* The one table of keys. Input handling, the help screen and the bottom bar all come from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTROL(letter) ((uint32_t)(letter)&0x1f)

/* A key is a Unicode character, or one of these. */
enum key_code {
    CODE_TAB = '\t',
    CODE_ENTER = '\r',
    CODE_ESCAPE = 0x1b,
    CODE_BACKSPACE = 0x7f,
    CODE_UP = 0x110000,
    CODE_DOWN,
    CODE_LEFT,
    CODE_RIGHT,
    CODE_PAGE_UP,
    CODE_PAGE_DOWN,
    CODE_HOME,
    CODE_END,
    CODE_INSERT,
    CODE_DELETE,
    CODE_BACK_TAB,
    CODE_CLICK,
    CODE_RIGHT_CLICK,
    CODE_WHEEL_UP,
    CODE_WHEEL_DOWN,
    CODE_F1,
    CODE_F12 = CODE_F1 + 11,
};

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_NEXT_PANE,
    ACTION_PREVIOUS_PANE,
    ACTION_VIEW,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_FILTER,
    ACTION_NEXT_MATCH,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_REVERSE,
    ACTION_COLUMNS,
    ACTION_PROCESSES,
    ACTION_HIDE_IDLE,
    ACTION_MODULES,
    ACTION_VARIANT,
    ACTION_WEIGHT,
    ACTION_CALLERS,
    ACTION_ANNOTATE,
    ACTION_DETAILS,
    ACTION_PICK_EVENT,
    ACTION_ADD_EVENT,
    ACTION_REMOVE_EVENT,
    ACTION_SAMPLED_EVENT,
    ACTION_METRIC_SETS,
    ACTION_CALL_GRAPH,
    ACTION_OFF_CPU,
    ACTION_DATA,
    ACTION_PAUSE,
    ACTION_SPAN,
    ACTION_FREEZE,
    ACTION_ZERO,
    ACTION_DELAY,
    ACTION_EARLIER,
    ACTION_LATER,
    ACTION_BASELINE,
    ACTION_CLEAR_BASELINE,
    ACTION_HELP,
    ACTION_NOTICES,
    ACTION_THEME,
    ACTION_SAVE_SNAPSHOT,
    ACTION_SAVE_SETTINGS,
    ACTION_REDRAW,
    ACTION_LEAVE_PROGRAM,
    ACTION_QUIT,
    ACTION_COUNT,
};

/* A key or a mouse event, with what the table makes of it. */
struct input {
    uint32_t code;
    enum action action;
    int x; /* the mouse's place */
    int y;
};

enum {
    KEY_MOST_CODES = 10
};

struct key {
    enum action action;
    const char *group; /* a heading in the help, on its first key */
    const char *names; /* as the manual spells them, separated by spaces */
    uint32_t codes[KEY_MOST_CODES];
    const char *help;
};

const struct key *keys_all(size_t *count);
enum action keys_action(uint32_t code);
const struct key *keys_find(enum action action);
/* How many rows down the input moves: negative for up, very many for an end, 0 if it does not. */
int input_scroll_rows(const struct input *input, int page);
/* Whether the action needs a live run. */
bool keys_changes_measuring(enum action action);
