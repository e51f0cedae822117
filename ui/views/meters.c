#include "ui/views/meters.h"

#include <math.h>
#include <string.h>

#include "model/classify/known_metric.h"
#include "ui/panes/waits/stalls.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    FIGURE_WIDTH = 6,
    RATE_WIDTH = 7,
    SPLIT_WIDTH = 19,
    FINE_SPLIT_BELOW = 10, /* percent */
    MARGINS = 2,
    BOX_MARGINS = 6,
    FEW_METERS = 4,
    MANY_METERS = 6,
    MANY_METERS_WIDTH = 150,
    MOST_OVERFLOW_ROWS = 2,
};

struct meter {
    const char *label;
    struct figure figure;
    const char *mark;
    struct figure margin; /* empty unless it is wide */
    const char *suffix;
    const struct diff_row *change; /* or NULL */
    struct trend trend;
    bool is_cpu;
    bool optional; /* it only fills a free place */
};

typedef VEC(struct meter) meter_list;

static void add_metric(meter_list *meters, struct view_state *state,
                       const struct snapshot_metric *metric)
{
    const struct diff *diff = state_diff(state);
    const bool is_cpu = known_metric_of(metric) == METRIC_CPU_PERCENT;
    const struct meter meter = {
        .label = is_cpu ? "CPU" : metric->label,
        .figure = format_metric(metric->value[state->span], metric->unit),
        .mark = isnan(metric->value[state->span]) ? NULL : metric_mark(metric, state->span),
        .margin = metric_is_rough(metric, state->span)
                      ? format_margin(metric->margin[state->span], metric->unit)
                      : (struct figure){""},
        .suffix = user_only_suffix("", metric->user_only),
        .change = diff ? diff_find(&diff->metrics, metric->name) : NULL,
        .trend = metric->values,
        .is_cpu = is_cpu,
    };
    vec_push(meters, meter);
}

static bool has_meter(const meter_list *meters, const char *label)
{
    for (size_t i = 0; i < meters->count; i++)
        if (strcmp(meters->items[i].label, label) == 0)
            return true;
    return false;
}

/* Event rates take the places that metrics leave free. */
static void add_rates(meter_list *meters, struct view_state *state, size_t places)
{
    static const char *const rates[][2] = {
        {"page-faults", "Faults"},
        {"context-switches", "Switches"},
        {"cpu-migrations", "Migrations"},
    };
    const struct diff *diff = state_diff(state);
    for (size_t i = 0; i < COUNT_OF(rates) && meters->count < places; i++) {
        const ptrdiff_t index = snapshot_find_event(state->snapshot, rates[i][0]);
        const struct snapshot_event *event = index < 0 ? NULL : &state->snapshot->events[index];
        const bool only_sampled =
            event && event->hidden && isnan(event->figures[SPAN_INTERVAL].count);
        if (!event || event->removed || only_sampled || !event_is_available(event) ||
            has_meter(meters, rates[i][1]))
            continue;
        const double rate =
            snapshot_rate(event, event_known_count(event, state->span), state->span);
        const struct meter meter = {
            .label = rates[i][1],
            .figure = event_rate_figure(event, rate),
            .mark = isnan(rate) ? NULL : event_mark(event, state->span),
            .suffix = user_only_suffix("", event->user_only),
            .change = diff ? diff_find(&diff->events, event->name) : NULL,
            .trend = event->rates,
            .optional = true,
        };
        vec_push(meters, meter);
    }
}

static void gather(meter_list *meters, struct view_state *state, size_t places)
{
    const struct snapshot *snapshot = state->snapshot;
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const bool elsewhere = known_metric_of(metric) == METRIC_TOPDOWN ||
                               known_metric_of(metric) == METRIC_USER_PERCENT ||
                               known_metric_of(metric) == METRIC_KERNEL_PERCENT;
        if (metric->measurable && !elsewhere)
            add_metric(meters, state, metric);
    }
    add_rates(meters, state, places);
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
    if (*meter->margin.text && line->width >= (int)strlen(meter->margin.text) + 2)
        canvas_printf(canvas, line, ROLE_FAINT, " ±%s", meter->margin.text);
}

static const struct snapshot_metric *measurable(const struct snapshot *snapshot,
                                                enum known_metric known)
{
    const struct snapshot_metric *metric = known_metric_find(snapshot, known);
    return metric && metric->measurable ? metric : NULL;
}

static void draw_split(const struct view_state *state, struct canvas *canvas, struct rect *line)
{
    const struct snapshot_metric *user = measurable(state->snapshot, METRIC_USER_PERCENT);
    const struct snapshot_metric *kernel = measurable(state->snapshot, METRIC_KERNEL_PERCENT);
    if (!user || !kernel || isnan(user->value[state->span] + kernel->value[state->span]))
        return;
    /* Rounded so that the parts add up to the whole. */
    const double whole = user->value[state->span] + kernel->value[state->span];
    const int decimals = whole < FINE_SPLIT_BELOW;
    const double scale = decimals ? 10 : 1;
    const double first = round(user->value[state->span] * scale);
    canvas_printf(canvas, line, ROLE_GOOD, " user %.*f", decimals, first / scale);
    canvas_printf(canvas, line, ROLE_KERNEL, " kernel %.*f", decimals,
                  (round(whole * scale) - first) / scale);
}

static void draw_graph(const struct view_state *state, struct canvas *canvas, struct rect area,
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
    const struct snapshot_metric *kernel = measurable(state->snapshot, METRIC_KERNEL_PERCENT);
    if (kernel && canvas->colored)
        draw_trend_part(canvas, area, kernel->values, top, ROLE_KERNEL);
}

static void draw_meter(const struct view_state *state, struct canvas *canvas, struct rect area,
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
        draw_split(state, canvas, &line);
    if (boxed)
        canvas_write(canvas, &line, ROLE_PLAIN, " ");
    draw_graph(state, canvas, graph, meter);
    stalls_mark(state, canvas, graph);
    if (meter->change)
        canvas_printf(
            canvas, &graph, meter->change->significant ? ROLE_WARNING : ROLE_FAINT, "%s ",
            change_figure(meter->change->change_percent, meter->change->significant).text);
}

/* Metrics beyond the places for graphs still show their figures. */
static void draw_overflow(struct canvas *canvas, struct rect *area, const meter_list *meters,
                          size_t next)
{
    size_t end = next;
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

void meters_draw(struct view_state *state, struct canvas *canvas, struct rect *area,
                 int graph_height)
{
    const bool boxed = graph_height > 1;
    meter_list meters = {0};
    gather(&meters, state, area->width >= MANY_METERS_WIDTH ? MANY_METERS : FEW_METERS);
    int spare = area->width;
    size_t shown = 0;
    while (shown < meters.count && needed_width(canvas, &meters.items[shown], boxed) <= spare)
        spare -= needed_width(canvas, &meters.items[shown++], boxed);
    struct rect row = rect_take_top(area, shown ? graph_height + (boxed ? 2 : 1) : 0);
    for (size_t i = 0; i < shown; i++) {
        const int share = spare / (int)(shown - i);
        const int width = needed_width(canvas, &meters.items[i], boxed) + share;
        spare -= share;
        draw_meter(state, canvas, rect_take_left(&row, width), &meters.items[i], boxed);
    }
    draw_overflow(canvas, area, &meters, shown);
    vec_free(&meters);
}
