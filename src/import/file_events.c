#include "import/file_events.h"

#include <string.h>

#include "base/buffer.h"
#include "base/measure/evidence_kind.h"
#include "base/text/formula.h"
#include "base/text/text.h"
#include "events/metrics/metric_table.h"
#include "events/names/generic.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
           attr->type != PERF_TYPE_BREAKPOINT;
}

/* On a hybrid CPU, the upper half of a generic event's number is its PMU. */
static bool find_generic(const struct perf_event_attr *attr, struct generic_event *out)
{
    return generic_by_config(
        attr->type, attr->type == PERF_TYPE_SOFTWARE ? attr->config : (uint32_t)attr->config, out);
}

static const char *modes_of(const struct perf_event_attr *attr)
{
    return attr->exclude_host                           ? ":G"
           : attr->exclude_kernel == attr->exclude_user ? ""
           : attr->exclude_kernel                       ? ":u"
                                                        : ":k";
}

/* The name that is the same on every CPU, and whatever options perf was given. */
static char *canonical_name(const struct perf_file_event *event)
{
    struct generic_event generic;
    if (find_generic(&event->attr, &generic))
        return xasprintf("%s%s", generic.name, modes_of(&event->attr));
    /* cpu_core/NAME/ and cpu_atom/NAME/ count the same. */
    const char *name = event->name;
    const char *slash = name && text_starts_with(name, "cpu_") ? strchr(name, '/') : NULL;
    if (slash)
        return xasprintf("%.*s%s", (int)strcspn(slash + 1, "/"), slash + 1, modes_of(&event->attr));
    return name ? xstrdup(name)
                : xasprintf("type=%u,config=%#jx%s", event->attr.type,
                            (uintmax_t)event->attr.config, modes_of(&event->attr));
}

static bool is_of_core_type(const struct perf_file_event *event)
{
    const bool generic =
        event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
    return (generic && event->attr.config > UINT32_MAX) ||
           (event->name && text_starts_with(event->name, "cpu_") && strchr(event->name, '/'));
}

static struct import_event *event_at(const struct file_events *events, uint32_t id)
{
    return &events->all.items[id - 1];
}

static uint32_t find_event(const struct file_events *events, const char *name)
{
    vec_each (event, &events->all)
        if (strcmp(event->name, name) == 0)
            return (uint32_t)(event - events->all.items) + 1;
    vec_each (event, &events->all)
        if (strcmp(event->canonical, name) == 0)
            return (uint32_t)(event - events->all.items) + 1;
    return 0;
}

static uint32_t add_event(struct file_events *events, const char *name, const char *canonical,
                          const struct perf_event_attr *attr)
{
    char *own_name = xstrdup(name);
    vec_each (other, &events->all)
        if (strcmp(other->name, own_name) == 0) {
            free(own_name);
            own_name = xasprintf("%s#%zu", name, events->all.count + 1);
        }
    vec_push(&events->all, (struct import_event){.name = own_name,
                                                 .canonical = xstrdup(canonical),
                                                 .attr = attr,
                                                 .is_clock = !attr || is_clock(attr)});
    return (uint32_t)events->all.count;
}

static bool is_listed(const struct perf_file_event *event)
{
    /* Neither measures anything: mem-loads-aux only leads the group of an Intel CPU's sampled
     * loads. */
    return !is_software(&event->attr, PERF_COUNT_SW_DUMMY) &&
           !(event->name && strstr(event->name, "mem-loads-aux"));
}

