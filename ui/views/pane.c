#include "ui/views/pane.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ui/widgets/draw.h"

enum {
    FOOTER_ROWS = 2,
    LEAST_HEIGHT_FOR_FOOTER = 16,
    VACANCY_ROWS = 3,
};

struct pane *pane_create(const struct pane_kind *kind, struct scene *scene)
{
    struct pane *pane = xcalloc(1, kind->size);
    pane->kind = kind;
    pane->scene = scene;
    pane->table.read = kind->read;
    pane->table.owner = pane;
    pane->table.fixed_order = !kind->sort;
    table_set_sort(&pane->table, kind->sort);
    return pane;
}

void pane_destroy(struct pane *pane)
{
    if (!pane)
        return;
    if (pane->kind->unload)
        pane->kind->unload(pane);
    if (pane->kind->destroy)
        pane->kind->destroy(pane);
    table_free(&pane->table);
    free(pane);
}

void pane_refresh(struct pane *pane)
{
    const struct scene *scene = pane->scene;
    if (pane->kind->follows_function && pane->function != scene->place.function) {
        pane->function = scene->place.function;
        pane->table.pinned = false;
        pane_invalidate(pane);
    }
    if (pane->generation == scene->generation)
        return;
    pane->generation = scene->generation;
    if (pane->kind->unload)
        pane->kind->unload(pane);
    table_clear(&pane->table);
    pane->title[0] = pane->note[0] = '\0';
    pane->qualified = false;
    pane->remedy = ACTION_NONE;
    pane_set_vacancy(pane, NULL, "");
    pane->kind->load(pane);
    table_finish(&pane->table);
    if (pane->table.rows.count > pane->most_rows)
        pane->most_rows = pane->table.rows.count;
}

void pane_invalidate(struct pane *pane)
{
    pane->generation = 0;
}

static enum frame effective_frame(const struct pane *pane, enum frame frame)
{
    return frame == FRAME_NONE && pane->qualified ? FRAME_RULE : frame;
}

int pane_height(struct pane *pane, enum frame frame)
{
    static const int frame_rows[] = {[FRAME_NONE] = 0, [FRAME_RULE] = 1, [FRAME_BOX] = 2};
    pane_refresh(pane);
    const int lanes = int_max(1, pane->table.lanes);
    const int rows = 1 + ((int)pane->most_rows + lanes - 1) / lanes;
    return frame_rows[effective_frame(pane, frame)] +
           int_max(rows, pane->vacancy ? VACANCY_ROWS : 0);
}

static void draw_note(const struct pane *pane, struct canvas *canvas, struct rect line)
{
    static const char separator[] = " · ";
    struct phrase note;
    memcpy(note.text, pane->note, sizeof(note.text));
    while (canvas_measure(canvas, note.text) + 2 > line.width && strstr(note.text, separator)) {
        char *last = strstr(note.text, separator);
        for (char *next; (next = strstr(last + 1, separator));)
            last = next;
        *last = '\0';
    }
    line = rect_take_right(&line, canvas_measure(canvas, note.text) + 2);
    if (note.text[0])
        canvas_printf(canvas, &line, ROLE_FAINT, " %s ", note.text);
}

static struct rect draw_frame(const struct pane *pane, struct canvas *canvas, struct rect area,
                              enum frame frame, bool focused)
{
    if (frame == FRAME_NONE)
        return area;
    struct rect inside = area;
    struct rect top = rect_take_top(&inside, 1);
    if (frame == FRAME_BOX)
        inside = draw_box(canvas, area, NULL, focused);
    else
        canvas_fill(canvas, top, "─", focused ? ROLE_ACCENT : ROLE_BORDER);
    top = rect_inset(top, frame == FRAME_BOX ? 2 : 1, 0);
    canvas_printf(canvas, &top, focused ? ROLE_KEY : ROLE_STRONG, " %s ", pane->title);
    rect_take_left(&top, 1);
    draw_note(pane, canvas, top);
    return inside;
}

