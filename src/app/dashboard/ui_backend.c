#include "app/dashboard/ui_backend.h"

#include <string.h>
#include <unistd.h>

#include "app/dashboard/dashboard_save.h"
#include "app/dashboard/replay_seek.h"
#include "events/catalog.h"
#include "target/process_list.h"

struct dashboard_backend {
    const struct run *run;
    struct program_tty *tty;
    struct live *live;
    struct annotator *annotator;
    struct replay_seek *seek;  /* for a replayed file */
    struct buffer metric_sets; /* those in force, as W saves them */

    /* Each is made when it is first asked for. */
    struct catalog *catalogs[UI_CHOICES_METRIC_SETS + 1];
    VEC(struct ui_choice) choices[UI_CHOICES_METRIC_SETS + 1];
    struct process_list *process_list;
    VEC(struct ui_process) processes;
};

struct dashboard_backend *backend_create(const struct run *run, struct program_tty *tty)
{
    struct dashboard_backend *backend = xcalloc(1, sizeof(*backend));
    backend->run = run;
    backend->tty = tty;
    if (run->replay && replay_file_fd(run->replay) >= 0 && !run_repeat(run))
        backend->seek = replay_seek_create(replay_file_fd(run->replay));
    vec_each (sets, &run->options->measure.metric_sets)
        buffer_printf(&backend->metric_sets, "%s%s", backend->metric_sets.size ? "," : "", *sets);
    const char *saved = settings_value(&run->settings, SETTING_METRICS);
    if (!backend->metric_sets.size && saved)
        buffer_add_text(&backend->metric_sets, saved);
    return backend;
}

void backend_destroy(struct dashboard_backend *backend)
{
    if (!backend)
        return;
    for (size_t i = 0; i < COUNT_OF(backend->catalogs); i++) {
        if (backend->catalogs[i])
            catalog_destroy(backend->catalogs[i]);
        vec_free(&backend->choices[i]);
    }
    replay_seek_destroy(backend->seek);
    process_list_destroy(backend->process_list);
    vec_free(&backend->processes);
    buffer_free(&backend->metric_sets);
    free(backend);
}

void backend_attach(struct dashboard_backend *backend, struct live *live,
                    struct annotator *annotator)
{
    backend->live = live;
    backend->annotator = annotator;
}

static bool request(void *context, enum request_kind what, const char *text, uint64_t number,
                    struct error *err)
{
    struct dashboard_backend *backend = context;
    if (live_finished(backend->live))
        return error_set(err, "start perftop again to measure more", "the run is over");
    const enum call_graph method = backend->run->options->measure.call_graph;
    if (what == REQUEST_CALL_GRAPH && number == CALL_GRAPH_AUTO && method != CALL_GRAPH_NONE)
        number = method;
    if (what == REQUEST_ADD_EVENTS || what == REQUEST_LEADING_EVENT)
        catalog_look_up_ahead(backend->run->sources.machine, text);
    if (!session_request(live_session(backend->live), what, text, number, err))
        return false;
    if (what == REQUEST_METRIC_SETS) {
        buffer_truncate(&backend->metric_sets, 0);
        buffer_add_text(&backend->metric_sets, text);
    }
    return true;
}

static const struct ui_choice *choices(void *context, enum ui_choices which, size_t *count)
{
    struct dashboard_backend *backend = context;
    if (!backend->catalogs[which]) {
        const struct machine *machine = backend->run->sources.machine;
        const char *definitions[SETTINGS_MAX_ENTRIES];
        const struct plan_request own = settings_definitions(&backend->run->settings, definitions);
        backend->catalogs[which] = which == UI_CHOICES_EVENTS ? catalog_events(machine)
                                                              : catalog_metric_sets(machine, &own);
        const struct catalog_entry *entries = catalog_entries(backend->catalogs[which], count);
        for (size_t i = 0; i < *count; i++)
            vec_push(&backend->choices[which],
                     (struct ui_choice){entries[i].name, catalog_kind_name(entries[i].kind),
                                        entries[i].description, entries[i].detail});
    }
    *count = backend->choices[which].count;
    return backend->choices[which].items;
}

