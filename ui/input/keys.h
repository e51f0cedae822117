/* The one table of keys. Input handling, the help screen and the bottom bar all come from it. */
#pragma once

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

enum key_trait {
    CHANGES_RUN = 1, /* it changes what is measured, so it needs a live run */
    OPENS_TEXT = 2,  /* the keys after it are typed into a line of text */
};

/* The columns are the action, and then the members of struct key. Views have their own keys. */
/* clang-format off */
#define KEY_ROWS(ROW) \
    ROW(ACTION_UP, "Move", "Up k", "previous row", 0, CODE_UP, 'k') \
    ROW(ACTION_DOWN, NULL, "Down j", "next row", 0, CODE_DOWN, 'j') \
    ROW(ACTION_LEFT, NULL, "Left", "fold; frame to the left", 0, CODE_LEFT) \
    ROW(ACTION_RIGHT, NULL, "Right", "unfold; frame to right", 0, CODE_RIGHT) \
    ROW(ACTION_PAGE_UP, NULL, "PgUp", "previous page", 0, CODE_PAGE_UP) \
    ROW(ACTION_PAGE_DOWN, NULL, "PgDn", "next page", 0, CODE_PAGE_DOWN) \
    ROW(ACTION_FIRST, NULL, "Home", "first row", 0, CODE_HOME) \
    ROW(ACTION_LAST, NULL, "End", "last row", 0, CODE_END) \
    ROW(ACTION_NEXT_PANE, NULL, "Tab", "next pane", 0, CODE_TAB) \
    ROW(ACTION_PREVIOUS_PANE, NULL, "Shift-Tab", "previous pane", 0, CODE_BACK_TAB) \
    ROW(ACTION_PREVIOUS_VIEW, NULL, "(", "previous view", 0, '(') \
    ROW(ACTION_NEXT_VIEW, NULL, ")", "next view", 0, ')') \
    ROW(ACTION_ENTER, NULL, "Enter", "drill in; narrow; zoom", 0, CODE_ENTER) \
    ROW(ACTION_BACK, NULL, "Esc", "back; clear a filter", \
        0, CODE_ESCAPE, CODE_BACKSPACE, CODE_RIGHT_CLICK) \
    \
    ROW(ACTION_FILTER, "Show", "/", "filter the pane, or search it", OPENS_TEXT, '/') \
    ROW(ACTION_NEXT_MATCH, NULL, "n", "next match, or next hottest line", 0, 'n') \
    ROW(ACTION_SORT_LEFT, NULL, "<", "sort by the previous column", 0, '<') \
    ROW(ACTION_SORT_RIGHT, NULL, ">", "sort by the next column", 0, '>') \
    ROW(ACTION_REVERSE, NULL, "R", "reverse the order", 0, 'R') \
    ROW(ACTION_COLUMNS, NULL, "C", "columns of threads or functions", OPENS_TEXT, 'C') \
    ROW(ACTION_PROCESSES, NULL, "H", "threads, processes or programs", 0, 'H') \
    ROW(ACTION_HIDE_IDLE, NULL, "i", "hide idle threads", 0, 'i') \
    ROW(ACTION_MODULES, NULL, "o", "group functions by module", 0, 'o') \
    ROW(ACTION_VARIANT, NULL, "v", "the pane's other form", 0, 'v') \
    ROW(ACTION_WEIGHT, NULL, "x", "tree and flame: CPU or waits", 0, 'x') \
    ROW(ACTION_CALLERS, NULL, "c", "callers and callees", 0, 'c') \
    ROW(ACTION_ANNOTATE, NULL, "a", "annotate: source and disassembly", 0, 'a') \
    ROW(ACTION_DETAILS, NULL, "I", "details of the process", 0, 'I') \
    \
    ROW(ACTION_PICK_EVENT, "Measure", "e", "pick from this machine's events", \
        CHANGES_RUN | OPENS_TEXT, 'e') \
    ROW(ACTION_ADD_EVENT, NULL, "+", "add an event by name", CHANGES_RUN | OPENS_TEXT, '+') \
    ROW(ACTION_REMOVE_EVENT, NULL, "-", "remove an event", CHANGES_RUN | OPENS_TEXT, '-') \
    ROW(ACTION_SAMPLED_EVENT, NULL, "s", "choose the sampled event", \
        CHANGES_RUN | OPENS_TEXT, 's') \
    ROW(ACTION_METRIC_SETS, NULL, "m", "choose metric sets", CHANGES_RUN | OPENS_TEXT, 'm') \
    ROW(ACTION_CALL_GRAPH, NULL, "g", "call graphs on or off", CHANGES_RUN, 'g') \
    ROW(ACTION_OFF_CPU, NULL, "w", "measuring of waits on or off", CHANGES_RUN, 'w') \
    ROW(ACTION_DATA, NULL, "D", "data addresses on or off", CHANGES_RUN, 'D') \
    ROW(ACTION_PAUSE, NULL, "p", "pause or resume measuring", CHANGES_RUN, 'p') \
    \
    ROW(ACTION_SPAN, "Time", "t", "last interval or totals", 0, 't') \
    ROW(ACTION_FREEZE, NULL, "Space", "freeze the screen", 0, ' ') \
    ROW(ACTION_ZERO, NULL, "z", "zero the totals", CHANGES_RUN, 'z') \
    ROW(ACTION_DELAY, NULL, "d", "delay between updates", CHANGES_RUN | OPENS_TEXT, 'd') \
    ROW(ACTION_EARLIER, NULL, "[", "back in time", 0, '[') \
    ROW(ACTION_LATER, NULL, "]", "forward in time", 0, ']') \
    ROW(ACTION_LAST_STALL, NULL, "S", "go to the last stall", 0, 'S') \
    ROW(ACTION_BASELINE, NULL, "b", "set a baseline to compare", 0, 'b') \
    ROW(ACTION_CLEAR_BASELINE, NULL, "B", "clear the baseline", 0, 'B') \
    \
    ROW(ACTION_HELP, "Other", "? h F1", "this help", 0, '?', 'h', CODE_F1) \
    ROW(ACTION_NOTICES, NULL, "!", "the notices in full", 0, '!') \
    ROW(ACTION_THEME, NULL, "T", "next colour theme", 0, 'T') \
    ROW(ACTION_SAVE_SNAPSHOT, NULL, "P", "save what is shown", 0, 'P') \
    ROW(ACTION_SAVE_SETTINGS, NULL, "W", "save the settings", 0, 'W') \
    ROW(ACTION_REDRAW, NULL, "Ctrl-L", "redraw the screen", 0, CONTROL('L')) \
    ROW(ACTION_LEAVE_CHILD, NULL, "Ctrl-] F12", "leave the program's pane", \
        0, CONTROL(']'), CODE_F12) \
    ROW(ACTION_QUIT, NULL, "q", "quit", 0, 'q')

#define KEY_ACTION(action, ...) action,
enum action {
    ACTION_NONE,
    KEY_ROWS(KEY_ACTION)
    ACTION_COUNT,
};
/* clang-format on */

/* A key or a mouse event, with what the table makes of it. */
struct input {
    uint32_t code;
    enum action action;
    int x; /* the mouse's place */
    int y;
};

enum {
    KEY_MOST_CODES = 3
};

struct key {
    const char *group; /* a heading in the help, on its first key */
    const char *names; /* as the manual spells them, separated by spaces */
    const char *help;
    enum key_trait traits;
    uint32_t codes[KEY_MOST_CODES];
};

extern const struct key key_table[ACTION_COUNT];

enum action keys_action(uint32_t code);
/* How many rows down the input moves: negative for up, very many for an end, 0 if it does not. */
int input_scroll_rows(const struct input *input, int page);
