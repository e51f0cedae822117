/* The reading: what limits the target, and what to try. It is wrapped rather than cut. */
#include "ui/panes/reading.h"

#include "base/text/text.h"
#include "ui/widgets/draw.h"

enum {
    INDENT = 3,
    MOST_ROWS_OF_A_PART = 3,
};

static const enum view_id view_ids[] = {
    [SHOWN_IN_THREADS] = VIEW_THREADS, [SHOWN_IN_FUNCTIONS] = VIEW_FUNCTIONS,
    [SHOWN_IN_WAITS] = VIEW_WAITS,     [SHOWN_IN_SYSCALLS] = VIEW_SYSCALLS,
    [SHOWN_IN_MEMORY] = VIEW_MEMORY,   [SHOWN_IN_PROGRAMS] = VIEW_THREADS,
};

struct reading_lines {
    struct pane pane;
    struct diagnosis diagnosis;
    struct buffer advice;
    int most_height;
};

void reading_open(struct view_state *state, const struct diagnosis *diagnosis)
{
    const ptrdiff_t thread = snapshot_find_thread(state->snapshot, diagnosis->thread);
    /* A cause that lies between threads shows only beside the others. */
    const bool alone =
        diagnosis->view == SHOWN_IN_FUNCTIONS || diagnosis->kind == DIAGNOSIS_BLOCKED;
    if (thread >= 0 && alone) {
        state->thread = diagnosis->thread;
        text_copy(state->thread_name, sizeof(state->thread_name),
                  state->snapshot->threads[thread].name);
    }
    if (diagnosis->view == SHOWN_IN_PROGRAMS)
        state->by_process = state->by_program = true;
    if (state->location.view->id != view_ids[diagnosis->view])
        state_open(state, view_ids[diagnosis->view], 0);
    state_touch(state);
}

static void load(struct pane *pane)
{
    struct reading_lines *lines = (struct reading_lines *)pane;
    const struct view_state *state = pane->state;
    const enum window window = state_query(state, FILTER_NONE).window;
    const struct diagnosis *diagnosis = &lines->diagnosis;
    lines->diagnosis = state->thread ? diagnosis_narrowed_to(state->snapshot, window, state->thread)
                                     : diagnosis_of_target(state->snapshot, window);
    if (*diagnosis->next)
        buffer_printf(&lines->advice, "Try: %s", diagnosis->next);
    if (diagnosis->kind != DIAGNOSIS_NONE && *diagnosis->unseen)
        buffer_printf(&lines->advice, "%sBut %s", lines->advice.size ? ". " : "",
                      diagnosis->unseen);
}

static void unload(struct pane *pane)
{
    buffer_free(&((struct reading_lines *)pane)->advice);
}

static const char *answer_of(const struct reading_lines *lines)
{
    return lines->diagnosis.kind == DIAGNOSIS_NONE ? lines->diagnosis.unseen
                                                   : lines->diagnosis.text;
}

static int rows_for(const struct canvas *canvas, const char *text, int width)
{
    return int_min(paragraph_height(canvas, text, width - INDENT - 1), MOST_ROWS_OF_A_PART);
}

int reading_height(struct pane *pane, const struct canvas *canvas, int width)
{
    struct reading_lines *lines = (struct reading_lines *)pane;
    pane_refresh(pane);
    const int height = rows_for(canvas, answer_of(lines), width) +
                       rows_for(canvas, buffer_text(&lines->advice), width);
    return lines->most_height = int_max(int_max(height, 2), lines->most_height);
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    const struct reading_lines *lines = (struct reading_lines *)pane;
    const bool none = lines->diagnosis.kind == DIAGNOSIS_NONE;
    const int answer_rows = rows_for(canvas, answer_of(lines), area.width);
    struct rect margin = rect_take_left(&area, INDENT);
    rect_take_right(&area, 1);
    canvas_write(canvas, &margin, ROLE_KEY, none ? "" : focused ? " ▸" : " •");
    struct rect answer = rect_take_top(&area, answer_rows);
    draw_paragraph(canvas, &answer,
                   focused ? ROLE_KEY
                   : none  ? ROLE_FAINT
                           : ROLE_STRONG,
                   answer_of(lines));
    /* The hint takes no row of its own. */
    struct buffer hinted = {0};
    buffer_printf(&hinted, "%s%s(Shift-Tab to open)", buffer_text(&lines->advice),
                  lines->advice.size ? " " : "");
    const bool hint = !none && !focused &&
                      paragraph_height(canvas, buffer_text(&hinted), area.width) <= area.height;
    draw_paragraph(canvas, &area, ROLE_PLAIN, buffer_text(hint ? &hinted : &lines->advice));
    buffer_free(&hinted);
}

static bool input(struct pane *pane, const struct input *input)
{
    const struct diagnosis diagnosis = ((struct reading_lines *)pane)->diagnosis;
    if (input->action != ACTION_ENTER || diagnosis.kind == DIAGNOSIS_NONE)
        return false;
    reading_open(pane->state, &diagnosis);
    return true;
}

const struct pane_kind reading_pane = {
    .size = sizeof(struct reading_lines),
    .hints = {{ACTION_ENTER, "see the evidence"}},
    .load = load,
    .unload = unload,
    .draw = draw,
    .input = input,
};
