#include "report/records/prometheus.h"

#include <string.h>

#include "base/text/text.h"
#include "report/records/fields.h"

enum {
    MAX_SYMBOLS = 20,
    MAX_LABEL_WIDTH = 200,
};

struct prometheus_line {
    const char *name;
    const char *help;
    size_t limit;
    char *labels;
    double value;
};

struct prometheus_writer {
    struct field_writer fields;
    VEC(struct prometheus_line) lines;
};

static void add_label(struct buffer *labels, const char *key, const char *value)
{
    struct buffer fitted = {0};
    fit_symbol(&fitted, value, MAX_LABEL_WIDTH, true);
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", key);
    for (const char *at = buffer_text(&fitted); *at; at++) {
        buffer_add_text(labels, *at == '"' || *at == '\\' ? "\\" : "");
        buffer_add(labels, at, 1);
    }
    buffer_add_text(labels, "\"");
    buffer_free(&fitted);
}

static void gather_field(struct field_writer *writer, const struct report_field *field)
{
    const struct prometheus_series *series = field->series;
    if (field->section)
        field->section(writer, field->item);
    if (!series || !isfinite(series->value))
        return;
    struct buffer labels = {0};
    for (size_t i = 0; i < COUNT_OF(series->labels) && series->labels[i][0]; i++)
        add_label(&labels, series->labels[i][0], series->labels[i][1]);
    vec_push(&((struct prometheus_writer *)writer)->lines,
             (struct prometheus_line){series->name, series->help, series->limit,
                                      buffer_take(&labels), series->value});
}

static int compare_series(const void *left, const void *right)
{
    const struct prometheus_line *a = left;
    const struct prometheus_line *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->labels, b->labels);
}

/* Within a metric that has a limit, the largest values come first. */
static int compare_for_output(const void *left, const void *right)
{
    const struct prometheus_line *a = left;
    const struct prometheus_line *b = right;
    const bool by_value = a->limit && a->value != b->value && strcmp(a->name, b->name) == 0;
    return by_value ? COMPARE(b->value, a->value) : compare_series(a, b);
}

/* Series with the same labels are summed, since a repeated series would void the whole scrape. */
static void merge_series(struct prometheus_writer *writer)
{
    vec_sort(&writer->lines, compare_series);
    size_t kept = 0;
    vec_each (line, &writer->lines) {
        if (kept && compare_series(&writer->lines.items[kept - 1], line) == 0) {
            writer->lines.items[kept - 1].value += line->value;
            free(line->labels);
        } else {
            writer->lines.items[kept++] = *line;
        }
    }
    writer->lines.count = kept;
}

void prometheus_write(struct buffer *out, const struct snapshot *snapshot, const char *tag)
{
    const struct report_options options = {.top = MAX_SYMBOLS, .tag = tag};
    struct prometheus_writer writer = {
        .fields = {{out, snapshot, SPAN_INTERVAL, &options, NULL}, AS_PROMETHEUS, gather_field}};
    fields_write(&writer.fields);
    merge_series(&writer);
    vec_sort(&writer.lines, compare_for_output);
    const struct prometheus_line *first = NULL; /* of the present metric */
    vec_each (line, &writer.lines) {
        if (!first || strcmp(first->name, line->name) != 0) {
            first = line;
            buffer_printf(out, "# HELP perftop_%s %s\n# TYPE perftop_%s %s\n", line->name,
                          line->help, line->name,
                          text_ends_with(line->name, "_total") ? "counter" : "gauge");
        }
        if (!line->limit || (size_t)(line - first) < line->limit) {
            buffer_printf(out, "perftop_%s%s%s%s ", line->name, *line->labels ? "{" : "",
                          line->labels, *line->labels ? "}" : "");
            report_add_count(out, line->value);
            buffer_add_text(out, "\n");
        }
        free(line->labels);
    }
    vec_free(&writer.lines);
}
