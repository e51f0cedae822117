#include "ui/term/theme.h"

#include <strings.h>

enum {
    NONE = DEFAULT_COLOR,
    BLACK,
    RED,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN,
    WHITE,
    FULL_COLORS = 256,
};

enum {
    BOLD = STYLE_BOLD,
    REVERSE = STYLE_REVERSE,
    UNDER = STYLE_UNDERLINE,
};

struct look {
    struct style any, dark, light; /* 256 colours, by background */
    struct style basic;
    uint32_t mono;
};

/* clang-format off */
static const struct look looks[ROLE_COUNT] = {
    [ROLE_PLAIN] =              {{NONE, NONE, 0}, {NONE, NONE, 0}, {NONE, NONE, 0},
                                 {NONE, NONE, 0}, 0},
    [ROLE_STRONG] =             {{NONE, NONE, BOLD}, {231, NONE, BOLD}, {16, NONE, BOLD},
                                 {NONE, NONE, BOLD}, BOLD},
    [ROLE_FAINT] =              {{244, NONE, 0}, {246, NONE, 0}, {242, NONE, 0},
                                 {NONE, NONE, 0}, 0},
    [ROLE_ACCENT] =             {{32, NONE, 0}, {75, NONE, 0}, {25, NONE, 0},
                                 {CYAN, NONE, 0}, 0},
    [ROLE_KEY] =                {{32, NONE, BOLD}, {81, NONE, BOLD}, {25, NONE, BOLD},
                                 {CYAN, NONE, BOLD}, BOLD},
    [ROLE_BORDER] =             {{242, NONE, 0}, {239, NONE, 0}, {249, NONE, 0},
                                 {NONE, NONE, 0}, 0},
    [ROLE_GOOD] =               {{35, NONE, 0}, {78, NONE, 0}, {28, NONE, 0},
                                 {GREEN, NONE, 0}, 0},
    [ROLE_WARNING] =            {{172, NONE, 0}, {221, NONE, 0}, {130, NONE, 0},
                                 {YELLOW, NONE, 0}, 0},
    [ROLE_BAD] =                {{167, NONE, 0}, {203, NONE, 0}, {160, NONE, 0},
                                 {RED, NONE, 0}, BOLD},
    [ROLE_KERNEL] =             {{134, NONE, 0}, {176, NONE, 0}, {91, NONE, 0},
                                 {MAGENTA, NONE, 0}, 0},
    [ROLE_BLOCKED] =            {{67, NONE, 0}, {67, NONE, 0}, {67, NONE, 0},
                                 {BLUE, NONE, 0}, 0},
    [ROLE_HEADING] =            {{253, 239, 0}, {251, 237, 0}, {236, 253, 0},
                                 {BLACK, WHITE, 0}, UNDER},
    [ROLE_HEADING_FOCUSED] =    {{231, 24, 0}, {231, 24, 0}, {231, 25, 0},
                                 {BLACK, GREEN, 0}, UNDER | BOLD},
    [ROLE_HEADING_SORTED] =     {{231, 31, BOLD}, {231, 31, BOLD}, {231, 32, BOLD},
                                 {BLACK, CYAN, 0}, REVERSE},
    [ROLE_SELECTED] =           {{16, 116, 0}, {16, 116, 0}, {16, 153, 0},
                                 {BLACK, CYAN, 0}, REVERSE},
    [ROLE_MARKED] =             {{NONE, NONE, BOLD}, {231, 236, BOLD}, {16, 255, BOLD},
                                 {NONE, NONE, BOLD}, BOLD},
    [ROLE_BADGE] =              {{231, 31, BOLD}, {231, 31, BOLD}, {231, 25, BOLD},
                                 {BLACK, CYAN, 0}, REVERSE},
    [ROLE_ALERT] =              {{16, 214, BOLD}, {16, 214, BOLD}, {16, 214, BOLD},
                                 {BLACK, YELLOW, 0}, REVERSE | BOLD},
    [ROLE_FLAME_MATCH] =        {{16, 120, BOLD}, {16, 120, BOLD}, {16, 120, BOLD},
                                 {BLACK, GREEN, 0}, BOLD | UNDER},
    [ROLE_FLAME_SELECTED] =     {{231, 25, BOLD}, {231, 25, BOLD}, {231, 25, BOLD},
                                 {BLACK, CYAN, 0}, REVERSE},
    [ROLE_FLAME_KERNEL] =       {{16, 183, 0}, {16, 183, 0}, {16, 183, 0},
                                 {BLACK, MAGENTA, 0}, 0},
    [ROLE_FLAME_KERNEL_OTHER] = {{16, 140, 0}, {16, 140, 0}, {16, 147, 0},
                                 {BLACK, MAGENTA, 0}, 0},
    [ROLE_FLAME_MORE] =         {{16, 210, 0}, {16, 210, 0}, {16, 210, 0},
                                 {WHITE, RED, 0}, BOLD},
    [ROLE_FLAME_LESS] =         {{16, 117, 0}, {16, 117, 0}, {16, 117, 0},
                                 {WHITE, BLUE, 0}, UNDER},
    [ROLE_FLAME_SAME] =         {{16, 250, 0}, {16, 250, 0}, {16, 252, 0},
                                 {BLACK, WHITE, 0}, 0},
    [ROLE_FLAME] =              {{16, 215, 0}, {16, 215, 0}, {16, 215, 0},
                                 {BLACK, YELLOW, 0}, 0},
    [ROLE_FLAME + 1] =          {{16, 209, 0}, {16, 209, 0}, {16, 210, 0},
                                 {WHITE, RED, 0}, 0},
    [ROLE_FLAME + 2] =          {{16, 221, 0}, {16, 221, 0}, {16, 222, 0},
                                 {BLACK, YELLOW, 0}, 0},
    [ROLE_FLAME + 3] =          {{16, 173, 0}, {16, 173, 0}, {16, 216, 0},
                                 {WHITE, RED, 0}, 0},
};
/* clang-format on */

static const char *const names[THEME_COUNT] = {"auto", "dark", "light", "mono"};

const char *theme_name(enum theme theme)
{
    return names[theme];
}

bool theme_find(const char *name, enum theme *theme)
{
    *theme = THEME_AUTO;
    for (enum theme candidate = 0; name && candidate < THEME_COUNT; candidate++) {
        if (strcasecmp(name, names[candidate]) == 0) {
            *theme = candidate;
            return true;
        }
    }
    return !name || !*name;
}

static struct style look_style(const struct look *look, enum theme theme, int colors)
{
    if (theme == THEME_MONO || colors < BASIC_COLORS)
        return (struct style){NONE, NONE, look->mono};
    if (colors < FULL_COLORS)
        return look->basic;
    if (theme == THEME_DARK)
        return look->dark;
    return theme == THEME_LIGHT ? look->light : look->any;
}

void theme_styles(enum theme theme, int colors, struct style styles[ROLE_COUNT])
{
    for (size_t role = 0; role < ROLE_COUNT; role++)
        styles[role] = look_style(&looks[role], theme, colors);
}
