#include "ui/term/child_terminal.h"

#include <libtsm.h>
#include <stdlib.h>

#include "base/text/text.h"

enum {
    SCROLLBACK_LINES = 500, /* a cell takes 24 bytes */
    LEAST_WIDTH = 20,
    LEAST_HEIGHT = 3,
};

struct program {
    const struct ui_backend *host;
    struct tsm_screen *screen;
    struct tsm_vte *vte;
    bool has_output;
    bool has_news;
    bool typing;
};

static void send_bytes(const struct program *program, const char *bytes, size_t size)
{
    if (program->host->program_input)
        program->host->program_input(program->host->context, bytes, size);
}

static void answer(struct tsm_vte *vte, const char *bytes, size_t size, void *program)
{
    (void)vte;
    send_bytes(program, bytes, size);
}

struct program *program_create(const struct ui_backend *host)
{
    struct program *program = xcalloc(1, sizeof(*program));
    program->host = host;
    if (tsm_screen_new(&program->screen, NULL, NULL) != 0 ||
        tsm_vte_new(&program->vte, program->screen, answer, program, NULL, NULL) != 0) {
        program_destroy(program);
        return NULL;
    }
    tsm_screen_set_max_sb(program->screen, SCROLLBACK_LINES);
    return program;
}

void program_destroy(struct program *program)
{
    if (!program)
        return;
    tsm_vte_unref(program->vte);
    if (program->screen)
        tsm_screen_clear_sb(program->screen);
    tsm_screen_unref(program->screen);
    free(program);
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

void program_resize(struct program *program, int width, int height)
{
    const unsigned columns = (unsigned)int_max(width, LEAST_WIDTH);
    const unsigned rows = (unsigned)int_max(height, LEAST_HEIGHT);
    const bool blank = !program->has_output;
    keep_top_rows(program->screen, (int)rows);
    tsm_screen_resize(program->screen, columns, rows);
    if (blank)
        tsm_screen_clear_sb(program->screen);
    if (program->host->program_resize)
        program->host->program_resize(program->host->context, rows, columns);
}

void program_take_output(struct program *program, const char *bytes, size_t size)
{
    tsm_vte_input(program->vte, bytes, size);
    program->has_output = program->has_news = true;
}

bool program_has_output(const struct program *program)
{
    return program->has_output;
}

bool program_has_news(const struct program *program)
{
    return program->has_news;
}

void program_set_typing(struct program *program, bool typing)
{
    program->typing = typing;
    tsm_screen_sb_reset(program->screen);
}

bool program_is_typing(const struct program *program)
{
    return program && program->typing;
}

/* libtsm knows which sequence the program expects for these, by their X11 keysyms. */
static uint32_t keysym_for(uint32_t code)
{
    enum {
        KEYSYM_F1 = 0xffbe
    };
    static const uint32_t keysyms[][2] = {
        {CODE_UP, 0xff52},     {CODE_DOWN, 0xff54},     {CODE_LEFT, 0xff51},
        {CODE_RIGHT, 0xff53},  {CODE_PAGE_UP, 0xff55},  {CODE_PAGE_DOWN, 0xff56},
        {CODE_HOME, 0xff50},   {CODE_END, 0xff57},      {CODE_INSERT, 0xff63},
        {CODE_DELETE, 0xffff}, {CODE_BACK_TAB, 0xfe20},
    };
    if (code >= CODE_F1 && code <= CODE_F12)
        return KEYSYM_F1 + code - CODE_F1;
    for (size_t i = 0; i < COUNT_OF(keysyms); i++)
        if (keysyms[i][0] == code)
            return keysyms[i][1];
    return 0;
}

void program_type(struct program *program, uint32_t code)
{
    tsm_screen_sb_reset(program->screen);
    if (keysym_for(code)) {
        tsm_vte_handle_keyboard(program->vte, keysym_for(code), 0, 0, TSM_VTE_INVALID);
    } else if (code < CODE_UP) {
        struct buffer bytes = {0};
        text_add_character(&bytes, code);
        send_bytes(program, bytes.bytes, bytes.size);
        buffer_free(&bytes);
    }
}

void program_scroll(struct program *program, int lines)
{
    if (lines < 0)
        tsm_screen_sb_up(program->screen, (unsigned)-lines);
    else
        tsm_screen_sb_down(program->screen, (unsigned)lines);
}

struct target {
    struct canvas *canvas;
    struct rect area;
};

/* Every colour becomes one of the eight that any colour terminal has. */
static int16_t basic_color(int8_t code, uint8_t red, uint8_t green, uint8_t blue)
{
    enum {
        HALF = 128
    };
    if (code >= TSM_COLOR_FOREGROUND || code == TSM_COLOR_DARK_GREY)
        return DEFAULT_COLOR;
    if (code >= 0)
        return (int16_t)(code % BASIC_COLORS);
    const int color = (red >= HALF) | (green >= HALF) << 1 | (blue >= HALF) << 2;
    return (int16_t)(color == TSM_COLOR_BLACK || color == TSM_COLOR_LIGHT_GREY ? DEFAULT_COLOR
                                                                               : color);
}

static int draw_cell(struct tsm_screen *screen, uint64_t id, const uint32_t *characters,
                     size_t length, unsigned width, unsigned x, unsigned y,
                     const struct tsm_screen_attr *look, tsm_age_t age, void *context)
{
    (void)screen, (void)id, (void)age;
    const struct target *target = context;
    if (!width || (int)(x + width) > target->area.width || (int)y >= target->area.height)
        return 0;
    struct style style = {DEFAULT_COLOR, DEFAULT_COLOR,
                          (look->bold ? STYLE_BOLD : 0U) | (look->inverse ? STYLE_REVERSE : 0U) |
                              (look->underline ? STYLE_UNDERLINE : 0U)};
    if (target->canvas->colored) {
        style.ink = basic_color(look->fccode, look->fr, look->fg, look->fb);
        style.paper = basic_color(look->bccode, look->br, look->bg, look->bb);
    }
    canvas_put(target->canvas, target->area.x + (int)x, target->area.y + (int)y,
               length ? characters[0] : ' ', style);
    return 0;
}

void program_draw(struct program *program, struct canvas *canvas, struct rect area)
{
    struct target target = {canvas, area};
    const unsigned hidden = tsm_screen_get_flags(program->screen) & TSM_SCREEN_HIDE_CURSOR;
    if (!program->typing)
        tsm_screen_set_flags(program->screen, TSM_SCREEN_HIDE_CURSOR);
    tsm_screen_draw(program->screen, draw_cell, &target);
    if (!hidden)
        tsm_screen_reset_flags(program->screen, TSM_SCREEN_HIDE_CURSOR);
    program->has_news = false;
}
