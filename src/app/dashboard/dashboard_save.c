#include "app/dashboard/dashboard_save.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "app/settings/settings_save.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "report/profiles/folded.h"
#include "report/report.h"

enum {
    SNAPSHOT_MODE = 0666
};

static bool write_new_file(const char *stem, const char *extension, const char *text)
{
    char *path = xasprintf("%s.%s", stem, extension);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, SNAPSHOT_MODE);
    const bool written = fd >= 0 && file_write_all(fd, text, strlen(text));
    const int failure = errno;
    if (fd >= 0 && !written)
        unlink(path);
    file_close(&fd);
    free(path);
    errno = failure;
    return written;
}

bool dashboard_save_snapshot(const struct snapshot *snapshot, enum span span,
                             const struct query *stacks, const char *screen, struct buffer *message,
                             struct error *err)
{
    char date[sizeof("perftop-20270105-100001")] = "perftop";
    struct tm fields;
    if (localtime_r(&(time_t){(time_t)(snapshot->unix_ns / NS_PER_S)}, &fields))
        strftime(date, sizeof(date), "perftop-%Y%m%d-%H%M%S", &fields);
    char *stem = xstrdup(date);
    bool saved = false;
    for (unsigned number = 2; !(saved = write_new_file(stem, "txt", screen)) && errno == EEXIST;) {
        free(stem);
        stem = xasprintf("%s-%u", date, number++);
    }

    const struct report_format *json = report_format_find("json");
    struct buffer figures = {0};
    const struct report_options options = {.header = true};
    (span == SPAN_TOTAL ? report_summary : report_interval)(json, &figures, snapshot, &options);
    saved = saved && write_new_file(stem, json->extension, buffer_text(&figures));
    if (saved && stacks) {
        buffer_truncate(&figures, 0);
        folded_add_stacks(&figures, snapshot, stacks);
        saved = write_new_file(stem, "folded", buffer_text(&figures));
    }
    if (saved)
        buffer_printf(message, stacks ? "Saved %s.txt, .%s and .folded" : "Saved %s.txt and .%s",
                      stem, json->extension);
    else
        error_set(err, "run perftop in a folder that you can write to", "cannot save %s: %s", stem,
                  strerror(errno));
    buffer_free(&figures);
    free(stem);
    return saved;
}

static bool is_listed(const struct snapshot_event *event)
{
    return !event->hidden && !event->removed;
}

static bool is_default(const struct plan_view *defaults, const char *name)
{
    for (size_t i = 0; i < defaults->event_count; i++)
        if (!defaults->events[i]->hidden && strcmp(defaults->events[i]->name, name) == 0)
            return true;
    return false;
}

static bool lists_all(const struct snapshot *snapshot, const struct plan_view *defaults)
{
    for (size_t i = 0; i < defaults->event_count; i++) {
        const ptrdiff_t found = snapshot_find_event(snapshot, defaults->events[i]->name);
        if (!defaults->events[i]->hidden && (found < 0 || !is_listed(&snapshot->events[found])))
            return false;
    }
    return true;
}

/* The default events are not spelled out, so that the file follows a change of the defaults. */
static void describe_events(struct buffer *out, const struct snapshot *snapshot,
                            const struct plan_view *defaults)
{
    const bool adds = defaults && lists_all(snapshot, defaults);
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        if (is_listed(event) && !(adds && is_default(defaults, event->name)))
            buffer_printf(out, "%s%s", out->size ? "," : adds ? "+" : "", event->name);
    }
}

bool dashboard_save_settings(const struct settings *settings, const struct saved_counting *counting,
                             const struct ui_preferences *preferences, struct buffer *message,
                             struct error *err)
{
    struct buffer events = {0};
    if (counting)
        describe_events(&events, counting->snapshot, counting->defaults);
    const struct settings_update update = {
        .values[SETTING_EVENTS] =
            counting ? events.bytes : settings_value(settings, SETTING_EVENTS),
        .values[SETTING_METRICS] =
            counting ? counting->metric_sets : settings_value(settings, SETTING_METRICS),
        .values[SETTING_THEME] = preferences->theme,
        .values[SETTING_COLUMNS] = preferences->columns,
        .values[SETTING_THREAD_SORT] = preferences->thread_sort,
        .values[SETTING_SYMBOL_SORT] = preferences->symbol_sort,
        .values[SETTING_HIDE_IDLE] = preferences->hide_idle ? "yes" : "no",
        .values[SETTING_BY_PROCESS] = preferences->by_process ? "yes" : "no",
        .metrics = counting ? counting->metrics : NULL,
        .metric_count = counting ? counting->metric_count : 0,
    };
    const bool saved = settings_save(settings->path, &update, err);
    if (saved)
        buffer_printf(message, "Saved %s", settings->path);
    buffer_free(&events);
    return saved;
}
