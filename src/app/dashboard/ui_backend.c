#include "app/dashboard/ui_backend.h"

#include <string.h>
#include <unistd.h>

#include "app/dashboard/dashboard_save.h"
#include "app/dashboard/replay_seek.h"
#include "events/catalog.h"
#include "target/process_list.h"

struct host {
    const struct run *run;
    struct program_tty *tty;
    struct live *live;
    struct annotator *annotator;
    struct recall *recall;     /* for a replayed file */
    struct buffer metric_sets; /* those in force, as W saves them */

    /* Each is made when it is first asked for. */
    struct catalog *catalogs[UI_CHOICES_METRIC_SETS + 1];
    VEC(struct ui_choice) choices[UI_CHOICES_METRIC_SETS + 1];
    struct process_list *process_list;
    VEC(struct ui_process) processes;
};

struct host *host_create(const struct run *run, struct program_tty *tty)
{
    struct host *host = xcalloc(1, sizeof(*host));
    host->run = run;
    host->tty = tty;
    if (run->replay && replay_file_fd(run->replay) >= 0 && !run_repeat(run))
        host->recall = recall_create(replay_file_fd(run->replay));
    vec_each (sets, &run->options->measure.metric_sets)
        buffer_printf(&host->metric_sets, "%s%s", host->metric_sets.size ? "," : "", *sets);
    const char *saved = settings_value(&run->settings, SETTING_METRICS);
    if (!host->metric_sets.size && saved)
        buffer_add_text(&host->metric_sets, saved);
    return host;
}

void host_destroy(struct host *host)
{
    if (!host)
        return;
    for (size_t i = 0; i < COUNT_OF(host->catalogs); i++) {
        if (host->catalogs[i])
            catalog_destroy(host->catalogs[i]);
        vec_free(&host->choices[i]);
    }
    recall_destroy(host->recall);
    process_list_destroy(host->process_list);
    vec_free(&host->processes);
    buffer_free(&host->metric_sets);
    free(host);
}

void host_attach(struct host *host, struct live *live, struct annotator *annotator)
{
    host->live = live;
    host->annotator = annotator;
}

static bool request(void *context, enum request_kind what, const char *text, uint64_t number,
                    struct error *err)
{
    struct host *host = context;
    if (live_finished(host->live))
        return error_set(err, "start perftop again to measure more", "the run is over");
    const enum call_graph method = host->run->options->measure.call_graph;
    if (what == REQUEST_CALL_GRAPH && number == CALL_GRAPH_AUTO && method != CALL_GRAPH_NONE)
        number = method;
    if (!session_request(live_session(host->live), what, text, number, err))
        return false;
    if (what == REQUEST_METRIC_SETS) {
        buffer_truncate(&host->metric_sets, 0);
        buffer_add_text(&host->metric_sets, text);
    }
    return true;
}

static const struct ui_choice *choices(void *context, enum ui_choices which, size_t *count)
{
    struct host *host = context;
    if (!host->catalogs[which]) {
        const struct machine *machine = host->run->planning.machine;
        const char *definitions[SETTINGS_MAX_ENTRIES];
        const struct plan_request own = settings_definitions(&host->run->settings, definitions);
        host->catalogs[which] = which == UI_CHOICES_EVENTS ? catalog_events(machine)
                                                           : catalog_metric_sets(machine, &own);
        const struct catalog_entry *entries = catalog_entries(host->catalogs[which], count);
        for (size_t i = 0; i < *count; i++)
            vec_push(&host->choices[which],
                     (struct ui_choice){entries[i].name, entries[i].kind, entries[i].description,
                                        entries[i].detail});
    }
    *count = host->choices[which].count;
    return host->choices[which].items;
}

static bool event_opens(void *context, const char *name, struct error *err)
{
    const struct planning *planning = &((const struct host *)context)->run->planning;
    return catalog_event_opens(planning->machine, planning->prober, name, err);
}

static const struct ui_process *processes(void *context, pid_t pid, size_t *count)
{
    struct host *host = context;
    if (!host->process_list)
        host->process_list = process_list_create();
    const struct process_entry *entries = process_list_scan(host->process_list, pid, count);
    host->processes.count = 0;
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
        vec_push(&host->processes, process);
    }
    *count = host->processes.count;
    return host->processes.items;
}

static void annotate(void *context, uint32_t function)
{
    annotator_request(((struct host *)context)->annotator, function);
}

static bool save_snapshot(void *context, const struct snapshot *snapshot, enum span span,
                          const char *screen, struct buffer *message, struct error *err)
{
    (void)context;
    return saving_snapshot(snapshot, span, screen, message, err);
}

static bool save_settings(void *context, const struct snapshot *snapshot,
                          const struct ui_preferences *preferences, struct buffer *message,
                          struct error *err)
{
    const struct host *host = context;
    const struct run *run = host->run;
    if (!host->live || !snapshot)
        return saving_settings(&run->settings, NULL, preferences, message, err);
    /* Naming the default set would open its events even where -e leaves them out. */
    const bool only_default = strcmp(buffer_text(&host->metric_sets), "default") == 0;
    struct plan *defaults =
        plan_create(&(struct plan_request){0}, run->planning.machine, run->planning.prober, err);
    const struct saved_counting counting = {
        .snapshot = snapshot,
        .defaults = defaults ? plan_view(defaults) : NULL,
        .metric_sets = only_default ? NULL : host->metric_sets.bytes,
        .metrics = run->options->measure.metrics.items,
        .metric_count = run->options->measure.metrics.count,
    };
    const bool saved = saving_settings(&run->settings, &counting, preferences, message, err);
    if (defaults)
        plan_destroy(defaults);
    return saved;
}

static const struct snapshot *recall(void *context, uint64_t sequence)
{
    return recall_tick(((struct host *)context)->recall, sequence);
}

static void program_input(void *context, const char *bytes, size_t size)
{
    program_tty_write(((struct host *)context)->tty, bytes, size);
}

static void program_resize(void *context, unsigned rows, unsigned columns)
{
    program_tty_resize(((struct host *)context)->tty, rows, columns);
}

struct ui_backend host_operations(struct host *host)
{
    return (struct ui_backend){
        .context = host,
        .request = host->live ? request : NULL,
        .choices = host->live ? choices : NULL,
        .event_opens = host->live ? event_opens : NULL,
        .processes = host->run->replay ? NULL : processes,
        .annotate = host->annotator ? annotate : NULL,
        .save_snapshot = save_snapshot,
        .save_settings = save_settings,
        .recall = host->recall ? recall : NULL,
        .program_input = host->tty ? program_input : NULL,
        .program_resize = host->tty ? program_resize : NULL,
    };
}
