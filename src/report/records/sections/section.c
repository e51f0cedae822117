#include "report/records/sections/section.h"

void section_write_rows(struct field_writer *writer, const struct report_field *rows, size_t count)
{
    for (const struct report_field *row = rows; row < rows + count; row++)
        if (!row->absent && (!row->only || row->only & writer->format))
            writer->write(writer, row);
}

const char *section_metric_unit(enum metric_unit unit)
{
    static const char *const names[] = {
        [METRIC_NUMBER] = "", [METRIC_PERCENT] = "%", [METRIC_PER_SECOND] = "/s"};
    return names[unit];
}

double section_exit_code(const struct snapshot *snapshot)
{
    return snapshot->exit_code < 0 ? NAN : (double)snapshot->exit_code;
}