/* The footer takes spare rows, and in a tall pane some of the table's. */
static void draw_footer(const struct pane *pane, struct canvas *canvas, struct rect *area)
{
    const ptrdiff_t selected = table_selected(&pane->table);
    const int spare = area->height - 1 - (int)pane->table.rows.count;
    if (selected < 0 || (spare <= FOOTER_ROWS && area->height < LEAST_HEIGHT_FOR_FOOTER))
        return;
    struct buffer text = {0};
    pane->kind->describe(pane, (size_t)selected, &text);
    const int needed = paragraph_height(canvas, buffer_text(&text), area->width - 2);
    const int rows = int_clamp(needed, FOOTER_ROWS, spare - 1);
    struct rect footer = rect_inset(rect_take_bottom(area, rows), 1, 0);
    canvas_fill(canvas, rect_inset(rect_take_bottom(area, 1), 1, 0), "·", ROLE_BORDER);
    draw_paragraph(canvas, &footer, ROLE_FAINT, buffer_text(&text));
    buffer_free(&text);
}

void pane_draw(struct pane *pane, struct canvas *canvas, struct rect area, enum frame frame,
               bool focused)
{
    pane_refresh(pane);
    area = draw_frame(pane, canvas, area, effective_frame(pane, frame), focused);
    if (pane->vacancy) {
        draw_placeholder(canvas, area, pane->vacancy, pane->advice);
        return;
    }
    if (pane->kind->describe && focused)
        draw_footer(pane, canvas, &area);
    if (pane->kind->draw)
        pane->kind->draw(pane, canvas, area, focused);
    else
        table_draw(&pane->table, canvas, area, focused);
}

bool pane_input(struct pane *pane, struct input *input)
{
    pane_refresh(pane);
    if (pane->vacancy && input->action == ACTION_ENTER) {
        input->action = pane->remedy;
        return false;
    }
    if (pane->table.columns.count && pane->table.rows.count && table_input(&pane->table, input)) {
        if (pane->kind->moved && pane->table.pinned)
            pane->kind->moved(pane, (size_t)table_selected(&pane->table));
        return true;
    }
    return pane->kind->input && pane->kind->input(pane, input);
}

const struct function *pane_selected_function(struct pane *pane)
{
    pane_refresh(pane);
    const ptrdiff_t row = table_selected(&pane->table);
    return row >= 0 && pane->kind->function ? pane->kind->function(pane, (size_t)row) : NULL;
}

const char *pane_selected_event(struct pane *pane)
{
    pane_refresh(pane);
    const ptrdiff_t row = table_selected(&pane->table);
    return row >= 0 && pane->kind->event_name ? pane->kind->event_name(pane, (size_t)row) : NULL;
}

void pane_annotate(struct pane *pane)
{
    const struct function *function = pane_selected_function(pane);
    if (function && function->inlined && pane->kind->container)
        function = pane->kind->container(pane, (size_t)table_selected(&pane->table));
    if (function && !function->inlined)
        scene_open(pane->scene, VIEW_ANNOTATE, function->id);
    else
        scene_say(pane->scene, "Inlined code has no listing of its own: annotate its caller");
}

void pane_set_title(struct pane *pane, const char *title, bool follows_subject)
{
    const char *subject = follows_subject ? scene_subject(pane->scene) : NULL;
    const char *filter = pane->scene->filters[pane->kind->filter];
    snprintf(pane->title, sizeof(pane->title), "%s%s%s%s%s", title, subject ? " in " : "",
             subject ? subject : "", *filter ? " /" : "", filter);
    pane->qualified = subject || *filter;
}

void pane_set_note(struct pane *pane, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pane->note, sizeof(pane->note), format, arguments);
    va_end(arguments);
}

void pane_set_vacancy(struct pane *pane, const char *vacancy, const char *advice)
{
    pane->vacancy = vacancy;
    pane->advice = advice;
}

struct feature {
    const char *absence;
    const char *offer;
    const char *afterwards;
    enum action action;
};

static bool require(struct pane *pane, bool present, const struct feature *feature)
{
    if (present)
        return true;
    const bool live = scene_is_live(pane->scene);
    pane_set_vacancy(pane, feature->absence, live ? feature->offer : feature->afterwards);
    pane->remedy = live ? feature->action : ACTION_NONE;
    return false;
}

