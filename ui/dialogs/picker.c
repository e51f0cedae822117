#include "ui/dialogs/picker.h"

#include <string.h>
#include <strings.h>

#include "base/os/clock.h"
#include "ui/views/status_bars.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/line_editor.h"
#include "ui/widgets/table.h"

enum {
    COLUMN_CHECK,
    COLUMN_NAME,
    COLUMN_KIND,
    COLUMN_OPENS,
    COLUMN_DESCRIPTION,
};

enum {
    WIDE_WIDTH = 140,
    USUAL_WIDTH = 100,
    MOST_NAME_WIDTH = 38,
    CHROME_ROWS = 4, /* the box, the search and the heading */
    LEAST_DETAIL_ROWS = 3,
    MOST_DETAIL_ROWS = 16,
    TRY_AFTER_MS = 80, /* Trying a tracepoint is slow, so it waits for a pause in typing. */
    TRY_FOR_MS = 10,
};

struct item {
    const struct ui_choice *choice;
    bool checked;
    bool tried;
    char *refusal; /* why it does not open */
};

struct picker {
    struct dialog dialog;
    const struct picker_kind *kind;
    struct view_state *state;
    VEC(struct item) items;
    VEC(void *) owned;
    struct editor search;
    struct table table;
    bool has_details;
    uint64_t last_key;
};

static void *own(struct picker *picker, void *memory)
{
    vec_push(&picker->owned, memory);
    return memory;
}

void picker_add(struct picker *picker, const struct ui_choice *choice, bool checked)
{
    vec_push(&picker->items, (struct item){.choice = choice, .checked = checked});
    picker->has_details |= picker->kind->tries_events || *choice->detail;
}

void picker_add_copy(struct picker *picker, struct ui_choice choice, bool checked)
{
    const char **texts[] = {&choice.name, &choice.kind, &choice.description, &choice.detail};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? own(picker, xstrdup(*texts[i])) : "";
    picker_add(picker, own(picker, xmemdup(&choice, sizeof(choice))), checked);
}

static void toggle(struct picker *picker, struct item *toggled)
{
    struct buffer names = {0};
    vec_each (item, &picker->items)
        if (item->checked != (item == toggled))
            buffer_printf(&names, "%s%s", names.size ? "," : "", item->choice->name);
    if (picker->kind->toggle(picker->state, toggled->choice->name, buffer_text(&names)))
        toggled->checked = !toggled->checked;
    buffer_free(&names);
}

enum rank {
    RANK_EXACT,
    RANK_EXTENDED, /* the search is the name with a unit mask or a modifier */
    RANK_START,
    RANK_NAME,
    RANK_ELSEWHERE,
    RANK_NONE,
};

static enum rank rank_of(const struct ui_choice *choice, const char *search)
{
    const size_t length = strlen(choice->name);
    if (strncasecmp(choice->name, search, length) == 0 && strchr(":@", search[length]))
        return search[length] ? RANK_EXTENDED : RANK_EXACT;
    const char *found = strcasestr(choice->name, search);
    if (found)
        return found == choice->name ? RANK_START : RANK_NAME;
    return strcasestr(choice->description, search) || strcasestr(choice->kind, search) ||
                   strcasestr(choice->detail, search)
               ? RANK_ELSEWHERE
               : RANK_NONE;
}

static void load_columns(struct picker *picker)
{
    struct column_def defs[] = {
        [COLUMN_CHECK] = {"check", "", COLUMN_TEXT, 1, 0, false},
        [COLUMN_NAME] = {"name", "NAME", COLUMN_TEXT, 8, 0, false},
        [COLUMN_KIND] = {"kind", "KIND", COLUMN_TEXT, 10, 2, false},
        [COLUMN_OPENS] = {"opens", "OPENS", COLUMN_TEXT, 5, 0, false},
        [COLUMN_DESCRIPTION] = {"description", "DESCRIPTION", COLUMN_TEXT, 20, 1, true},
    };
    const unsigned left_out =
        picker->kind->tries_events ? 0 : 1U << COLUMN_KIND | 1U << COLUMN_OPENS;
    for (size_t i = 0; i < picker->table.rows.count; i++) {
        const struct ui_choice *choice =
            picker->items.items[picker->table.rows.items[i].index].choice;
        defs[COLUMN_NAME].width = (unsigned)int_clamp(
            (int)strlen(choice->name), (int)defs[COLUMN_NAME].width, MOST_NAME_WIDTH);
    }
    table_add_columns(&picker->table, defs, COUNT_OF(defs), left_out);
}

