#include "ui/dialogs/prompts.h"

#include <math.h>

#include "base/os/clock.h"
#include "base/text/text.h"
#include "ui/views/status_bars.h"
#include "ui/widgets/line_editor.h"

struct prompt {
    struct dialog dialog;
    struct scene *scene;
    const char *question;
    const char *example;
    enum filter filter;
    void (*accept)(struct scene *scene, const char *answer);
    struct editor editor;
};

static void draw(struct dialog *dialog, struct canvas *canvas, struct rect body, struct rect keys)
{
    const struct prompt *prompt = (struct prompt *)dialog;
    (void)body;
    canvas_printf(canvas, &keys, ROLE_BADGE, " %s ", prompt->question);
    rect_take_left(&keys, 1);
    editor_draw(&prompt->editor, canvas, &keys);
    if (!prompt->editor.text[0])
        canvas_write(canvas, &keys, ROLE_FAINT, prompt->example);
    keys = rect_take_right(&keys, canvas_measure(canvas, " Enter done  Esc cancel "));
    bars_draw_key(canvas, &keys, "Enter", "done");
    bars_draw_key(canvas, &keys, "Esc", "cancel");
}

static enum dialog_outcome input(struct dialog *dialog, struct input *input)
{
    struct prompt *prompt = (struct prompt *)dialog;
    const bool cancelled = input->code == CODE_ESCAPE;
    if (cancelled)
        editor_set(&prompt->editor, "");
    if ((editor_input(&prompt->editor, input->code) || cancelled) && prompt->filter) {
        text_copy(prompt->scene->filters[prompt->filter], FILTER_SIZE, prompt->editor.text);
        scene_touch(prompt->scene);
    }
    if (input->code == CODE_ENTER && prompt->accept) {
        const char *answer = text_trim(prompt->editor.text);
        if (*answer)
            prompt->accept(prompt->scene, answer);
    }
    const bool moves_on = prompt->filter && (input->code == CODE_UP || input->code == CODE_DOWN);
    return cancelled || moves_on || input->code == CODE_ENTER ? DIALOG_CLOSED : DIALOG_OPEN;
}

static void destroy(struct dialog *dialog)
{
    free(dialog);
}

static struct prompt *prompt_create(struct scene *scene, const char *question, const char *example)
{
    static const struct dialog_kind kind = {.draw = draw, .input = input, .destroy = destroy};
    struct prompt *prompt = xcalloc(1, sizeof(*prompt));
    *prompt = (struct prompt){{&kind}, scene, question, .example = example};
    return prompt;
}

struct dialog *prompt_filter(struct scene *scene, enum filter filter)
{
    static const char *const questions[FILTER_COUNT] = {
        [FILTER_THREADS] = "Filter threads", [FILTER_FUNCTIONS] = "Filter functions",
        [FILTER_EVENTS] = "Filter events",   [FILTER_DATA] = "Filter data",
        [FILTER_LINES] = "Search the code",
    };
    struct prompt *prompt = prompt_create(scene, questions[filter], "");
    prompt->filter = filter;
    editor_set(&prompt->editor, scene->filters[filter]);
    return &prompt->dialog;
}

bool request_events(struct scene *scene, const char *list)
{
    if (!scene_request(scene, REQUEST_ADD_EVENTS, list, 0))
        return false;
    scene_say(scene, "Counting %s from the next update", list);
    return true;
}

static void accept_event(struct scene *scene, const char *answer)
{
    request_events(scene, answer);
}

struct dialog *prompt_event(struct scene *scene)
{
    struct prompt *prompt = prompt_create(scene, "Add event", "such as major-faults");
    prompt->accept = accept_event;
    return &prompt->dialog;
}

static void accept_delay(struct scene *scene, const char *answer)
{
    static const double least = 0.01;
    static const double most = 86400;
    char *end = NULL;
    const double seconds = strtod(answer, &end);
    if (*end || !(seconds >= least && seconds <= most)) {
        struct error err;
        error_set(&err, "", "'%s' is not a delay", answer);
        error_remedy(&err, "give seconds, from %g to %g", least, most);
        scene_complain(scene, &err);
    } else if (scene_request(scene, REQUEST_DELAY, "", (uint64_t)llround(seconds * NS_PER_S))) {
        scene_say(scene, "Updating every %g s", seconds);
    }
}

struct dialog *prompt_delay(struct scene *scene)
{
    struct prompt *prompt = prompt_create(scene, "Delay in seconds", "such as 0.5");
    prompt->accept = accept_delay;
    return &prompt->dialog;
}
