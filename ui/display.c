#include "ui/display.h"

#include "ui/input/commands.h"
#include "ui/preferences.h"
#include "ui/term/child_terminal.h"
#include "ui/views/views.h"
#include "ui/widgets/draw.h"

enum {
    LEAST_HEIGHT_FOR_TABS = 8,
    MOST_EARLY_KEYS = 256,
};

void display_init(struct display *display, const struct ui_options *options, int colors, bool utf8)
{
    const struct ui_preferences *preferences = &options->preferences;
    *display = (struct display){
        .layout.state = &display->state,
        .canvas.utf8 = utf8,
        .colors = colors,
        .replay = options->replay != NULL,
    };
    state_init(&display->state, views, options);
    table_set_sort(&layout_pane(&display->layout, &threads_pane)->table, preferences->thread_sort);
    table_set_sort(&layout_pane(&display->layout, &functions_pane)->table,
                   preferences->symbol_sort);
}

void display_free(struct display *display)
{
    display_set_dialog(display, NULL);
    layout_free(&display->layout);
    state_free(&display->state);
    canvas_free(&display->canvas);
    vec_free(&display->buttons);
    vec_free(&display->early);
}

void display_set_dialog(struct display *display, struct dialog *dialog)
{
    if (display->dialog && display->dialog->kind->destroy)
        display->dialog->kind->destroy(display->dialog);
    free(display->dialog);
    display->dialog = dialog;
}

void display_draw(struct display *display, int width, int height)
{
    struct canvas *canvas = &display->canvas;
    const struct view_state *state = &display->state;
    struct dialog *dialog = display->dialog;
    canvas_set_theme(canvas, state->theme, display->colors);
    struct rect body = canvas_reset(canvas, width, height);
    const struct rect title = rect_take_top(&body, 1);
    const struct rect keys = rect_take_bottom(&body, 1);
    display->buttons.count = 0;
    status_draw_title(state, canvas, title, display->replay);
    if (state->snapshot) {
        const struct rect tabs = rect_take_top(&body, height >= LEAST_HEIGHT_FOR_TABS);
        view_draw(&display->layout, canvas, body);
        status_draw_tabs(state, canvas, tabs, &display->buttons);
    } else if (!dialog) {
        draw_empty_message(canvas, body, "Waiting for the first figures…", "");
    }
    if (dialog)
        dialog->kind->draw(dialog, canvas, body, keys);
    else
        status_draw_keys(state, layout_focused(&display->layout), canvas, keys, &display->buttons);
    status_draw_message(&state->message, canvas, body);
}

static bool is_mouse(const struct input *input)
{
    return input->code == CODE_CLICK || input->code == CODE_WHEEL_UP ||
           input->code == CODE_WHEEL_DOWN;
}

/* Returns whether the input went to the launched program, or ended typing to it. */
static bool type_to_child(struct view_state *state, const struct input *input)
{
    if (!child_is_typing(state->child) || (is_mouse(input) && input->code != CODE_CLICK))
        return false;
    if (input->action == ACTION_LEAVE_CHILD || input->code == CODE_CLICK) {
        child_set_typing(state->child, false);
        state_touch(state);
    } else {
        child_type(state->child, input->code);
    }
    return input->code != CODE_CLICK;
}

/* Returns whether the key waits for the first snapshot. Help and quitting need none. */
static bool keep_for_later(struct display *display, const struct input *input)
{
    const bool immediate = input->action == ACTION_QUIT || input->action == ACTION_HELP;
    if (display->state.snapshot || is_mouse(input) || (immediate && !display->early_text))
        return false;
    if (input->code == CODE_ENTER || input->code == CODE_ESCAPE)
        display->early_text = false;
    else
        display->early_text |= (key_table[input->action].traits & OPENS_TEXT) != 0;
    if (display->early.count < MOST_EARLY_KEYS)
        vec_push(&display->early, *input);
    return true;
}

bool display_take_snapshot(struct display *display, const struct snapshot *snapshot)
{
    const bool first = !display->state.snapshot;
    const bool changed = state_take_snapshot(&display->state, snapshot);
    if (!first)
        return changed;
    struct error err = {0};
    const bool resolved = preferences_resolve_columns(&display->layout, &err);
    vec_each (input, &display->early) {
        display_draw(display, display->canvas.width, display->canvas.height);
        display_input(display, *input);
    }
    vec_free(&display->early);
    if (!resolved)
        state_complain(&display->state, &err);
    return true;
}

bool display_input(struct display *display, struct input input)
{
    struct dialog *dialog = display->dialog;
    state_clear_message(&display->state);
    if (dialog) {
        const enum dialog_outcome outcome = dialog->kind->input(dialog, &input);
        if (outcome == DIALOG_CLOSED)
            display_set_dialog(display, NULL);
        return outcome != DIALOG_QUIT;
    }
    if (keep_for_later(display, &input) || type_to_child(&display->state, &input))
        return true;
    vec_each (button, &display->buttons) {
        if (input.code != CODE_CLICK || !rect_contains(button->area, input.x, input.y))
            continue;
        if (button->view) {
            state_go_to(&display->state, button->view);
            return true;
        }
        input = (struct input){.code = button->code, .action = keys_action(button->code)};
    }
    if (is_mouse(&input) && !layout_focus_at(&display->layout, input.x, input.y))
        return true;
    /* The saved screen must not show the message that this key has just cleared. */
    if (input.action == ACTION_SAVE_SNAPSHOT)
        display_draw(display, display->canvas.width, display->canvas.height);
    struct pane *pane = layout_focused(&display->layout);
    if (input.action != ACTION_QUIT && !(pane && pane_input(pane, &input)))
        display_set_dialog(display, command_run(&display->layout, &display->canvas, &input));
    return input.action != ACTION_QUIT;
}
