/* The reading: what limits the target, and what to try. It is wrapped rather than cut. */
#include "ui/panes/reading.h"

#include <string.h>

#include "base/text/text.h"
#include "ui/panes/pane_kinds.h"
#include "ui/views/pane_layout.h"
#include "ui/widgets/draw.h"

enum {
    INDENT = 3,
    LEAST_ROWS = 2,
    MOST_OTHERS = 2,
    SHRINKS_AFTER = 10, /* intervals */
};

static const enum view_id view_ids[] = {
    [SHOWN_IN_THREADS] = VIEW_THREADS, [SHOWN_IN_FUNCTIONS] = VIEW_FUNCTIONS,
    [SHOWN_IN_WAITS] = VIEW_WAITS,     [SHOWN_IN_SYSCALLS] = VIEW_SYSCALLS,
    [SHOWN_IN_MEMORY] = VIEW_MEMORY,   [SHOWN_IN_PROGRAMS] = VIEW_THREADS,
};

struct reading_lines {
    struct pane pane;
    struct diagnosis diagnosis;
    struct buffer answer;
    struct buffer advice;
    struct buffer others; /* the lesser findings, a line each */
    int height;
    uint64_t needed_at; /* the last snapshot that needed that height */
    enum diagnosis_view subject;
    enum diagnosis_view last_subject;
    uint64_t loaded_at;
};

void reading_open(struct view_state *state, const struct diagnosis *diagnosis)
{
    const ptrdiff_t thread = snapshot_find_thread(state->snapshot, diagnosis->thread);
    /* Narrowing to one thread would hide a cause that involves others. */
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

static void follow_subject(struct reading_lines *lines)
{
    const uint64_t sequence = lines->pane.state->snapshot->sequence;
    const bool first = !lines->loaded_at;
    const bool stepped = sequence == lines->loaded_at + 1 && !lines->pane.state->snapshot->ended;
    lines->loaded_at = sequence;
    if (lines->diagnosis.kind == DIAGNOSIS_NONE) {
        lines->subject = first ? SHOWN_IN_FUNCTIONS : lines->subject;
        return;
    }
    if (first || !stepped || lines->diagnosis.view == lines->last_subject)
        lines->subject = lines->diagnosis.view;
    lines->last_subject = lines->diagnosis.view;
}

static void load_findings(struct reading_lines *lines, enum window window)
{
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    const size_t count = diagnosis_findings(lines->pane.state->snapshot, window, findings);
    lines->diagnosis = findings[0];
    for (size_t i = 1; i < count && i <= MOST_OTHERS; i++)
        buffer_printf(&lines->others, "%sAlso: %s", i > 1 ? "\n" : "", findings[i].text);
    follow_subject(lines);
}

/* The rules name the option, as suits a report. In a live run a key does the same. */
static void add_unseen(struct buffer *out, const struct view_state *state, const char *text)
{
    static const char option[] = "--off-cpu";
    const char *found = state_is_live(state) ? strstr(text, option) : NULL;
    if (found)
        buffer_printf(out, "%.*sthe key %s%s", (int)(found - text), text,
                      key_table[ACTION_OFF_CPU].names, found + strlen(option));
    else
        buffer_add_text(out, text);
}

static void load(struct pane *pane)
{
    struct reading_lines *lines = (struct reading_lines *)pane;
    const struct view_state *state = pane->state;
    const enum window window = state_query(state, FILTER_NONE).window;
    const struct diagnosis *diagnosis = &lines->diagnosis;
    pane_set_title(pane, "Reading", false);
    if (state->thread)
        lines->diagnosis = diagnosis_narrowed_to(state->snapshot, window, state->thread);
    else
        load_findings(lines, window);
    if (diagnosis->kind == DIAGNOSIS_NONE) {
        add_unseen(&lines->answer, state, diagnosis->unseen);
        return;
    }
    buffer_add_text(&lines->answer, diagnosis->text);
    if (*diagnosis->next)
        buffer_printf(&lines->advice, "Try: %s", diagnosis->next);
    if (*diagnosis->unseen) {
        buffer_add_text(&lines->advice, lines->advice.size ? ". But " : "But ");
        add_unseen(&lines->advice, state, diagnosis->unseen);
    }
}

static void unload(struct pane *pane)
{
    struct reading_lines *lines = (struct reading_lines *)pane;
    buffer_free(&lines->answer);
    buffer_free(&lines->advice);
    buffer_free(&lines->others);
}

static int rows_for(const struct canvas *canvas, const struct buffer *text, int width)
{
    return paragraph_height(canvas, buffer_text(text), width - INDENT - 1);
}

enum pane_border reading_border(const struct canvas *canvas)
{
    return layout_border(canvas) == BORDER_BOX ? BORDER_BOX : BORDER_NONE;
}

struct rect reading_take_rows(struct pane *pane, const struct canvas *canvas, struct rect *area)
{
    struct reading_lines *lines = (struct reading_lines *)pane;
    pane_refresh(pane);
    const uint64_t sequence = pane->state->snapshot->sequence;
    const int frame = reading_border(canvas) == BORDER_BOX ? 2 : 0;
    const int width = area->width - frame;
    int needed = rows_for(canvas, &lines->answer, width) + rows_for(canvas, &lines->advice, width);
    if (frame)
        needed += rows_for(canvas, &lines->others, width);
    if (needed >= lines->height || sequence >= lines->needed_at + SHRINKS_AFTER) {
        lines->height = needed;
        lines->needed_at = sequence;
    }
    return rect_take_top(area,
                         int_min(int_max(lines->height, LEAST_ROWS) + frame, area->height / 2));
}

enum diagnosis_view reading_subject(struct pane *pane)
{
    pane_refresh(pane);
    return ((const struct reading_lines *)pane)->subject;
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    const struct reading_lines *lines = (struct reading_lines *)pane;
    const bool none = lines->diagnosis.kind == DIAGNOSIS_NONE;
    const enum role role = none ? ROLE_FAINT : ROLE_STRONG;
    struct rect margin = rect_take_left(&area, INDENT);
    rect_take_right(&area, 1);
    canvas_write(canvas, &margin, ROLE_KEY, none ? "" : focused ? " ▸" : " •");
    draw_paragraph(canvas, &area, focused ? ROLE_KEY : role, buffer_text(&lines->answer));
    draw_paragraph(canvas, &area, ROLE_PLAIN, buffer_text(&lines->advice));
    /* A lesser finding is shown whole or not at all. */
    for (const char *rest = buffer_text(&lines->others); *rest; rest += *rest == '\n') {
        char *finding = xstrndup(rest, strcspn(rest, "\n"));
        rest += strlen(finding);
        if (paragraph_height(canvas, finding, area.width) <= area.height)
            draw_paragraph(canvas, &area, ROLE_FAINT, finding);
        free(finding);
    }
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
