#include "ui/dialogs/prompts.h"

#include <math.h>

#include "base/os/clock.h"
#include "base/text/text.h"
#include "ui/views/status_bars.h"
#include "ui/widgets/line_editor.h"

struct prompt {
    struct dialog dialog;
    struct view_state *state;
    const char *question;
    const char *example;
    enum filter filter;
    bool (*accept)(struct view_state *state, const char *answer);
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
    status_draw_key(canvas, &keys, "Enter", "done");
    status_draw_key(canvas, &keys, "Esc", "cancel");
}

static enum dialog_outcome input(struct dialog *dialog, struct input *input)
{
    struct prompt *prompt = (struct prompt *)dialog;
    const bool cancelled = input->code == CODE_ESCAPE;
    if (cancelled)
        editor_set(&prompt->editor, "");
    if ((editor_input(&prompt->editor, input->code) || cancelled) && prompt->filter) {
        text_copy(prompt->state->filters[prompt->filter], FILTER_SIZE, prompt->editor.text);
        state_touch(prompt->state);
    }
    if (input->code == CODE_ENTER && prompt->accept) {
        const char *answer = text_trim(prompt->editor.text);
        if (*answer)
            prompt->accept(prompt->state, answer);
    }
    const bool moves_on = prompt->filter && (input->code == CODE_UP || input->code == CODE_DOWN);
    return cancelled || moves_on || input->code == CODE_ENTER ? DIALOG_CLOSED : DIALOG_OPEN;
}

static struct dialog *open_prompt(const struct prompt *settings)
{
    static const struct dialog_kind kind = {.draw = draw, .input = input};
    struct prompt *prompt = xmemdup(settings, sizeof(*prompt));
    prompt->dialog.kind = &kind;
    editor_set(&prompt->editor, prompt->state->filters[prompt->filter]);
    return &prompt->dialog;
}

struct dialog *prompt_filter(struct view_state *state, enum filter filter)
{
    static const char *const questions[FILTER_COUNT] = {
        [FILTER_THREADS] = "Filter threads", [FILTER_FUNCTIONS] = "Filter functions",
        [FILTER_EVENTS] = "Filter events",   [FILTER_DATA] = "Filter data",
        [FILTER_LINES] = "Search the code",
    };
    return open_prompt(&(struct prompt){.state = state, questions[filter], "", .filter = filter});
}

bool request_events(struct view_state *state, const char *list)
{
    if (!state_request(state, REQUEST_ADD_EVENTS, list, 0))
        return false;
    state_say(state, "Counting %s from the next update", list);
    return true;
}

struct dialog *prompt_event(struct view_state *state)
{
    return open_prompt(&(struct prompt){
        .state = state, "Add event", "such as major-faults", .accept = request_events});
}

static bool request_delay(struct view_state *state, const char *answer)
{
    static const double least = 0.01;
    static const double most = 86400;
    char *end = NULL;
    const double seconds = strtod(answer, &end);
    if (*end || !(seconds >= least && seconds <= most)) {
        struct error err;
        error_set(&err, "", "'%s' is not a delay", answer);
        error_remedy(&err, "give seconds, from %g to %g", least, most);
        state_complain(state, &err);
        return false;
    }
    const bool granted =
        state_request(state, REQUEST_DELAY, "", (uint64_t)llround(seconds * NS_PER_S));
    if (granted)
        state_say(state, "Updating every %g s", seconds);
    return granted;
}

struct dialog *prompt_delay(struct view_state *state)
{
    return open_prompt(&(struct prompt){
        .state = state, "Delay in seconds", "such as 0.5", .accept = request_delay});
}
