#include "ui/preferences.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text/text.h"
#include "ui/views/views.h"

/* A column may be named for any event or metric, so without a run only the form can be checked. */
static bool check_columns(const char *what, const char *names, struct error *err)
{
    for (const char *rest = names; rest && *rest;)
        if (!text_is_printable(text_next(&rest)))
            return error_set(err, "use the names that W saves", "%s holds a control character",
                             what);
    return true;
}

bool preferences_check(const struct ui_preferences *preferences, struct error *err)
{
    enum theme theme;
    if (!theme_find(preferences->theme, &theme))
        return error_set(err, "use auto, dark, light or mono", "there is no theme '%s'",
                         preferences->theme);
    return check_columns("the thread sort", preferences->thread_sort, err) &&
           check_columns("the symbol sort", preferences->symbol_sort, err) &&
           check_columns("the list of columns", preferences->columns, err);
}

/* Corrects the letter case of a column's name, and returns whether there is such a column. */
static bool respell(const struct snapshot *snapshot, char *name)
{
    const char *known = NULL;
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (strcasecmp(snapshot->events[i].name, name) == 0)
            known = snapshot->events[i].name;
    for (size_t i = 0; i < snapshot->metric_count; i++)
        if (strcasecmp(snapshot->metrics[i].name, name) == 0)
            known = snapshot->metrics[i].name;
    for (size_t i = 0; name[i]; i++)
        name[i] = (char)(known ? known[i] : tolower((unsigned char)name[i]));
    return known || column_name_is_fixed(name) || strcmp(name, CHANGE_COLUMN_NAME) == 0;
}

static bool resolve(const struct snapshot *snapshot, char *name, struct buffer *unknown)
{
    const bool known = respell(snapshot, name);
    if (*name && !known)
        buffer_printf(unknown, "%s'%s'", unknown->size ? ", " : "", name);
    return known;
}

bool preferences_resolve_columns(struct pane_layout *layout, struct error *err)
{
    struct view_state *state = layout->state;
    bool any_known = false;
    struct buffer unknown = {0};
    char *names = xstrdup(state->thread_columns ? state->thread_columns : "");
    for (char *rest = names; rest;)
        any_known |= resolve(state->snapshot, text_trim(strsep(&rest, ",")), &unknown);
    free(names);
    if (!any_known) { /* the usual columns are of more use than none */
        free(state->thread_columns);
        state->thread_columns = NULL;
    }
    resolve(state->snapshot, layout_pane(layout, &threads_pane)->table.sort, &unknown);
    resolve(state->snapshot, layout_pane(layout, &functions_pane)->table.sort, &unknown);
    const bool resolved =
        !unknown.size ||
        error_set(err, "C lists them", "the settings name a column that this run lacks: %s",
                  unknown.bytes);
    buffer_free(&unknown);
    return resolved;
}
