#include "ui/input/keys.h"

#define KEY_ENTRY(action, group, names, help, traits, ...)                                         \
    [action] = {group, names, help, traits, {__VA_ARGS__}},
const struct key key_table[ACTION_COUNT] = {KEY_ROWS(KEY_ENTRY)};

enum action keys_action(uint32_t code)
{
    for (enum action action = 0; action < ACTION_COUNT; action++)
        for (size_t i = 0; i < KEY_MOST_CODES && key_table[action].codes[i]; i++)
            if (key_table[action].codes[i] == code)
                return action;
    return ACTION_NONE;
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
