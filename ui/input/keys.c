#include "ui/input/keys.h"

#include "base/alloc.h"

/* clang-format off */
static const struct key keys[] = {
    {ACTION_UP, "Move", "Up k", {CODE_UP, 'k'}, "previous row"},
    {ACTION_DOWN, NULL, "Down j", {CODE_DOWN, 'j'}, "next row"},
    {ACTION_LEFT, NULL, "Left", {CODE_LEFT}, "fold; frame to the left"},
    {ACTION_RIGHT, NULL, "Right", {CODE_RIGHT}, "unfold; frame to right"},
    {ACTION_PAGE_UP, NULL, "PgUp", {CODE_PAGE_UP}, "previous page"},
    {ACTION_PAGE_DOWN, NULL, "PgDn", {CODE_PAGE_DOWN}, "next page"},
    {ACTION_FIRST, NULL, "Home", {CODE_HOME}, "first row"},
    {ACTION_LAST, NULL, "End", {CODE_END}, "last row"},
    {ACTION_NEXT_PANE, NULL, "Tab", {CODE_TAB}, "next pane"},
    {ACTION_PREVIOUS_PANE, NULL, "Shift-Tab", {CODE_BACK_TAB}, "previous pane"},
    {ACTION_VIEW, NULL, "1-9", {'1', '2', '3', '4', '5', '6', '7', '8', '9'}, "go to a view"},
    {ACTION_ENTER, NULL, "Enter", {CODE_ENTER}, "drill in; narrow; zoom"},
    {ACTION_BACK, NULL, "Esc", {CODE_ESCAPE, CODE_BACKSPACE, CODE_RIGHT_CLICK},
     "back; clear a filter"},

    {ACTION_FILTER, "Show", "/", {'/'}, "filter the pane, or search it"},
    {ACTION_NEXT_MATCH, NULL, "n", {'n'}, "next match, or next hottest line"},
    {ACTION_SORT_LEFT, NULL, "<", {'<'}, "sort by the previous column"},
    {ACTION_SORT_RIGHT, NULL, ">", {'>'}, "sort by the next column"},
    {ACTION_REVERSE, NULL, "R", {'R'}, "reverse the order"},
    {ACTION_COLUMNS, NULL, "C", {'C'}, "columns of threads or functions"},
    {ACTION_PROCESSES, NULL, "H", {'H'}, "threads, processes or programs"},
    {ACTION_HIDE_IDLE, NULL, "i", {'i'}, "hide idle threads"},
    {ACTION_MODULES, NULL, "o", {'o'}, "group functions by module"},
    {ACTION_VARIANT, NULL, "v", {'v'}, "invert, regroup, or source only"},
    {ACTION_WEIGHT, NULL, "x", {'x'}, "tree and flame: CPU or waits"},
    {ACTION_CALLERS, NULL, "c", {'c'}, "callers and callees"},
    {ACTION_ANNOTATE, NULL, "a", {'a'}, "annotate: source and disassembly"},
    {ACTION_DETAILS, NULL, "I", {'I'}, "details of the process"},

    {ACTION_PICK_EVENT, "Measure", "e", {'e'}, "pick from this machine's events"},
    {ACTION_ADD_EVENT, NULL, "+", {'+'}, "add an event by name"},
    {ACTION_REMOVE_EVENT, NULL, "-", {'-'}, "remove an event"},
    {ACTION_SAMPLED_EVENT, NULL, "s", {'s'}, "choose the sampled event"},
    {ACTION_METRIC_SETS, NULL, "m", {'m'}, "choose metric sets"},
    {ACTION_CALL_GRAPH, NULL, "g", {'g'}, "call graphs on or off"},
    {ACTION_OFF_CPU, NULL, "w", {'w'}, "measuring of waits on or off"},
    {ACTION_DATA, NULL, "D", {'D'}, "data addresses on or off"},
    {ACTION_PAUSE, NULL, "p", {'p'}, "pause or resume measuring"},

    {ACTION_SPAN, "Time", "t", {'t'}, "last interval or totals"},
    {ACTION_FREEZE, NULL, "Space", {' '}, "freeze the screen"},
    {ACTION_ZERO, NULL, "z", {'z'}, "zero the totals"},
    {ACTION_DELAY, NULL, "d", {'d'}, "delay between updates"},
    {ACTION_EARLIER, NULL, "[", {'['}, "back in time"},
    {ACTION_LATER, NULL, "]", {']'}, "forward in time"},
    {ACTION_BASELINE, NULL, "b", {'b'}, "set a baseline to compare"},
    {ACTION_CLEAR_BASELINE, NULL, "B", {'B'}, "clear the baseline"},

    {ACTION_HELP, "Other", "? h F1", {'?', 'h', CODE_F1}, "this help"},
    {ACTION_NOTICES, NULL, "!", {'!'}, "the notices in full"},
    {ACTION_THEME, NULL, "T", {'T'}, "next colour theme"},
    {ACTION_SAVE_SNAPSHOT, NULL, "P", {'P'}, "save what is shown"},
    {ACTION_SAVE_SETTINGS, NULL, "W", {'W'}, "save the settings"},
    {ACTION_REDRAW, NULL, "Ctrl-L", {CONTROL('L')}, "redraw the screen"},
    {ACTION_LEAVE_PROGRAM, NULL, "Ctrl-] F12", {CONTROL(']'), CODE_F12},
     "leave the program's pane"},
    {ACTION_QUIT, NULL, "q", {'q'}, "quit"},
};
/* clang-format on */

_Static_assert(COUNT_OF(keys) == ACTION_COUNT - 1, "one row for each action");

const struct key *keys_all(size_t *count)
{
    *count = COUNT_OF(keys);
    return keys;
}

enum action keys_action(uint32_t code)
{
    for (size_t row = 0; row < COUNT_OF(keys); row++)
        for (size_t i = 0; i < KEY_MOST_CODES && keys[row].codes[i]; i++)
            if (keys[row].codes[i] == code)
                return keys[row].action;
    return ACTION_NONE;
}

const struct key *keys_find(enum action action)
{
    const struct key *key = keys;
    while (key->action != action && key + 1 < keys + COUNT_OF(keys))
        key++;
    return key;
}

bool keys_changes_measuring(enum action action)
{
    return (action >= ACTION_PICK_EVENT && action <= ACTION_PAUSE) || action == ACTION_ZERO ||
           action == ACTION_DELAY;
}

int input_scroll_rows(const struct input *input, int page)
{
    enum {
        WHEEL = 3,
        ALL = 1 << 24
    };
    if (input->code == CODE_WHEEL_UP || input->code == CODE_WHEEL_DOWN)
        return input->code == CODE_WHEEL_UP ? -WHEEL : WHEEL;
    const int rows[ACTION_COUNT] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,     [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -ALL, [ACTION_LAST] = ALL,
    };
    return rows[input->action];
}