static void load(struct picker *picker)
{
    enum rank *ranks = xcalloc(picker->items.count + 1, sizeof(*ranks));
    for (size_t i = 0; i < picker->items.count; i++)
        ranks[i] = rank_of(picker->items.items[i].choice, picker->search.text);
    table_clear(&picker->table);
    for (enum rank rank = 0; rank < RANK_NONE; rank++)
        for (size_t i = 0; i < picker->items.count; i++)
            if (ranks[i] == rank)
                table_add_row(&picker->table, i, i, false);
    free(ranks);
    load_columns(picker);
    picker->table.pinned = false;
    table_finish(&picker->table);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct item *item = &((const struct picker *)owner)->items.items[index];
    if (column->index == COLUMN_CHECK)
        cell_set_text(cell, item->checked ? "✓" : "", ROLE_GOOD);
    else if (column->index == COLUMN_NAME)
        cell_set_text(cell, item->choice->name, item->refusal ? ROLE_FAINT : ROLE_STRONG);
    else if (column->index == COLUMN_KIND)
        cell_set_text(cell, item->choice->kind, ROLE_ACCENT);
    else if (column->index == COLUMN_DESCRIPTION)
        cell_set_text(cell, item->choice->description, item->refusal ? ROLE_FAINT : ROLE_PLAIN);
    else if (item->tried)
        cell_set_text(cell, item->refusal ? "no" : "yes", item->refusal ? ROLE_BAD : ROLE_GOOD);
}

static struct item *selected_item(const struct picker *picker)
{
    const ptrdiff_t index = table_selected(&picker->table);
    return index < 0 ? NULL : &picker->items.items[index];
}

static void draw_details(const struct picker *picker, struct canvas *canvas, struct rect area)
{
    const struct item *item = selected_item(picker);
    canvas_fill(canvas, rect_take_top(&area, 1), "·", ROLE_BORDER);
    if (!item) {
        canvas_write(canvas, &area, ROLE_FAINT,
                     picker->kind->takes_any_text ? "No match. Enter tries the text as it is."
                                                  : "No match.");
        return;
    }
    draw_paragraph(canvas, &area, ROLE_PLAIN, item->choice->description);
    if (item->refusal)
        draw_paragraph(canvas, &area, ROLE_WARNING, item->refusal);
    draw_paragraph(canvas, &area, ROLE_FAINT, item->choice->detail);
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct rect body, struct rect keys)
{
    struct picker *picker = (struct picker *)dialog;
    const struct picker_kind *kind = picker->kind;
    const int details =
        picker->has_details ? int_min(body.height / 3, MOST_DETAIL_ROWS) : LEAST_DETAIL_ROWS;
    const int height = int_max(1, (int)picker->items.count) + CHROME_ROWS + details;
    struct rect area = draw_dialog_box(canvas, body, kind->tries_events ? WIDE_WIDTH : USUAL_WIDTH,
                                       height, kind->title);
    struct rect search = rect_inset(rect_take_top(&area, 1), 1, 0);
    canvas_write(canvas, &search, ROLE_ACCENT, "Search: ");
    editor_draw(&picker->search, canvas, &search);
    canvas_printf(canvas, &search, ROLE_FAINT, " %zu of %zu", picker->table.rows.count,
                  picker->items.count);
    draw_details(picker, canvas, rect_inset(rect_take_bottom(&area, details), 1, 0));
    table_draw(&picker->table, canvas, area, true);
    if (kind->pick)
        status_draw_key(canvas, &keys, "Enter", kind->verb);
    if (kind->toggle)
        status_draw_key(canvas, &keys, kind->pick ? "Space" : "Enter or Space", kind->toggle_verb);
    if (kind->takes_any_text)
        status_draw_key(canvas, &keys, "Tab", "complete, to add :MASK");
    status_draw_key(canvas, &keys, "Esc", "close");
    status_draw_key(canvas, &keys, "Type", "to search");
}

