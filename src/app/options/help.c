#include "app/options/help.h"

#include "app/options/option_table.h"

enum {
    HELP_COLUMN = 30
};

static void write_row(struct buffer *out, const struct option_row *row)
{
    const size_t start = out->size;
    if (row->letter)
        buffer_printf(out, "  -%c%s", row->letter, row->name ? ", " : "");
    else
        buffer_add_text(out, "      ");
    if (row->name)
        buffer_printf(out, "--%s", row->name);
    if (row->argument)
        buffer_printf(out, " %s", row->argument);
    buffer_printf(out, "%*s%s", HELP_COLUMN - (int)(out->size - start), "", row->help);
    for (size_t i = 0; option_choice(row, i); i++)
        buffer_printf(out, "%s%s", i ? ", " : " ", option_choice(row, i));
    buffer_add_text(out, "\n");
}

void help_write(struct buffer *out)
{
    buffer_add_text(
        out, "Usage: perftop [OPTION...]                       pick a process\n"
             "       perftop [OPTION...] -p PID                attach to one\n"
             "       perftop [OPTION...] [--] COMMAND [ARG...] launch one\n"
             "       perftop [OPTION...] FILE                  open perf.data or a recording\n"
             "\n"
             "Shows which threads and functions are hot, and how well the CPU runs them.\n");
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || rows[i].group != rows[i - 1].group)
            buffer_printf(out, "\n%s:\n", option_group_title(rows[i].group));
        write_row(out, &rows[i]);
    }
    buffer_add_text(out,
                    "\n"
                    "Examples:\n"
                    "  perftop -g -- ./app                  with callers and a flame graph\n"
                    "  perftop --summary -- make            one report, at the end\n"
                    "  perftop --format svg -o app.svg --duration 10 -p 4242\n"
                    "\n"
                    "Exit status: 125 if perftop failed; 126 or 127 if the command could not be\n"
                    "run or found; the command's own if it failed; 3 for --fail-if or --selftest;\n"
                    "otherwise 0.\n"
                    "On the dashboard, ? lists the keys. The manual is perftop(1).\n");
}
