#include "ui/term/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "ui/input/escape_sequence.h"

enum {
    ESCAPE_WAIT_MS = 20,
    LARGEST_SIDE = 1000,
    MOST_EMPTY_READS = 10000,
};

struct terminal {
    SCREEN *screen;
    FILE *input;
    FILE *output;
    bool keys_only;
    unsigned empty_reads; /* since the last key */
    struct escape_sequence sequence;
    struct input read_ahead; /* the key that followed an Esc, or 0 */
    struct canvas shown;
};

bool terminal_usable(int fd, struct error *err)
{
    static const char remedy[] = "set TERM to your terminal's type, such as xterm, or use --batch";
    const char *name = getenv("TERM");
    int status = 0;
    if (!name || !*name)
        return error_set(err, remedy, "TERM is not set");
    if (setupterm(name, fd, &status) != OK)
        return error_set(err, remedy, "the terminal type '%s' is unknown", name);
    const bool moves_cursor = cursor_address != NULL;
    del_curterm(cur_term);
    return moves_cursor || error_set(err, remedy, "a '%s' terminal cannot show a dashboard", name);
}

static void ignore_signal(int number)
{
    (void)number;
}

/* ncurses takes over any of these signals that has no handler, so each gets one while it starts. */
static SCREEN *open_screen_without_handlers(FILE *input, FILE *output)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    const struct sigaction decoy = {.sa_handler = ignore_signal};
    struct sigaction actions[COUNT_OF(signals)];
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &decoy, &actions[i]);
    SCREEN *screen = newterm(NULL, output, input);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return screen;
}

static FILE *open_copy(int fd, const char *mode)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, mode);
    if (!file && copy >= 0)
        close(copy);
    return file;
}

/* Terminals that call themselves xterm disagree on Home and End. */
static void define_home_and_end(void)
{
    static const struct {
        const char *sequence;
        int key;
    } keys[] = {
        {"\033[1~", KEY_HOME}, {"\033[7~", KEY_HOME}, {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME},
        {"\033[4~", KEY_END},  {"\033[8~", KEY_END},  {"\033[F", KEY_END},  {"\033OF", KEY_END},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key_defined(keys[i].sequence) == 0)
            define_key(keys[i].sequence, keys[i].key);
}

static void set_modes(void)
{
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    define_home_and_end();
    nodelay(stdscr, true);
    leaveok(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_WAIT_MS);
    curs_set(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON3_PRESSED | BUTTON3_RELEASED |
                  BUTTON4_PRESSED | BUTTON5_PRESSED,
              NULL);
    mouseinterval(0);
}

struct terminal *terminal_open(int input_fd, int output_fd, struct error *err)
{
    if (!terminal_usable(output_fd, err))
        return NULL;
    /* Only the character set: numbers keep their decimal point. */
    setlocale(LC_CTYPE, "");
    struct terminal *terminal = xcalloc(1, sizeof(*terminal));
    terminal->input = open_copy(input_fd, "r");
    terminal->output = open_copy(output_fd, "w");
    if (terminal->input && terminal->output)
        terminal->screen = open_screen_without_handlers(terminal->input, terminal->output);
    if (!terminal->screen) {
        error_set(err, "use --batch", "cannot set up the terminal: %s", strerror(errno));
        terminal_close(terminal);
        return NULL;
    }
    set_modes();
    /* Until its first endwin, ncurses writes after every cursor move: some 40 times a frame. */
    terminal_suspend();
    terminal_resume();
    terminal_resize(terminal);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        terminal_suspend();
        delscreen(terminal->screen);
    }
    if (terminal->input)
        fclose(terminal->input);
    if (terminal->output)
        fclose(terminal->output);
    canvas_free(&terminal->shown);
    free(terminal);
}

bool terminal_has_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

int terminal_start_colors(void)
{
    enum {
        PALETTE = 256
    };
    if (!has_colors() || start_color() != OK || use_default_colors() != OK)
        return 0;
    /* A direct-colour terminal has a palette of eight only. */
    return COLORS > PALETTE ? BASIC_COLORS : COLORS;
}

bool terminal_hung_up(struct terminal *terminal)
{
    struct pollfd input = {.fd = fileno(terminal->input), .events = POLLIN};
    if (poll(&input, 1, 0) <= 0)
        return false;
    /* A job whose shell has gone finds the terminal readable, yet every read fails. */
    return input.revents & (POLLHUP | POLLERR | POLLNVAL) ||
           ++terminal->empty_reads > MOST_EMPTY_READS;
}