static bool marks_blocks(const struct perf_file_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    return (is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
            (event->name && text_starts_with(event->name, "sched:sched_switch"))) &&
           !attr->freq && attr->sample_period == 1 && !attr->exclude_kernel &&
           attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

static void add_sampled(struct file_events *events, const struct perf_file_event *event)
{
    struct file_event_use use = {.marks_blocks = marks_blocks(event)};
    if (is_listed(event) && events->all.count >= IMPORT_MAX_SAMPLED) {
        events->left_out++;
    } else if (is_listed(event)) {
        char *canonical = canonical_name(event);
        const bool part = is_of_core_type(event) && event->name;
        if (is_of_core_type(event) && !(use.joined = find_event(events, canonical)))
            use.joined = add_event(events, canonical, canonical, &event->attr);
        if (part || !use.joined)
            use.id = add_event(events, event->name ? event->name : canonical,
                               part ? event->name : canonical, &event->attr);
        free(canonical);
    }
    vec_push(&events->uses, use);
    events->has_waits |= use.marks_blocks;
    events->has_branches |= (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
}

static bool measures_time(const struct perf_event_attr *attr)
{
    return is_clock(attr) ||
           (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES);
}

static bool has_addresses(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_ADDR && !measures_time(attr) &&
           attr->type != PERF_TYPE_TRACEPOINT;
}

static uint32_t first_event(const struct file_events *events,
                            bool (*fits)(const struct perf_event_attr *attr))
{
    vec_each (event, &events->all)
        if (event->attr && (!fits || fits(event->attr)))
            return (uint32_t)(event - events->all.items) + 1;
    return 0;
}

static bool refuse_event(const struct file_events *events, const char *wanted, struct error *err)
{
    struct buffer names = {0};
    vec_each (event, &events->all)
        if (event->attr)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
    error_set(err, NULL, "the file has no samples of %s", wanted);
    error_remedy(err, "give -s one of its events: %s", buffer_text(&names));
    buffer_free(&names);
    return false;
}

/* Linux marks preemptions since 4.17. */
static bool marks_preemption(const char *release)
{
    return release && strverscmp(release, "4.17") >= 0;
}

/* The first event is the clock of the model, so CPU time comes before any that has only a part. */
static void begin_with_cpu_time(struct file_events *events, const struct perf_header *header)
{
    bool sampled = false;
    vec_each (event, &header->events) {
        events->has_switches |= event->attr.context_switch && event->attr.sample_id_all &&
                                event->attr.sample_type & PERF_SAMPLE_TIME;
        sampled |= is_software(&event->attr, PERF_COUNT_SW_TASK_CLOCK) && !*modes_of(&event->attr);
    }
    events->has_thread_times = events->has_switches && marks_preemption(header->release);
    if (!sampled)
        events->cpu_time = add_event(events, "task-clock", "task-clock", NULL);
}

static void derive_events(struct file_events *events)
{
    events->clock = first_event(events, is_clock);
    const struct perf_event_attr *clock =
        events->clock ? event_at(events, events->clock)->attr : NULL;
    if (events->cpu_time) {
        struct import_event *cpu_time = event_at(events, events->cpu_time);
        cpu_time->exact = events->has_switches;
        if (!events->has_switches && (!clock || *modes_of(clock))) {
            cpu_time->absence = "not in the file";
            events->cpu_time = 0;
        }
    }
    if (clock && !clock->exclude_user && !clock->exclude_host)
        events->user_time = add_event(events, "user_time", "user_time", NULL);
    if (clock && !clock->exclude_kernel && !clock->exclude_host)
        events->system_time = add_event(events, "system_time", "system_time", NULL);
    if (events->has_switches && !find_event(events, "context-switches")) {
        events->switch_count = add_event(events, "context-switches", "context-switches", NULL);
        event_at(events, events->switch_count)->is_clock = false;
        event_at(events, events->switch_count)->exact = true;
    }
    events->has_waits &= events->has_thread_times;
}

bool file_events_init(struct file_events *events, const struct perf_header *header,
                      const char *wanted, struct error *err)
{
    *events = (struct file_events){0};
    begin_with_cpu_time(events, header);
    vec_each (event, &header->events)
        add_sampled(events, event);
    events->leading = wanted ? find_event(events, wanted) : first_event(events, measures_time);
    if (wanted && (!events->leading || !event_at(events, events->leading)->attr))
        return refuse_event(events, wanted, err);
    if (!events->leading)
        events->leading = first_event(events, NULL);
    events->data = events->leading && has_addresses(event_at(events, events->leading)->attr)
                       ? events->leading
                       : first_event(events, has_addresses);
    derive_events(events);
    return true;
}

void file_events_free(struct file_events *events)
{
    vec_each (event, &events->all) {
        free(event->name);
        free(event->canonical);
    }
    vec_free(&events->all);
    vec_free(&events->uses);
}

/* All of a formula's events must have been sampled in the same modes. */
static bool bind_inputs(const struct file_events *events, const struct formula *formula,
                        const char *modes, uint32_t inputs[FORMULA_MAX_NAMES])
{
    for (size_t i = 0; i < formula_name_count(formula); i++) {
        char *name = xasprintf("%s%s", formula_name(formula, i), modes);
        inputs[i] = find_event(events, name);
        free(name);
        if (inputs[i] ? event_at(events, inputs[i])->absence != NULL
                      : strcmp(formula_name(formula, i), FORMULA_ELAPSED) != 0)
            return false;
    }
    return true;
}

static void emit_metrics(const struct file_events *events, struct record_sink sink)
{
    struct builtin_metric metric;
    for (size_t i = 0; metric_table_portable_at(i, &metric); i++) {
        struct formula *formula =
            metric.formula ? formula_parse(metric.formula, &(struct error){0}) : NULL;
        uint32_t inputs[FORMULA_MAX_NAMES];
        if (formula && (bind_inputs(events, formula, "", inputs) ||
                        bind_inputs(events, formula, ":u", inputs)))
            sink.take(sink.context,
                      &(struct record){.type = RECORD_METRIC,
                                       .metric = {.name = metric.name,
                                                  .set = "default",
                                                  .label = metric.label,
                                                  .help = metric.help,
                                                  .unit = metric.unit,
                                                  .formula = metric.formula,
                                                  .inputs = inputs,
                                                  .input_count = formula_name_count(formula)}});
        formula_free(formula);
        free(metric.formula);
    }
}

static void emit_sampling(const struct file_events *events, struct record_sink sink)
{
    uint32_t ids[IMPORT_MAX_EVENTS] = {events->leading};
    struct sampling_record sampling = {.events = ids,
                                       .event_count = events->leading != 0,
                                       .off_cpu = events->has_waits,
                                       .thread_times = events->has_thread_times,
                                       .data_event = events->data};
    for (uint32_t id = 1; id <= events->all.count; id++)
        if (event_at(events, id)->attr && id != events->leading)
            ids[sampling.event_count++] = id;
    if (events->leading) {
        const struct perf_event_attr *attr = event_at(events, events->leading)->attr;
        *(attr->freq ? &sampling.frequency : &sampling.period) = attr->sample_period;
        sampling.user_only = attr->exclude_kernel;
        sampling.precision_known = true;
        sampling.precision = attr->type == PERF_TYPE_SOFTWARE ? 0 : attr->precise_ip;
        sampling.call_graph = !(attr->sample_type & PERF_SAMPLE_CALLCHAIN) ? CALL_GRAPH_NONE
                              : attr->sample_type & PERF_SAMPLE_STACK_USER ? CALL_GRAPH_DWARF
                                                                           : CALL_GRAPH_FP;
    }
    sampling.asked = (sampling.off_cpu ? evidence_bit(EVIDENCE_WAITS) : 0) |
                     (sampling.call_graph ? evidence_bit(EVIDENCE_CALL_GRAPHS) : 0);
    sink.take(sink.context, &(struct record){.type = RECORD_SAMPLING, .sampling = sampling});
}

static void emit_event(const struct file_events *events, uint32_t id, struct record_sink sink)
{
    const struct import_event *event = event_at(events, id);
    const struct record record = {
        .type = RECORD_EVENT,
        .event = {.id = id,
                  .name = event->name,
                  .canonical = event->canonical,
                  .unit = event->is_clock ? "ns" : "",
                  .status = event->unsampled ? STATUS_NOT_COUNTED
                            : event->absence ? STATUS_NOT_SUPPORTED
                                             : STATUS_OK,
                  .reason = event->absence ? event->absence : "",
                  .user_only = event->attr && event->attr->exclude_kernel,
                  .hardware = event->attr && is_hardware(event->attr),
                  .hidden = id == events->user_time || id == events->system_time,
                  .from_samples = event->unsampled || (!event->exact && !event->absence)}};
    sink.take(sink.context, &record);
}

void file_events_emit(const struct file_events *events, struct record_sink sink)
{
    for (uint32_t id = 1; id <= events->all.count; id++)
        emit_event(events, id, sink);
    emit_metrics(events, sink);
    emit_sampling(events, sink);
}

void file_events_withdraw_unsampled(struct file_events *events, const bool *sampled,
                                    struct record_sink sink)
{
    for (uint32_t id = 1; id <= events->all.count; id++) {
        struct import_event *event = event_at(events, id);
        if (event->exact || event->absence || sampled[event->attr ? id : events->clock])
            continue;
        /* A sum of no periods is a true 0 only where every occurrence is sampled. */
        if (event->attr && !event->attr->freq && event->attr->sample_period == 1)
            continue;
        event->unsampled = true;
        event->absence = "the file has no sample of the event";
        emit_event(events, id, sink);
    }
}
