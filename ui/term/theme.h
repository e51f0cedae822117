/* Views draw with roles; a theme gives each role its look on a terminal with so many colours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FLAME_SHADES = 4
};

enum role {
    ROLE_PLAIN,
    ROLE_STRONG,
    ROLE_FAINT,
    ROLE_ACCENT,
    ROLE_KEY,
    ROLE_BORDER,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_BAD,
    ROLE_KERNEL,
    ROLE_BLOCKED,
    ROLE_HEADING,
    ROLE_HEADING_FOCUSED,
    ROLE_HEADING_SORTED,
    ROLE_SELECTED,
    ROLE_MARKED, /* the selection of a pane without the focus */
    ROLE_BADGE,
    ROLE_ALERT,
    ROLE_FLAME_MATCH,
    ROLE_FLAME_SELECTED,
    ROLE_FLAME_KERNEL,
    ROLE_FLAME_KERNEL_OTHER,
    ROLE_FLAME_MORE, /* these three against a baseline */
    ROLE_FLAME_LESS,
    ROLE_FLAME_SAME,
    ROLE_FLAME, /* the first of FLAME_SHADES */
    ROLE_COUNT = ROLE_FLAME + FLAME_SHADES,
};

enum {
    DEFAULT_COLOR = -1,
    BASIC_COLORS = 8,
    STYLE_BOLD = 1,
    STYLE_REVERSE = 2,
    STYLE_UNDERLINE = 4,
};

struct style {
    int16_t ink; /* an index into the terminal's palette, or DEFAULT_COLOR */
    int16_t paper;
    uint32_t attributes;
};

enum theme {
    THEME_AUTO, /* legible on any background */
    THEME_DARK,
    THEME_LIGHT,
    THEME_MONO,
    THEME_COUNT,
};

const char *theme_name(enum theme theme);
/* NULL or empty is the default theme. */
bool theme_find(const char *name, enum theme *theme);
void theme_styles(enum theme theme, int colors, struct style styles[ROLE_COUNT]);