bool pane_require_samples(struct pane *pane)
{
    static const struct feature sampling = {"Sampling is off", "Press s to choose an event.",
                                            "This run took no samples.", ACTION_SAMPLED_EVENT};
    return require(pane, pane->scene->snapshot->leading != NULL, &sampling);
}

bool pane_require_stacks(struct pane *pane, enum source source)
{
    static const struct feature graphs = {
        "Call graphs are off", "Press g to turn them on, and see who calls the hot code.",
        "Measure again with -g to see who calls the hot code.", ACTION_CALL_GRAPH};
    static const struct feature waits = {
        "Waiting is not measured",
        "Press w to turn it on, and see where threads block, why, and for how long. It slows a "
        "program that switches very often.",
        "Measure again with --off-cpu to see where threads block.", ACTION_OFF_CPU};
    const struct snapshot *snapshot = pane->scene->snapshot;
    if (source == SOURCE_WAITS)
        return require(pane, snapshot->off_cpu, &waits);
    return pane_require_samples(pane) &&
           require(pane, snapshot->call_graph != CALL_GRAPH_NONE, &graphs);
}

bool pane_require_data(struct pane *pane)
{
    static const struct feature data = {
        "Data addresses are not sampled",
        "Press D to turn that on, and see which variables, mappings and pages the program touches.",
        "Measure again with --data to see which data the program touches.", ACTION_DATA};
    return require(pane, pane->scene->snapshot->data_event != NULL, &data);
}

static struct phrase qualify(const struct pane *pane, const char *amount, const char *noun,
                             bool fades)
{
    struct phrase phrase;
    if (fades)
        snprintf(phrase.text, sizeof(phrase.text), "%s %s, fading by half every %gs", amount, noun,
                 fmax(HALF_LIFE_S, pane->scene->snapshot->delay_s));
    else
        snprintf(phrase.text, sizeof(phrase.text), "%s %s", amount, noun);
    return phrase;
}

static bool samples_fade(const struct pane *pane)
{
    return scene_query(pane->scene, FILTER_NONE).window == WINDOW_RECENT;
}

struct phrase pane_count_samples(const struct pane *pane, double samples)
{
    return qualify(pane, format_count(round(samples)).text,
                   round(samples) == 1 ? "sample" : "samples", samples_fade(pane));
}

void pane_note_weight(struct pane *pane, const struct query *query,
                      const struct query_totals *totals)
{
    const struct snapshot *snapshot = pane->scene->snapshot;
    if (query->source == SOURCE_WAITS)
        pane_set_note(pane, "%s%s", snapshot->waits_estimated ? "~" : "",
                      qualify(pane, format_time(totals->weight).text, "waited",
                              query->window == WINDOW_RECENT)
                          .text);
    else
        pane_set_note(pane, "%s · %s%s", pane_count_samples(pane, totals->samples).text,
                      snapshot->leading->name,
                      snapshot->samples_user_only ? ", user mode only" : "");
}

void pane_explain_no_samples(struct pane *pane, const struct query_totals *totals)
{
    const struct scene *scene = pane->scene;
    if (totals->weight > 0 && scene->filters[pane->kind->filter][0])
        pane_set_vacancy(pane, "Nothing matches the filter", "Esc clears it.");
    else if (scene->snapshot->paused)
        pane_set_vacancy(pane, "No samples: measuring is paused", "p resumes it.");
    else if (scene->snapshot->ended)
        pane_set_vacancy(pane, "No samples were taken", "");
    else if (pane->kind == &functions_pane && scene->snapshot->elapsed_s > 1)
        pane_set_vacancy(pane, "No samples: idle, or the sampled event is not occurring",
                         "6 shows what threads are waiting for.");
    else
        pane_set_vacancy(pane, "No samples yet", "");
}

const struct function *tree_container(const struct call_tree *tree, enum tree_direction direction,
                                      size_t index)
{
    while (direction == TREE_TOP_DOWN && index && tree->nodes[index].function->inlined)
        index = tree->nodes[index].parent;
    return tree->nodes[index].function;
}

enum role function_role(const struct function *function)
{
    if (function->module->kernel)
        return ROLE_KERNEL;
    return function->nameless || function->inlined ? ROLE_FAINT : ROLE_PLAIN;
}