void terminal_resize(struct terminal *terminal)
{
    struct winsize size;
    if (ioctl(fileno(terminal->output), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(int_min(size.ws_row, LARGEST_SIDE), int_min(size.ws_col, LARGEST_SIDE));
    canvas_free(&terminal->shown);
    clearok(curscr, true);
}

void terminal_size(int *width, int *height)
{
    *width = COLS;
    *height = LINES;
}

void terminal_suspend(void)
{
    if (!isendwin())
        endwin();
}

/* SIGSTOP gives no chance to suspend, and the shell then changes the modes, so they are reset. */
void terminal_resume(void)
{
    reset_prog_mode();
    refresh();
}

void terminal_set_raw(struct terminal *terminal, bool keys_only)
{
    if (keys_only == terminal->keys_only)
        return;
    terminal->keys_only = keys_only;
    if (keys_only) {
        raw();
    } else {
        noraw();
        cbreak();
    }
}

static int color_pair(struct style style)
{
    if (style.ink == DEFAULT_COLOR && style.paper == DEFAULT_COLOR)
        return 0;
    return int_max(0, alloc_pair(style.ink, style.paper));
}

static void show_cell(const struct canvas_cell *cell, int x, int y)
{
    const uint32_t style = cell->style.attributes;
    const attr_t attributes = (style & STYLE_BOLD ? A_BOLD : 0) |
                              (style & STYLE_REVERSE ? A_REVERSE : 0) |
                              (style & STYLE_UNDERLINE ? A_UNDERLINE : 0);
    const wchar_t characters[] = {(wchar_t)cell->character, (wchar_t)cell->mark, 0};
    int pair = color_pair(cell->style);
    cchar_t complete;
    if (setcchar(&complete, characters, attributes, 0, &pair) == OK)
        mvadd_wch(y, x, &complete);
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas)
{
    struct canvas *shown = &terminal->shown;
    const bool all = shown->width != canvas->width || shown->height != canvas->height;
    if (all)
        canvas_reset(shown, canvas->width, canvas->height);
    const struct canvas_cell *cell = canvas->cells;
    struct canvas_cell *old = shown->cells;
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++, cell++, old++) {
            if (!all && memcmp(cell, old, sizeof(*cell)) == 0)
                continue;
            *old = *cell;
            if (cell->character)
                show_cell(cell, x, y);
        }
    }
    refresh();
}

static uint32_t read_mouse(struct input *input)
{
    static const uint32_t codes[][2] = {{BUTTON1_PRESSED, CODE_CLICK},
                                        {BUTTON3_PRESSED, CODE_RIGHT_CLICK},
                                        {BUTTON4_PRESSED, CODE_WHEEL_UP},
                                        {BUTTON5_PRESSED, CODE_WHEEL_DOWN}};
    /* A press and its release that arrive together are reported once, the release first. */
    for (MEVENT event; getmouse(&event) == OK;) {
        input->x = event.x;
        input->y = event.y;
        for (size_t i = 0; i < COUNT_OF(codes); i++)
            if (event.bstate & codes[i][0])
                return codes[i][1];
    }
    return 0;
}

static uint32_t function_key(int key)
{
    static const struct {
        int key;
        uint32_t code;
    } codes[] = {
        {KEY_UP, CODE_UP},       {KEY_DOWN, CODE_DOWN},     {KEY_LEFT, CODE_LEFT},
        {KEY_RIGHT, CODE_RIGHT}, {KEY_PPAGE, CODE_PAGE_UP}, {KEY_NPAGE, CODE_PAGE_DOWN},
        {KEY_HOME, CODE_HOME},   {KEY_END, CODE_END},       {KEY_IC, CODE_INSERT},
        {KEY_DC, CODE_DELETE},   {KEY_BTAB, CODE_BACK_TAB}, {KEY_BACKSPACE, CODE_BACKSPACE},
        {KEY_ENTER, CODE_ENTER},
    };
    if (key >= KEY_F(1) && key <= KEY_F(1) + CODE_F12 - CODE_F1)
        return CODE_F1 + (uint32_t)(key - KEY_F(1));
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].key == key)
            return codes[i].code;
    return 0;
}

static bool read_key(struct terminal *terminal, struct input *input)
{
    *input = terminal->read_ahead;
    terminal->read_ahead.code = 0;
    if (input->code)
        return true;
    wint_t key = 0;
    const int kind = get_wch(&key);
    if (kind == ERR)
        return false;
    terminal->empty_reads = 0;
    *input = (struct input){.code = key};
    if (kind == KEY_CODE_YES)
        input->code = key == KEY_MOUSE ? read_mouse(input) : function_key((int)key);
    else if (key == '\n' && !terminal->keys_only)
        input->code = CODE_ENTER;
    else if (key == CONTROL('H') && !terminal->keys_only)
        input->code = CODE_BACKSPACE;
    return true;
}

bool terminal_read(struct terminal *terminal, struct input *input)
{
    if (!read_key(terminal, input))
        return false;
    /* A launched program gets every byte, since it may know the sequence. */
    if (!terminal->keys_only && input->code == CODE_ESCAPE) {
        struct input next;
        read_key(terminal, &next);
        if (escape_sequence_begins(&terminal->sequence, next.code, clock_now()))
            input->code = 0;
        else
            terminal->read_ahead = next;
    } else if (escape_sequence_continues(&terminal->sequence, input->code, clock_now())) {
        input->code = 0;
    }
    input->action = keys_action(input->code);
    return true;
}
