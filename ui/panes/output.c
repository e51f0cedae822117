/* The launched program's terminal. */
#include "ui/term/child_terminal.h"
#include "ui/views/pane.h"

static void load(struct pane *pane)
{
    const struct program *program = pane->scene->program;
    pane_set_title(pane, "Output", false);
    if (!program)
        pane_set_vacancy(pane, "There is no launched program",
                         "With perftop -- COMMAND, its terminal is here.");
    else if (program_is_typing(program))
        pane_set_note(pane, "keys go to the program, Ctrl-C too");
    else if (!program_has_output(program))
        pane_set_note(pane, "nothing yet");
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    (void)focused;
    pane->table.area = area;
    program_draw(pane->scene->program, canvas, area);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct program *program = pane->scene->program;
    const int lines = input_scroll_rows(input, pane->table.area.height);
    if (!program || (!lines && input->action != ACTION_ENTER))
        return false;
    if (lines)
        program_scroll(program, lines);
    else if (scene_newest(pane->scene)->target_gone)
        scene_say(pane->scene, "The program has exited");
    else
        program_set_typing(program, true);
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
