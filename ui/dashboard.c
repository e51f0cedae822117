#include "ui/dashboard.h"

#include "ui/commands.h"
#include "ui/draw.h"
#include "ui/program.h"
#include "ui/views.h"

enum {
    LEAST_HEIGHT_FOR_BARS = 8
};

void dashboard_init(struct dashboard *dashboard, const struct ui_options *options, int colors,
                    bool utf8)
{
    const struct ui_preferences *preferences = &options->preferences;
    *dashboard = (struct dashboard){
        .stage.scene = &dashboard->scene,
        .canvas.utf8 = utf8,
        .colors = colors,
        .replay = options->replay ? xstrdup(options->replay) : NULL,
    };
    scene_init(&dashboard->scene, options);
    theme_find(preferences->theme, &dashboard->theme);
    table_set_sort(&stage_pane(&dashboard->stage, &threads_pane)->table, preferences->thread_sort);
    table_set_sort(&stage_pane(&dashboard->stage, &functions_pane)->table,
                   preferences->symbol_sort);
}

void dashboard_free(struct dashboard *dashboard)
{
    dashboard_set_dialog(dashboard, NULL);
    stage_free(&dashboard->stage);
    scene_free(&dashboard->scene);
    canvas_free(&dashboard->canvas);
    free(dashboard->replay);
}

void dashboard_set_dialog(struct dashboard *dashboard, struct dialog *dialog)
{
    if (dashboard->dialog)
        dashboard->dialog->kind->destroy(dashboard->dialog);
    dashboard->dialog = dialog;
}

void dashboard_draw(struct dashboard *dashboard, int width, int height)
{
    struct canvas *canvas = &dashboard->canvas;
    const struct scene *scene = &dashboard->scene;
    struct dialog *dialog = dashboard->dialog;
    canvas_set_theme(canvas, dashboard->theme, dashboard->colors);
    struct rect body = canvas_reset(canvas, width, height);
    const struct rect title = rect_take_top(&body, 1);
    const struct rect keys = rect_take_bottom(&body, 1);
    dashboard->buttons.count = 0;
    bars_draw_title(scene, canvas, title, dashboard->replay);
    if (scene->snapshot) {
        const struct rect tabs = rect_take_top(&body, height >= LEAST_HEIGHT_FOR_BARS);
        view_draw(&dashboard->stage, canvas, body);
        bars_draw_tabs(scene, canvas, tabs, &dashboard->buttons);
    } else if (!dialog) {
        draw_placeholder(canvas, body, "Waiting for the first figures…", "");
    }
    if (dialog)
        dialog->kind->draw(dialog, canvas, body, keys);
    else
        bars_draw_keys(scene, stage_focused(&dashboard->stage), canvas, keys, &dashboard->buttons);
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

bool dashboard_input(struct dashboard *dashboard, struct input input)
{
    struct dialog *dialog = dashboard->dialog;
    scene_clear_message(&dashboard->scene);
    if (dialog) {
        const enum dialog_outcome outcome = dialog->kind->input(dialog, &input);
        if (outcome == DIALOG_CLOSED)
            dashboard_set_dialog(dashboard, NULL);
        return outcome != DIALOG_QUIT;
    }
    if (type_to_program(&dashboard->scene, &input))
        return true;
    const uint32_t pressed =
        input.code == CODE_CLICK ? buttons_at(&dashboard->buttons, input.x, input.y) : 0;
    if (pressed)
        input = (struct input){.code = pressed, .action = keys_action(pressed)};
    if (is_mouse(&input) && !stage_focus_at(&dashboard->stage, input.x, input.y))
        return true;
    struct pane *pane = stage_focused(&dashboard->stage);
    if (input.action != ACTION_QUIT && !(pane && pane_input(pane, &input)))
        command_run(dashboard, &input);
    return input.action != ACTION_QUIT;
}
