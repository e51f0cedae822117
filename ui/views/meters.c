/* The leading figures, each with its history. What cannot be measured gives up its place. */
#include <math.h>
#include <string.h>

#include "ui/views/header.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    MOST_METERS = 48,
    FIGURE_WIDTH = 6,
    RATE_WIDTH = 7,
    SPLIT_WIDTH = 19,
    FINE_SPLIT_BELOW = 10, /* percent */
    MARGINS = 2,
    BOX_MARGINS = 6,
    MANY_METERS_WIDTH = 150,
    MOST_OVERFLOW_ROWS = 2,
};

static const char cpu_metric[] = "cpu_percent";
static const char user_metric[] = "user_percent";
static const char kernel_metric[] = "kernel_percent";

struct meter {
    const char *label;
    struct figure figure;
    const char *mark;
    const char *suffix;
    const struct diff_row *change; /* or NULL */
    struct trend trend;
    bool is_cpu;
    bool optional; /* it only fills a free place */
};

struct meters {
    struct meter items[MOST_METERS];
    int count;
};

static void add_meter(struct meters *meters, struct meter meter)
{
    if (meters->count < MOST_METERS)
        meters->items[meters->count++] = meter;
}

static void add_metric(struct meters *meters, struct scene *scene,
                       const struct snapshot_metric *metric)
{
    const struct diff *diff = scene_diff(scene);
    const bool is_cpu = strcmp(metric->name, cpu_metric) == 0;
    add_meter(
        meters,
        (struct meter){
            .label = is_cpu ? "CPU" : metric->label,
            .figure = format_metric(metric->value[scene->span], metric->unit),
            .mark = isnan(metric->value[scene->span]) ? NULL : metric_mark(metric, scene->span),
            .suffix = user_only_suffix("", metric->user_only),
            .change = diff ? diff_find(&diff->metrics, metric->name) : NULL,
            .trend = metric->values,
            .is_cpu = is_cpu,
        });
}

static bool has_meter(const struct meters *meters, const char *label)
{
    for (int i = 0; i < meters->count; i++)
        if (strcmp(meters->items[i].label, label) == 0)
            return true;
    return false;
}

/* Event rates take the places that metrics leave free. */
static void add_rates(struct meters *meters, struct scene *scene, int places)
{
    static const char *const rates[][2] = {
        {"page-faults", "Faults"},
        {"context-switches", "Switches"},
        {"cpu-migrations", "Migrations"},
    };
    const struct diff *diff = scene_diff(scene);
    for (size_t i = 0; i < COUNT_OF(rates) && meters->count < places; i++) {
        const ptrdiff_t index = snapshot_find_event(scene->snapshot, rates[i][0]);
        const struct snapshot_event *event = index < 0 ? NULL : &scene->snapshot->events[index];
        const bool only_sampled =
            event && event->hidden && isnan(event->figures[SPAN_INTERVAL].count);
        if (!event || event->removed || only_sampled || !event_is_available(event) ||
            has_meter(meters, rates[i][1]))
            continue;
        const double rate =
            snapshot_rate(event, event_known_count(event, scene->span), scene->span);
        add_meter(meters, (struct meter){
                              .label = rates[i][1],
                              .figure = event_rate_figure(event, rate),
                              .mark = isnan(rate) ? NULL : event_mark(event, scene->span),
                              .suffix = user_only_suffix("", event->user_only),
                              .change = diff ? diff_find(&diff->events, event->name) : NULL,
                              .trend = event->rates,
                              .optional = true,
                          });
    }
}

static void gather(struct meters *meters, struct scene *scene, int places)
{
    const struct snapshot *snapshot = scene->snapshot;
    meters->count = 0;
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const bool elsewhere = strcmp(metric->set, "topdown") == 0 ||
                               strcmp(metric->name, user_metric) == 0 ||
                               strcmp(metric->name, kernel_metric) == 0;
        if (metric->measurable && !elsewhere)
            add_metric(meters, scene, metric);
    }
    add_rates(meters, scene, places);
}

static int caption_width(const struct canvas *canvas, const struct meter *meter)
{
    return canvas_measure(canvas, meter->label) + 1 + (meter->mark != NULL) +
           (int)(strlen(meter->figure.text) + strlen(meter->suffix));
}

/* The figure keeps its room, and the label gives way. */
static void draw_caption(struct canvas *canvas, struct rect *line, const struct meter *meter)
{
    const int shortfall = int_max(0, caption_width(canvas, meter) - line->width);
    struct rect label = rect_take_left(line, canvas_measure(canvas, meter->label) - shortfall);
    canvas_write(canvas, &label, ROLE_ACCENT, meter->label);
    canvas_write(canvas, line, ROLE_WARNING, meter->suffix);
    canvas_printf(canvas, line, meter->mark ? ROLE_WARNING : ROLE_STRONG, " %s%s",
                  meter->mark ? meter->mark : "", meter->figure.text);
}