static enum dialog_outcome pick(struct picker *picker)
{
    const struct item *item = selected_item(picker);
    const char *name = item ? item->choice->name : NULL;
    if (picker->kind->takes_any_text &&
        (!item || rank_of(item->choice, picker->search.text) == RANK_EXTENDED))
        name = picker->search.text;
    return name && picker->kind->pick(picker->state, name) ? DIALOG_CLOSED : DIALOG_OPEN;
}

static enum dialog_outcome input(struct dialog *dialog, struct input *input)
{
    struct picker *picker = (struct picker *)dialog;
    const struct picker_kind *kind = picker->kind;
    struct item *item = selected_item(picker);
    picker->last_key = clock_now();
    if (input->code == CODE_ESCAPE || input->code == CODE_RIGHT_CLICK)
        return DIALOG_CLOSED;
    if (input->code >= CODE_UP && table_input(&picker->table, input))
        return DIALOG_OPEN;
    if (input->code == CODE_ENTER && kind->pick)
        return pick(picker);
    if (kind->toggle && (input->code == ' ' || input->code == CODE_ENTER)) {
        if (item)
            toggle(picker, item);
    } else if (input->code == CODE_TAB && item) {
        editor_set(&picker->search, item->choice->name);
        load(picker);
    } else if (editor_input(&picker->search, input->code)) {
        load(picker);
    }
    return DIALOG_OPEN;
}

static struct item *next_untried(const struct picker *picker)
{
    const struct table *table = &picker->table;
    const int end = int_min(table->top + table_page_size(table), (int)table->rows.count);
    for (int position = table->top; position < end; position++) {
        struct item *item = &picker->items.items[table->rows.items[position].index];
        if (!item->tried)
            return item;
    }
    return NULL;
}

static int work(struct dialog *dialog, bool *changed)
{
    struct picker *picker = (struct picker *)dialog;
    const struct ui_backend *backend = &picker->state->backend;
    if (!picker->kind->tries_events || !backend->event_opens || !next_untried(picker))
        return -1;
    const uint64_t start = clock_now();
    if (start < picker->last_key + TRY_AFTER_MS * NS_PER_MS)
        return TRY_AFTER_MS;
    for (struct item *item; (item = next_untried(picker));) {
        struct error err = {0};
        if (!backend->event_opens(backend->context, item->choice->name, &err))
            item->refusal = own(picker, error_text(&err));
        item->tried = *changed = true;
        if (clock_now() > start + TRY_FOR_MS * NS_PER_MS)
            return 0;
    }
    return -1;
}

static void destroy(struct dialog *dialog)
{
    struct picker *picker = (struct picker *)dialog;
    vec_each (memory, &picker->owned)
        free(*memory);
    vec_free(&picker->owned);
    vec_free(&picker->items);
    table_free(&picker->table);
}

struct picker *picker_create(struct view_state *state, const struct picker_kind *kind)
{
    static const struct dialog_kind dialog = {draw, input, work, destroy};
    struct picker *picker = xcalloc(1, sizeof(*picker));
    picker->dialog.kind = &dialog;
    picker->kind = kind;
    picker->state = state;
    picker->table.read = read_cell;
    picker->table.owner = picker;
    picker->table.fixed_order = true;
    return picker;
}

struct dialog *picker_open(struct picker *picker, const char *selected)
{
    load(picker);
    for (size_t i = 0; selected && i < picker->items.count; i++)
        if (strcmp(picker->items.items[i].choice->name, selected) == 0)
            table_select(&picker->table, (int)i);
    return &picker->dialog;
}
