#include "report/records/sections/diff_fields.h"

/* Rows of a diff, with what they have in common. */
struct change_list {
    const struct diff_row *rows;
    size_t count;
    enum value_type type; /* of the old and new figures in JSON */
    bool per_second;
    const char *scope;              /* in CSV; NULL for the totals */
    const struct diff_row *elapsed; /* the duration of the runs, which is never a rate */
};

/* Describes the first row of the list. */
SECTION(change, struct change_list)
{
    const struct diff_row *row = item->rows;
    const bool rate = item->per_second && row != item->elapsed;
    char *unit =
        xasprintf("%s%s", *row->unit.name ? row->unit.name : section_metric_unit(row->metric_unit),
                  rate ? "/s" : "");
    const char *what = row->reason   ? row->reason
                       : item->scope ? snapshot->leading->name
                                     : row->name;
    const char *status = row->partial ? status_name(STATUS_PARTIAL) : NULL;
    FIELDS({
        {SUBJECT(item->scope, NAN, NAN, NAN, row->name, row->module), .absent = !item->scope},
        {"name", TEXT(row->name)},
        {"module", TEXT(row->module), .absent = !row->module},
        {"reason", TEXT(row->reason), .absent = !row->reason},
        {"old", item->type, .number = row->before},
        {"new", item->type, .number = row->after},
        {COUNT(row->before), .unit = unit, .measure = {"old", what}, .status = status},
        {COUNT(row->after), .unit = unit, .measure = {"new", what}, .status = status},
        {"change_percent", REAL(row->change_percent), .unit = "%",
         .measure = {"change_percent", what}, .status = status},
        {"significant", FLAG(row->significant)},
        {COUNT(diff_row_has_both(row) ? (double)row->significant : NAN), .unit = "",
         .measure = {"significant", what}, .status = status},
        {"comparable", FLAG(!row->partial && diff_row_has_both(row))},
    });
    free(unit);
}

SECTION(changes, struct change_list)
{
    for (struct change_list rest = *item; rest.count; rest.rows++, rest.count--)
        FIELD(OBJECT(change, &rest));
}

SECTION(diff_side, struct snapshot)
{
    FIELDS({
        {"command", TEXT(item->command)},
        {"tag", TEXT_OR_NULL(item->tag)},
        {"exit_code", COUNT(section_exit_code(item))},
        {"runs", COUNT(item->runs ? item->runs : 1)},
    });
}

SECTION(diff_notices, struct diff)
{
    vec_each (warning, &item->warnings)
        FIELD(TEXT(*warning));
}

#define CHANGES(list, count, ...)                                                                  \
    LIST(changes,                                                                                  \
         (&(const struct change_list){(list).rows, (count), __VA_ARGS__, diff->times.rows}))

void diff_fields_write(struct field_writer *writer, const struct diff *diff)
{
    const struct report_options *options = writer->report.options;
    const bool rates = diff->per_second;
    FIELDS({
        {"old", OBJECT(diff_side, diff->before)},
        {"new", OBJECT(diff_side, diff->after),
         SUBJECT("total", NAN, NAN, NAN, diff->after->command, NULL)},
        {"per_second", FLAG(rates)},
        {"times", CHANGES(diff->times, diff->times.count, VALUE_COUNT, rates, NULL)},
        {"events", CHANGES(diff->events, diff->events.count, VALUE_COUNT, rates, NULL)},
        {"metrics", CHANGES(diff->metrics, diff->metrics.count, VALUE_REAL, false, NULL)},
        {"symbols", CHANGES(diff->symbols, report_top(diff->symbols.count, options), VALUE_COUNT,
                            rates, "symbol")},
        {"waits",
         CHANGES(diff->waits, report_top(diff->waits.count, options), VALUE_COUNT, rates, "wait"),
         .absent = !diff->before->off_cpu || !diff->after->off_cpu},
        {"notices", LIST(diff_notices, diff)},
    });
}
