#include "ui/dialogs/text_dialog.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"
#include "ui/views/status_bars.h"
#include "ui/widgets/draw.h"

enum {
    MOST_WIDTH = 156,
    PROSE_WIDTH = 100,
    MOST_TERM_WIDTH = 24,
    GAP = 2,
    TEXT_SIZE = 4096,
};

struct text_entry {
    char *term;
    char *text;
};

struct text_section {
    char *heading;
    VEC(struct text_entry) entries;
};

struct text_dialog {
    struct dialog dialog;
    const char *title;
    VEC(struct text_section) sections;
    int top;
    int page;
};

void text_dialog_heading(struct dialog *dialog, const char *heading)
{
    struct text_dialog *box = (struct text_dialog *)dialog;
    vec_push(&box->sections, (struct text_section){.heading = xstrdup(heading)});
}

void text_dialog_add(struct dialog *dialog, const char *term, const char *format, ...)
{
    struct text_dialog *box = (struct text_dialog *)dialog;
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (!box->sections.count)
        text_dialog_heading(dialog, "");
    struct text_section *section = &box->sections.items[box->sections.count - 1];
    vec_push(&section->entries, (struct text_entry){xstrdup(term), xstrdup(text)});
}

/* Draws from the top of the area, and returns the height that it needs. */
static int draw_section(const struct text_section *section, struct canvas *canvas, struct rect area)
{
    int terms = 0;
    int texts = 0;
    vec_each (entry, &section->entries) {
        terms = int_clamp(canvas_measure(canvas, entry->term), terms, MOST_TERM_WIDTH);
        texts = int_max(texts, canvas_measure(canvas, entry->text));
    }
    const int lanes =
        *section->heading ? int_max(1, (area.width + GAP) / (terms + texts + 2 * GAP)) : 1;
    const int lane_width = (area.width + GAP) / lanes;
    const int per_lane = ((int)section->entries.count + lanes - 1) / lanes;
    const int first = *section->heading != '\0';
    struct rect heading = area;
    canvas_write(canvas, &heading, ROLE_STRONG, section->heading);
    int height = first;
    int y = first;
    for (int i = 0; i < (int)section->entries.count; i++) {
        const struct text_entry *entry = &section->entries.items[i];
        y = i % per_lane ? y : first;
        struct rect row = {area.x + i / per_lane * lane_width, area.y + y, lane_width - GAP, 1};
        struct rect term = rect_take_left(&row, terms + GAP);
        canvas_write(canvas, &term, ROLE_KEY, entry->term);
        row.height = int_max(1, paragraph_height(canvas, entry->text, row.width));
        y += row.height;
        height = int_max(height, y);
        draw_paragraph(canvas, &row, ROLE_PLAIN, entry->text);
    }
    return height;
}

/* Draws on a canvas of the page's size, which clips what is scrolled away. */
static int draw_sections(const struct text_dialog *box, struct canvas *page)
{
    int height = 0;
    vec_each (section, &box->sections)
        height +=
            1 + draw_section(section, page, (struct rect){0, height - box->top, page->width, 1});
    return height - 1;
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct rect body, struct rect keys)
{
    struct text_dialog *box = (struct text_dialog *)dialog;
    const int width = int_min(body.width, box->sections.count > 2 ? MOST_WIDTH : PROSE_WIDTH);
    struct canvas page = *canvas;
    page.cells = NULL;
    page.width = -1;
    canvas_reset(&page, int_max(0, width - 2 * GAP), 0);
    const int height = draw_sections(box, &page);
    struct rect area = draw_dialog_box(canvas, body, width, height + 2, box->title);
    box->page = area.height;
    box->top = int_clamp(box->top, 0, height - area.height);
    canvas_reset(&page, page.width, area.height);
    draw_sections(box, &page);
    canvas_paste(canvas, area.x + 1, area.y, &page);
    canvas_free(&page);
    draw_scrollbar(canvas, rect_take_right(&area, 1), box->top, box->page, height);
    if (height > box->page)
        status_draw_key(canvas, &keys, "↑↓ PgUp PgDn", "scroll");
    status_draw_key(canvas, &keys, "Esc", "close");
}

static enum dialog_outcome input(struct dialog *dialog, struct input *input)
{
    struct text_dialog *box = (struct text_dialog *)dialog;
    const int rows = input_scroll_rows(input, box->page);
    box->top = int_max(0, box->top + (input->code == ' ' ? box->page : rows));
    return rows || input->code == ' ' ? DIALOG_OPEN : DIALOG_CLOSED;
}

static void destroy(struct dialog *dialog)
{
    struct text_dialog *box = (struct text_dialog *)dialog;
    vec_each (section, &box->sections) {
        vec_each (entry, &section->entries) {
            free(entry->term);
            free(entry->text);
        }
        vec_free(&section->entries);
        free(section->heading);
    }
    vec_free(&box->sections);
}

struct dialog *text_dialog_create(const char *title)
{
    static const struct dialog_kind kind = {.draw = draw, .input = input, .destroy = destroy};
    struct text_dialog *box = xcalloc(1, sizeof(*box));
    box->dialog.kind = &kind;
    box->title = title;
    return &box->dialog;
}
