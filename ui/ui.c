#include "ui/ui.h"

#include "base/os/clock.h"
#include "ui/dialogs/process_picker.h"
#include "ui/display.h"
#include "ui/preferences.h"
#include "ui/term/child_terminal.h"
#include "ui/term/terminal.h"

enum {
    FRAME_MS = 40, /* the least time between two frames that no key asked for */
};

struct ui {
    struct terminal *terminal;
    struct display display;
    pid_t picked;
    bool picking;
    bool suspended;
    bool urgent;  /* the screen is out of date, and the user is waiting */
    bool changed; /* the screen is out of date */
    uint64_t drawn_at;
};

bool ui_terminal_usable(int fd, struct error *err)
{
    return terminal_usable(fd, err);
}

bool ui_check_preferences(const struct ui_preferences *preferences, struct error *err)
{
    return preferences_check(preferences, err);
}

static bool wants_color(enum ui_color color)
{
    const char *refusal = getenv("NO_COLOR");
    return color == UI_COLOR_ALWAYS || (color == UI_COLOR_AUTO && !(refusal && *refusal));
}

struct ui *ui_open(const struct ui_options *options, struct error *err)
{
    struct terminal *terminal = terminal_open(options->input_fd, options->output_fd, err);
    if (!terminal)
        return NULL;
    struct ui *ui = xcalloc(1, sizeof(*ui));
    ui->terminal = terminal;
    ui->changed = true;
    display_init(&ui->display, options, wants_color(options->color) ? terminal_start_colors() : 0,
                 terminal_has_utf8());
    return ui;
}

void ui_close(struct ui *ui)
{
    if (!ui)
        return;
    terminal_close(ui->terminal);
    display_free(&ui->display);
    free(ui);
}

static void size_child(struct ui *ui)
{
    int width;
    int height;
    terminal_size(&width, &height);
    if (ui->display.state.child)
        child_resize(ui->display.state.child, width, height - DISPLAY_CHROME_ROWS);
}

void ui_set_backend(struct ui *ui, const struct ui_backend *backend)
{
    struct view_state *state = &ui->display.state;
    state->backend = *backend;
    if (backend->program_input && !state->child)
        state->child = child_create(&state->backend);
    size_child(ui);
    state_touch(state);
}

void ui_pick_process(struct ui *ui, const struct error *problem)
{
    struct view_state *state = &ui->display.state;
    ui->picked = 0;
    ui->picking = ui->urgent = true;
    display_set_dialog(&ui->display, process_picker_open(&state->backend, &ui->picked));
    if (problem)
        state_complain(state, problem);
}

pid_t ui_picked_process(const struct ui *ui)
{
    return ui->picked;
}

void ui_take_snapshot(struct ui *ui, const struct snapshot *snapshot)
{
    struct view_state *state = &ui->display.state;
    if (ui->picking)
        display_set_dialog(&ui->display, NULL);
    ui->picking = false;
    ui->urgent |= !state->snapshot;
    ui->changed |= display_take_snapshot(&ui->display, snapshot);
    if (!child_is_typing(state->child))
        return;
    if (snapshot->ended)
        child_set_typing(state->child, false);
    if (!ui->suspended)
        terminal_set_raw(ui->terminal, !snapshot->ended);
}

void ui_take_listing(struct ui *ui, uint32_t function, struct listing *listing)
{
    state_take_listing(&ui->display.state, function, listing);
    ui->urgent = true;
}

void ui_take_program_output(struct ui *ui, const char *bytes, size_t size)
{
    struct view_state *state = &ui->display.state;
    if (!state->child)
        return;
    if (!child_has_output(state->child))
        state_touch(state);
    ui->changed |= state->location.view->id == VIEW_OUTPUT || !child_has_news(state->child);
    child_take_output(state->child, bytes, size);
}

void ui_take_message(struct ui *ui, const char *text)
{
    state_say(&ui->display.state, "%s", text);
    ui->urgent = true;
}

static void lay_out(struct ui *ui)
{
    int width;
    int height;
    terminal_size(&width, &height);
    display_draw(&ui->display, width, height);
}

enum ui_outcome ui_read_input(struct ui *ui)
{
    struct display *display = &ui->display;
    if (terminal_hung_up(ui->terminal))
        return UI_HUNG_UP;
    for (struct input input; !ui->suspended && terminal_read(ui->terminal, &input);) {
        if (!input.code)
            continue;
        /* A key acts on what the keys before it have put on the screen, however fast they came. */
        if ((ui->urgent || ui->changed) && !display->dialog)
            lay_out(ui);
        ui->urgent = true;
        if (input.action == ACTION_REDRAW && !child_is_typing(display->state.child))
            terminal_resize(ui->terminal);
        else if (!display_input(display, input))
            return UI_QUIT;
        terminal_set_raw(ui->terminal, child_is_typing(display->state.child));
        if (ui->picking && ui->picked) {
            ui->picking = false;
            return UI_PICKED;
        }
    }
    return UI_CONTINUE;
}

static int sooner(int a, int b)
{
    return a < 0 || b < 0 ? int_max(a, b) : int_min(a, b);
}

static int milliseconds_until(uint64_t due, uint64_t now)
{
    return due > now ? (int)((due - now) / NS_PER_MS) + 1 : 0;
}

int ui_draw(struct ui *ui)
{
    struct view_state *state = &ui->display.state;
    struct dialog *dialog = ui->display.dialog;
    if (ui->suspended)
        return -1;
    /* Which rows a dialog works on depends on where they were last drawn. */
    if (dialog && dialog->kind->work && ui->urgent)
        lay_out(ui);
    int wait = dialog && dialog->kind->work ? dialog->kind->work(dialog, &ui->urgent) : -1;
    const uint64_t now = clock_now();
    if (state->message.text && now >= state->message.expires) {
        state_clear_message(state);
        ui->urgent = true;
    }
    if (state->message.text)
        wait = sooner(wait, milliseconds_until(state->message.expires, now));
    const int until_frame = milliseconds_until(ui->drawn_at + FRAME_MS * NS_PER_MS, now);
    if (!ui->urgent && (!ui->changed || until_frame))
        return ui->changed ? sooner(wait, until_frame) : wait;
    lay_out(ui);
    terminal_show(ui->terminal, &ui->display.canvas);
    ui->urgent = ui->changed = false;
    ui->drawn_at = now;
    return wait;
}

void ui_resize(struct ui *ui)
{
    if (ui->suspended)
        return;
    terminal_resize(ui->terminal);
    size_child(ui);
    ui->urgent = true;
}

void ui_suspend(struct ui *ui)
{
    terminal_suspend();
    ui->suspended = true;
}

void ui_resume(struct ui *ui)
{
    ui->suspended = false;
    terminal_resume();
    ui_resize(ui);
}
