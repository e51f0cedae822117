#include "ui/term/child_terminal.h"

#include <libtsm.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/text.h"
#include "ui/input/keys.h"

enum {
    SCROLLBACK_LINES = 500, /* a cell takes 24 bytes */
    LEAST_WIDTH = 20,
    LEAST_HEIGHT = 3,
};

/* libtsm's colour codes, which its header names only from version 4. */
enum {
    PALETTE_BLACK = 0,
    PALETTE_LIGHT_GREY = 7,
    PALETTE_DARK_GREY = 8,
    PALETTE_FOREGROUND = 16,
};

struct child_terminal {
    const struct ui_backend *backend;
    struct tsm_screen *screen;
    struct tsm_vte *vte;
    bool has_output;
    bool has_news;
    bool typing;
};

static void send_bytes(const struct child_terminal *child, const char *bytes, size_t size)
{
    if (child->backend->program_input)
        child->backend->program_input(child->backend->context, bytes, size);
}

static void answer(struct tsm_vte *vte, const char *bytes, size_t size, void *child)
{
    (void)vte;
    send_bytes(child, bytes, size);
}

struct child_terminal *child_create(const struct ui_backend *backend)
{
    struct child_terminal *child = xcalloc(1, sizeof(*child));
    child->backend = backend;
    if (tsm_screen_new(&child->screen, NULL, NULL) != 0 ||
        tsm_vte_new(&child->vte, child->screen, answer, child, NULL, NULL) != 0) {
        child_destroy(child);
        return NULL;
    }
    tsm_screen_set_max_sb(child->screen, SCROLLBACK_LINES);
    return child;
}

void child_destroy(struct child_terminal *child)
{
    if (!child)
        return;
    tsm_vte_unref(child->vte);
    if (child->screen)
        tsm_screen_clear_sb(child->screen);
    tsm_screen_unref(child->screen);
    free(child);
}

/* libtsm shrinks by scrolling the top rows away, even when those below the cursor are unused. */
static void keep_top_rows(struct tsm_screen *screen, int rows)
{
    const int height = (int)tsm_screen_get_height(screen);
    const int unused = int_min(height - rows, height - 1 - (int)tsm_screen_get_cursor_y(screen));
    if (unused <= 0)
        return;
    tsm_screen_scroll_down(screen, (unsigned)unused);
    tsm_screen_move_down(screen, (unsigned)unused, false);
}

void child_resize(struct child_terminal *child, int width, int height)
{
    const unsigned columns = (unsigned)int_max(width, LEAST_WIDTH);
    const unsigned rows = (unsigned)int_max(height, LEAST_HEIGHT);
    const bool blank = !child->has_output;
    keep_top_rows(child->screen, (int)rows);
    tsm_screen_resize(child->screen, columns, rows);
    if (blank)
        tsm_screen_clear_sb(child->screen);
    if (child->backend->program_resize)
        child->backend->program_resize(child->backend->context, rows, columns);
}

void child_take_output(struct child_terminal *child, const char *bytes, size_t size)
{
    tsm_vte_input(child->vte, bytes, size);
    child->has_output = child->has_news = true;
}

bool child_has_output(const struct child_terminal *child)
{
    return child->has_output;
}

bool child_has_news(const struct child_terminal *child)
{
    return child->has_news;
}

void child_set_typing(struct child_terminal *child, bool typing)
{
    child->typing = typing;
    tsm_screen_sb_reset(child->screen);
}

bool child_is_typing(const struct child_terminal *child)
{
    return child && child->typing;
}

/* libtsm knows which sequence the program expects for these, by their X11 keysyms. */
static uint32_t keysym_for(uint32_t code)
{
    enum {
        KEYSYM_F1 = 0xffbe
    };
    static const uint32_t keysyms[][2] = {
        {CODE_UP, 0xff52},     {CODE_DOWN, 0xff54},    {CODE_LEFT, 0xff51},
        {CODE_RIGHT, 0xff53},  {CODE_PAGE_UP, 0xff55}, {CODE_PAGE_DOWN, 0xff56},
        {CODE_INSERT, 0xff63}, {CODE_DELETE, 0xffff},  {CODE_BACK_TAB, 0xfe20},
    };
    if (code >= CODE_F1 && code <= CODE_F12)
        return KEYSYM_F1 + code - CODE_F1;
    for (size_t i = 0; i < COUNT_OF(keysyms); i++)
        if (keysyms[i][0] == code)
            return keysyms[i][1];
    return 0;
}