static const struct snapshot_metric *measurable(const struct snapshot *snapshot, const char *name)
{
    const ptrdiff_t index = snapshot_find_metric(snapshot, name);
    return index >= 0 && snapshot->metrics[index].measurable ? &snapshot->metrics[index] : NULL;
}

static void draw_split(const struct scene *scene, struct canvas *canvas, struct rect *line)
{
    const struct snapshot_metric *user = measurable(scene->snapshot, user_metric);
    const struct snapshot_metric *kernel = measurable(scene->snapshot, kernel_metric);
    if (!user || !kernel || isnan(user->value[scene->span] + kernel->value[scene->span]))
        return;
    /* Rounded so that the parts add up to the whole. */
    const double whole = user->value[scene->span] + kernel->value[scene->span];
    const int decimals = whole < FINE_SPLIT_BELOW;
    const double scale = decimals ? 10 : 1;
    const double first = round(user->value[scene->span] * scale);
    canvas_printf(canvas, line, ROLE_GOOD, " user %.*f", decimals, first / scale);
    canvas_printf(canvas, line, ROLE_KERNEL, " kernel %.*f", decimals,
                  (round(whole * scale) - first) / scale);
}

static void draw_graph(const struct scene *scene, struct canvas *canvas, struct rect area,
                       const struct meter *meter)
{
    static const double one_cpu = 100;
    static const double jitter = 5;
    const double peak = trend_peak(meter->trend, area.width);
    if (!meter->is_cpu) {
        draw_trend(canvas, area, meter->trend, TREND_HEADROOM * peak, ROLE_ACCENT);
        return;
    }
    const double top = one_cpu * fmax(1, ceil((peak - jitter) / one_cpu));
    draw_trend(canvas, area, meter->trend, top, ROLE_GOOD);
    const struct snapshot_metric *kernel = measurable(scene->snapshot, kernel_metric);
    if (kernel && canvas->colored)
        draw_trend_part(canvas, area, kernel->values, top, ROLE_KERNEL);
}

static void draw_meter(const struct scene *scene, struct canvas *canvas, struct rect area,
                       const struct meter *meter, bool boxed)
{
    struct rect graph = rect_inset(area, 1, 0);
    struct rect line = rect_take_top(&graph, 1);
    if (boxed) {
        graph = draw_box(canvas, area, NULL, false);
        line = rect_inset(line, 1, 0);
        canvas_write(canvas, &line, ROLE_PLAIN, " ");
    } else {
        line.width++;
    }
    draw_caption(canvas, &line, meter);
    if (meter->is_cpu)
        draw_split(scene, canvas, &line);
    if (boxed)
        canvas_write(canvas, &line, ROLE_PLAIN, " ");
    draw_graph(scene, canvas, graph, meter);
    if (meter->change)
        canvas_printf(
            canvas, &graph, meter->change->significant ? ROLE_WARNING : ROLE_FAINT, "%s ",
            change_figure(meter->change->change_percent, meter->change->significant).text);
}

/* Metrics beyond the places for graphs still show their figures. */
static void draw_overflow(struct canvas *canvas, struct rect *area, const struct meters *meters,
                          int next)
{
    int end = next;
    while (end < meters->count && !meters->items[end].optional)
        end++;
    for (int row = 0; row < MOST_OVERFLOW_ROWS && next < end; row++) {
        struct rect line = rect_inset(rect_take_top(area, 1), 1, 0);
        for (; next < end && caption_width(canvas, &meters->items[next]) <= line.width; next++) {
            draw_caption(canvas, &line, &meters->items[next]);
            rect_take_left(&line, 2);
        }
    }
}

/* It allows for any usual figure, so that the meters stay put as their figures change. */
static int needed_width(const struct canvas *canvas, const struct meter *meter, bool boxed)
{
    const int figure = strchr(meter->figure.text, '/') ? RATE_WIDTH : FIGURE_WIDTH;
    return canvas_measure(canvas, meter->label) + 1 + figure + (int)strlen(meter->suffix) +
           (meter->is_cpu ? SPLIT_WIDTH : 0) + (boxed ? BOX_MARGINS : MARGINS);
}

void header_draw_meters(struct scene *scene, struct canvas *canvas, struct rect *area,
                        int graph_height)
{
    const bool boxed = graph_height > 1;
    struct meters meters;
    gather(&meters, scene, area->width >= MANY_METERS_WIDTH ? 6 : 4);
    int spare = area->width;
    int shown = 0;
    while (shown < meters.count && needed_width(canvas, &meters.items[shown], boxed) <= spare)
        spare -= needed_width(canvas, &meters.items[shown++], boxed);
    struct rect row = rect_take_top(area, shown ? graph_height + (boxed ? 2 : 1) : 0);
    for (int i = 0; i < shown; i++) {
        const int share = spare / (shown - i);
        const int width = needed_width(canvas, &meters.items[i], boxed) + share;
        spare -= share;
        draw_meter(scene, canvas, rect_take_left(&row, width), &meters.items[i], boxed);
    }
    draw_overflow(canvas, area, &meters, shown);
}
