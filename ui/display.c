#include "ui/display.h"

#include "ui/input/commands.h"
#include "ui/preferences.h"
#include "ui/term/child_terminal.h"
#include "ui/views/views.h"
#include "ui/widgets/draw.h"

enum {
    LEAST_HEIGHT_FOR_BARS = 8,
    MOST_EARLY_KEYS = 256,
};

void display_init(struct display *display, const struct ui_options *options, int colors, bool utf8)
{
    const struct ui_preferences *preferences = &options->preferences;
    *display = (struct display){
        .stage.scene = &display->scene,
        .canvas.utf8 = utf8,
        .colors = colors,
        .replay = options->replay ? xstrdup(options->replay) : NULL,
    };
    scene_init(&display->scene, options);
    theme_find(preferences->theme, &display->theme);
    table_set_sort(&stage_pane(&display->stage, &threads_pane)->table, preferences->thread_sort);
    table_set_sort(&stage_pane(&display->stage, &functions_pane)->table, preferences->symbol_sort);
}

void display_free(struct display *display)
{
    display_set_dialog(display, NULL);
    stage_free(&display->stage);
    scene_free(&display->scene);
    canvas_free(&display->canvas);
    free(display->replay);
    vec_free(&display->early);
}

void display_set_dialog(struct display *display, struct dialog *dialog)
{
    if (display->dialog)
        display->dialog->kind->destroy(display->dialog);
    display->dialog = dialog;
}

void display_draw(struct display *display, int width, int height)
{
    struct canvas *canvas = &display->canvas;
    const struct scene *scene = &display->scene;
    struct dialog *dialog = display->dialog;
    canvas_set_theme(canvas, display->theme, display->colors);
    struct rect body = canvas_reset(canvas, width, height);
    const struct rect title = rect_take_top(&body, 1);
    const struct rect keys = rect_take_bottom(&body, 1);
    display->buttons.count = 0;
    bars_draw_title(scene, canvas, title, display->replay);
    if (scene->snapshot) {
        const struct rect tabs = rect_take_top(&body, height >= LEAST_HEIGHT_FOR_BARS);
        view_draw(&display->stage, canvas, body);
        bars_draw_tabs(scene, canvas, tabs, &display->buttons);
    } else if (!dialog) {
        draw_placeholder(canvas, body, "Waiting for the first figures…", "");
    }
    if (dialog)
        dialog->kind->draw(dialog, canvas, body, keys);
    else
        bars_draw_keys(scene, stage_focused(&display->stage), canvas, keys, &display->buttons);
    bars_draw_message(&scene->message, canvas, body);
}

static bool is_mouse(const struct input *input)
{
    return input->code == CODE_CLICK || input->code == CODE_WHEEL_UP ||
           input->code == CODE_WHEEL_DOWN;
}

/* Returns whether the launched program, or leaving it, used up the input. */
static bool type_to_program(struct scene *scene, const struct input *input)
{
    if (!program_is_typing(scene->program) || (is_mouse(input) && input->code != CODE_CLICK))
        return false;
    if (input->action == ACTION_LEAVE_PROGRAM || input->code == CODE_CLICK) {
        program_set_typing(scene->program, false);
        scene_touch(scene);
    } else {
        program_type(scene->program, input->code);
    }
    return input->code != CODE_CLICK;
}

static bool opens_text(enum action action)
{
    static const enum action actions[] = {
        ACTION_FILTER,       ACTION_COLUMNS,       ACTION_PICK_EVENT,  ACTION_ADD_EVENT,
        ACTION_REMOVE_EVENT, ACTION_SAMPLED_EVENT, ACTION_METRIC_SETS, ACTION_DELAY};
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (actions[i] == action)
            return true;
    return false;
}

/* Returns whether the key waits for the first snapshot. Help and quitting need none. */
static bool keep_for_later(struct display *display, const struct input *input)
{
    const bool immediate = input->action == ACTION_QUIT || input->action == ACTION_HELP;
    if (display->scene.snapshot || is_mouse(input) || (immediate && !display->early_text))
        return false;
    if (input->code == CODE_ENTER || input->code == CODE_ESCAPE)
        display->early_text = false;
    else
        display->early_text |= opens_text(input->action);
    if (display->early.count < MOST_EARLY_KEYS)
        vec_push(&display->early, *input);
    return true;
}

bool display_take_snapshot(struct display *display, const struct snapshot *snapshot)
{
    const bool first = !display->scene.snapshot;
    const bool changed = scene_take_snapshot(&display->scene, snapshot);
    if (!first)
        return changed;
    struct error err = {0};
    const bool resolved = preferences_resolve_columns(&display->stage, &err);
    vec_each (input, &display->early) {
        display_draw(display, display->canvas.width, display->canvas.height);
        display_input(display, *input);
    }
    vec_free(&display->early);
    if (!resolved)
        scene_complain(&display->scene, &err);
    return true;
}

bool display_input(struct display *display, struct input input)
{
    struct dialog *dialog = display->dialog;
    scene_clear_message(&display->scene);
    if (dialog) {
        const enum dialog_outcome outcome = dialog->kind->input(dialog, &input);
        if (outcome == DIALOG_CLOSED)
            display_set_dialog(display, NULL);
        return outcome != DIALOG_QUIT;
    }
    if (keep_for_later(display, &input) || type_to_program(&display->scene, &input))
        return true;
    const uint32_t pressed =
        input.code == CODE_CLICK ? buttons_at(&display->buttons, input.x, input.y) : 0;
    if (pressed)
        input = (struct input){.code = pressed, .action = keys_action(pressed)};
    if (is_mouse(&input) && !stage_focus_at(&display->stage, input.x, input.y))
        return true;
    struct pane *pane = stage_focused(&display->stage);
    if (input.action != ACTION_QUIT && !(pane && pane_input(pane, &input)))
        command_run(display, &input);
    return input.action != ACTION_QUIT;
}