void child_type(struct child_terminal *child, uint32_t code)
{
    tsm_screen_sb_reset(child->screen);
    if (code == CODE_HOME || code == CODE_END) {
        /* libtsm sends xterm's forms, but the program is told that its terminal is screen. */
        const char *sequence = code == CODE_HOME ? "\033[1~" : "\033[4~";
        send_bytes(child, sequence, strlen(sequence));
    } else if (keysym_for(code)) {
        tsm_vte_handle_keyboard(child->vte, keysym_for(code), 0, 0, TSM_VTE_INVALID);
    } else if (code < CODE_UP) {
        struct buffer bytes = {0};
        text_add_character(&bytes, code);
        send_bytes(child, bytes.bytes, bytes.size);
        buffer_free(&bytes);
    }
}

void child_scroll(struct child_terminal *child, int lines)
{
    if (lines < 0)
        tsm_screen_sb_up(child->screen, (unsigned)-lines);
    else
        tsm_screen_sb_down(child->screen, (unsigned)lines);
}

struct viewport {
    struct canvas *canvas;
    struct rect area;
};

/* Every colour becomes one of the eight that any colour terminal has. */
static int16_t basic_color(int8_t code, uint8_t red, uint8_t green, uint8_t blue)
{
    enum {
        HALF = 128
    };
    if (code >= PALETTE_FOREGROUND || code == PALETTE_DARK_GREY)
        return DEFAULT_COLOR;
    if (code >= 0)
        return (int16_t)(code % BASIC_COLORS);
    const int color = (red >= HALF) | (green >= HALF) << 1 | (blue >= HALF) << 2;
    return (int16_t)(color == PALETTE_BLACK || color == PALETTE_LIGHT_GREY ? DEFAULT_COLOR : color);
}

static int draw_cell(struct tsm_screen *screen, uint64_t id, const uint32_t *characters,
                     size_t length, unsigned width, unsigned x, unsigned y,
                     const struct tsm_screen_attr *look, tsm_age_t age, void *context)
{
    (void)screen, (void)id, (void)age;
    const struct viewport *viewport = context;
    if (!width || (int)(x + width) > viewport->area.width || (int)y >= viewport->area.height)
        return 0;
    struct style style = {DEFAULT_COLOR, DEFAULT_COLOR,
                          (look->bold ? STYLE_BOLD : 0U) | (look->inverse ? STYLE_REVERSE : 0U) |
                              (look->underline ? STYLE_UNDERLINE : 0U)};
    if (viewport->canvas->colored) {
        style.ink = basic_color(look->fccode, look->fr, look->fg, look->fb);
        style.paper = basic_color(look->bccode, look->br, look->bg, look->bb);
    }
    canvas_put(viewport->canvas, viewport->area.x + (int)x, viewport->area.y + (int)y,
               length ? characters[0] : ' ', style);
    return 0;
}

void child_draw(struct child_terminal *child, struct canvas *canvas, struct rect area)
{
    struct viewport viewport = {canvas, area};
    const unsigned hidden = tsm_screen_get_flags(child->screen) & TSM_SCREEN_HIDE_CURSOR;
    if (!child->typing)
        tsm_screen_set_flags(child->screen, TSM_SCREEN_HIDE_CURSOR);
    /* In libtsm 3 the id, which is not used, has 32 bits. */
    tsm_screen_draw(child->screen, (tsm_screen_draw_cb)(void (*)(void))draw_cell, &viewport);
    if (!hidden)
        tsm_screen_reset_flags(child->screen, TSM_SCREEN_HIDE_CURSOR);
    child->has_news = false;
}
