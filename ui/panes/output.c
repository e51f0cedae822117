/* The launched program's terminal. */
#include "ui/term/child_terminal.h"
#include "ui/views/pane.h"

static void load(struct pane *pane)
{
    const struct child_terminal *child = pane->state->child;
    pane_set_title(pane, "Output", false);
    if (!child)
        pane_set_empty(pane, "There is no launched program",
                       "With perftop -- COMMAND, its terminal is here.");
    else if (child_is_typing(child))
        pane_set_note(pane, "keys go to the program, Ctrl-C too");
    else if (!child_has_output(child))
        pane_set_note(pane, "nothing yet");
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    (void)focused;
    pane->table.area = area;
    child_draw(pane->state->child, canvas, area);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct child_terminal *child = pane->state->child;
    const int lines = input_scroll_rows(input, pane->table.area.height);
    if (input->action == ACTION_FILTER) {
        state_say(pane->state, "The program's output cannot be searched; it is printed on exit");
        return true;
    }
    if (!child || (!lines && input->action != ACTION_ENTER))
        return false;
    if (lines)
        child_scroll(child, lines);
    else if (state_newest(pane->state)->target_gone)
        state_say(pane->state, "The program has exited");
    else
        child_set_typing(child, true);
    pane_invalidate(pane);
    return true;
}

const struct pane_kind output_pane = {
    .size = sizeof(struct pane),
    .hints = {{ACTION_ENTER, "type to the program"}, {ACTION_PAGE_UP, "scroll"}},
    .load = load,
    .draw = draw,
    .input = input,
};