static bool event_opens(void *context, const char *name, struct error *err)
{
    const struct plan_with *sources = &((const struct dashboard_backend *)context)->run->sources;
    return catalog_event_opens(sources->machine, sources->prober, name, err);
}

static const struct ui_process *processes(void *context, pid_t pid, size_t *count)
{
    struct dashboard_backend *backend = context;
    if (!backend->process_list)
        backend->process_list = process_list_create();
    const struct process_entry *entries = process_list_scan(backend->process_list, pid, count);
    backend->processes.count = 0;
    for (size_t i = 0; i < *count; i++) {
        const struct process_entry *entry = &entries[i];
        if (!pid && (entry->kernel_thread || entry->state == 'Z' || entry->pid == getpid()))
            continue;
        const struct ui_process process = {
            .pid = entry->pid,
            .parent = entry->parent,
            .user = entry->user,
            .command = entry->command,
            .state = entry->state,
            .cpu_percent = entry->cpu_percent,
            .resident_bytes = entry->resident_bytes,
            .threads = entry->threads,
            .permitted = geteuid() == 0 || process_may_inspect(entry->pid),
        };
        vec_push(&backend->processes, process);
    }
    *count = backend->processes.count;
    return backend->processes.items;
}

static void annotate(void *context, uint32_t function)
{
    annotator_request(((struct dashboard_backend *)context)->annotator, function);
}

static bool save_snapshot(void *context, const struct snapshot *snapshot, enum span span,
                          const struct query *stacks, const char *screen, struct buffer *message,
                          struct error *err)
{
    (void)context;
    return dashboard_save_snapshot(snapshot, span, stacks, screen, message, err);
}

static bool save_settings(void *context, const struct snapshot *snapshot,
                          const struct ui_preferences *preferences, struct buffer *message,
                          struct error *err)
{
    const struct dashboard_backend *backend = context;
    const struct run *run = backend->run;
    if (!backend->live || !snapshot)
        return dashboard_save_settings(&run->settings, NULL, preferences, message, err);
    /* Naming the default set would open its events even where -e leaves them out. */
    const bool only_default = strcmp(buffer_text(&backend->metric_sets), "default") == 0;
    struct plan *defaults =
        plan_create(&(struct plan_request){0}, run->sources.machine, run->sources.prober, err);
    const struct saved_counting counting = {
        .snapshot = snapshot,
        .defaults = defaults ? plan_view(defaults) : NULL,
        .metric_sets = only_default ? NULL : backend->metric_sets.bytes,
        .metrics = run->options->measure.metrics.items,
        .metric_count = run->options->measure.metrics.count,
    };
    const bool saved =
        dashboard_save_settings(&run->settings, &counting, preferences, message, err);
    if (defaults)
        plan_destroy(defaults);
    return saved;
}

static const struct snapshot *recall(void *context, uint64_t sequence)
{
    return replay_seek_tick(((struct dashboard_backend *)context)->seek, sequence);
}

static void program_input(void *context, const char *bytes, size_t size)
{
    program_tty_write(((struct dashboard_backend *)context)->tty, bytes, size);
}

static void program_resize(void *context, unsigned rows, unsigned columns)
{
    program_tty_resize(((struct dashboard_backend *)context)->tty, rows, columns);
}

struct ui_backend backend_operations(struct dashboard_backend *backend)
{
    return (struct ui_backend){
        .context = backend,
        .request = backend->live ? request : NULL,
        .choices = backend->live ? choices : NULL,
        .event_opens = backend->live ? event_opens : NULL,
        .processes = backend->run->replay ? NULL : processes,
        .annotate = backend->annotator ? annotate : NULL,
        .save_snapshot = save_snapshot,
        .save_settings = save_settings,
        .recall = backend->seek ? recall : NULL,
        .program_input = backend->tty ? program_input : NULL,
        .program_resize = backend->tty ? program_resize : NULL,
    };
}
