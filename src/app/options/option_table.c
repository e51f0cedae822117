#include "app/options/option_table.h"

#include <stdio.h>
#include <string.h>

#include "base/os/clock.h"

#define SHORTEST_NS NS_PER_MS
#define LONGEST_DELAY_NS (86400 * NS_PER_S)
#define LONGEST_DURATION_NS (3650 * LONGEST_DELAY_NS)
#define MOST_HZ 1000000
#define MOST_RUNS 100000

static const char *const call_graphs[] = {
    [CALL_GRAPH_NONE] = "none",
    [CALL_GRAPH_AUTO] = "auto",
    [CALL_GRAPH_FP] = "fp",
    [CALL_GRAPH_DWARF] = "dwarf",
    NULL,
};

static const char *const colors[] = {
    [UI_COLOR_AUTO] = "auto",
    [UI_COLOR_ALWAYS] = "always",
    [UI_COLOR_NEVER] = "never",
    NULL,
};

#define OPTION(in, short_form, long_form, shown, text)                                             \
    .group = GROUP_##in, .letter = (short_form), .name = (long_form), .argument = (shown),         \
    .help = (text)
#define SETS(kind, member) .value = VALUE_##kind, .field = offsetof(struct options, member)
#define RANGE(from, to) .least = (from), .most = (to)

static const struct option_row rows[] = {
    {OPTION(TARGET, 'p', "pid", "PID[,PID...]", "attach to processes, and their descendants"),
     SETS(IDS, target.pids), .completion = COMPLETE_PROCESSES},
    {OPTION(TARGET, 't', "tid", "TID[,TID...]", "attach to threads"), SETS(IDS, target.tids)},
    {OPTION(TARGET, 'a', "all-cpus", NULL, "measure the whole machine"),
     SETS(FLAG, target.all_cpus)},
    {OPTION(TARGET, 'C', "cpu", "CPULIST", "measure these CPUs, as in 0-3,8"),
     SETS(CPUS, target.cpus), .traits = TRAIT_ONCE},
    {OPTION(TARGET, 'G', "cgroup", "CGROUP", "measure a cgroup: a container or a service"),
     SETS(TEXT, target.cgroup), .completion = COMPLETE_FILES, .traits = TRAIT_ONCE},
    {OPTION(TARGET, 0, "no-inherit", NULL, "leave out children, and threads born later"),
     SETS(FLAG, target.no_inherit)},

    {OPTION(COUNTING, 'e', "event", "LIST", "count these events; +LIST adds to the default"),
     SETS(TEXT_LIST, measure.events), .completion = COMPLETE_EVENTS},
    {OPTION(COUNTING, 'M', "metrics", "SET[,SET...]", "show metric sets: cache, topdown, os..."),
     SETS(TEXT_LIST, measure.metric_sets), .completion = COMPLETE_METRIC_SETS},
    {OPTION(COUNTING, 0, "metric", "NAME=FORMULA", "add a metric of your own"),
     SETS(TEXT_LIST, measure.metrics)},

    {OPTION(SAMPLING, 's', "sample", "EVENT", "sample this event (cycles, else cpu-clock)"),
     SETS(TEXT, measure.sample_event), .completion = COMPLETE_EVENTS,
     .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(SAMPLING, 'F', "freq", "HZ", "samples a second (999)"), SETS(COUNT, measure.frequency),
     RANGE(1, MOST_HZ)},
    {OPTION(SAMPLING, 'c', "period", "N", "take a sample every N events"),
     SETS(COUNT, measure.period), RANGE(1, INT64_MAX)},
    {OPTION(SAMPLING, 0, "no-sample", NULL, "only count"), SETS(FLAG, measure.no_sample)},
    {OPTION(SAMPLING, 0, "no-auto", NULL, "gather only the evidence that options ask for"),
     SETS(FLAG, measure.no_auto)},
    {OPTION(SAMPLING, 0, "native-only", NULL, "an interpreter's own functions, not the program's"),
     SETS(FLAG, measure.native_only)},
    {OPTION(SAMPLING, 'g', NULL, NULL, "call graphs, as --call-graph auto"),
     SETS(AUTO_CALL_GRAPH, measure.call_graph)},
    {OPTION(SAMPLING, 0, "call-graph", "METHOD", "how stacks are walked:"),
     SETS(CHOICE, measure.call_graph), .choices = call_graphs},
    {OPTION(SAMPLING, 0, "off-cpu", NULL, "measure waiting too, by stack and reason"),
     SETS(FLAG, measure.off_cpu)},
    {OPTION(SAMPLING, 0, "syscalls", NULL, "system calls, with their files or peers"),
     SETS(FLAG, measure.syscalls)},
    {OPTION(SAMPLING, 0, "memory", NULL, "growth, and who first touched the pages that stay"),
     SETS(FLAG, measure.memory)},
    {OPTION(SAMPLING, 0, "data", NULL, "sample the data addresses touched"),
     SETS(FLAG, measure.data)},
    {OPTION(SAMPLING, 0, "overhead", "PERCENT", "slow the target by at most this (5); 0: no limit"),
     SETS(PERCENT, measure.overhead_percent), RANGE(0, 1000)},

    {OPTION(TIME, 'd', "delay", "SECONDS", "the length of an interval (1)"),
     SETS(SECONDS, time.delay_ns), RANGE(SHORTEST_NS, LONGEST_DELAY_NS)},
    {OPTION(TIME, 'I', NULL, "MS", "the same, in milliseconds"), SETS(MILLISECONDS, time.delay_ns),
     RANGE(SHORTEST_NS, LONGEST_DELAY_NS)},
    {OPTION(TIME, 'n', "iterations", "N", "stop after N intervals"), SETS(COUNT, time.iterations),
     RANGE(1, INT64_MAX), .traits = TRAIT_REPLAY},
    {OPTION(TIME, 0, "duration", "SECONDS", "stop after this long"),
     SETS(SECONDS, time.duration_ns), RANGE(SHORTEST_NS, LONGEST_DURATION_NS),
     .traits = TRAIT_REPLAY},
    {OPTION(TIME, 0, "start-paused", NULL, "wait for SIGUSR1, --control or perftop.h"),
     SETS(FLAG, time.start_paused)},
    {OPTION(TIME, 0, "control", "fd:CTL[,ACK]", "obey perf's enable and disable; or fifo:..."),
     SETS(TEXT, time.control), .traits = TRAIT_ONCE},

    {OPTION(OUTPUT, 'b', "batch", NULL, "print reports instead of the dashboard"),
     .traits = TRAIT_REPLAY | TRAIT_DIFF | TRAIT_BATCH},
    {OPTION(OUTPUT, 0, "format", "FORMAT", "as"), SETS(FORMAT, output.format),
     .traits = TRAIT_REPLAY | TRAIT_DIFF | TRAIT_BATCH},
    {OPTION(OUTPUT, 'o', "output", "FILE", "write the report to a file"), SETS(TEXT, output.path),
     .completion = COMPLETE_FILES, .traits = TRAIT_REPLAY | TRAIT_DIFF | TRAIT_BATCH | TRAIT_ONCE},
    {OPTION(OUTPUT, 0, "summary", NULL, "print the totals only"), SETS(FLAG, output.summary),
     .traits = TRAIT_REPLAY | TRAIT_DIFF | TRAIT_BATCH},
    {OPTION(OUTPUT, 0, "top", "N", "rows in each table (20); 0 is all"), SETS(COUNT, output.top),
     RANGE(0, INT32_MAX), .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(OUTPUT, 0, "inline", NULL, "inlined functions bear their own cost; implies -g"),
     SETS(FLAG, output.inlined), .traits = TRAIT_REPLAY | TRAIT_BATCH},
    {OPTION(OUTPUT, 0, "append", NULL, "add to the -o file"), SETS(FLAG, output.append),
     .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(OUTPUT, 0, "tag", "TEXT", "label each report"), SETS(TEXT, output.tag),
     .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(OUTPUT, 0, "listen", "[ADDR:]PORT", "serve Prometheus metrics (on loopback)"),
     SETS(TEXT, output.listen), .traits = TRAIT_REPLAY | TRAIT_ONCE},

    {OPTION(HISTORY, 0, "record", "FILE", "save the run; - is standard output"),
     SETS(TEXT, output.record), .completion = COMPLETE_FILES, .traits = TRAIT_REPLAY | TRAIT_ONCE},
    {OPTION(HISTORY, 0, "replay", "FILE", "show a saved run or perf.data; - is stdin"),
     SETS(TEXT, replay), .completion = COMPLETE_FILES, .mode = MODE_REPLAY,
     .traits = TRAIT_REPLAY | TRAIT_ONCE},
    {OPTION(HISTORY, 0, "diff", "OLD NEW", "compare two such files"), SETS(TWO_TEXTS, diff),
     .completion = COMPLETE_FILES, .mode = MODE_DIFF, .traits = TRAIT_DIFF | TRAIT_ONCE},
    {OPTION(HISTORY, 0, "symfs", "DIR", "look for their binaries under this root"),
     SETS(TEXT, symfs), .completion = COMPLETE_FILES,
     .traits = TRAIT_REPLAY | TRAIT_DIFF | TRAIT_ONCE},
    {OPTION(HISTORY, 'r', "repeat", "N", "run the command N times: mean and spread"),
     SETS(COUNT, time.repeat), RANGE(1, MOST_RUNS), .traits = TRAIT_BATCH},
    {OPTION(HISTORY, 0, "fail-if", "FORMULA", "exit with 3 if true, as in 'ipc < 1'"),
     SETS(TEXT_LIST, gates), .traits = TRAIT_REPLAY | TRAIT_DIFF},

    {OPTION(HELP, 0, "list", "[PATTERN]", "list this machine's events and metric sets"),
     SETS(OPTIONAL_TEXT, pattern), .completion = COMPLETE_EVENTS, .mode = MODE_LIST},
    {OPTION(HELP, 0, "doctor", NULL, "say what works here, and how to mend the rest"),
     .mode = MODE_DOCTOR},
    {OPTION(HELP, 0, "selftest", NULL, "measure workloads with known answers"),
     .mode = MODE_SELFTEST},
    {OPTION(HELP, 0, "config", "FILE", "read this settings file, in batch mode too"),
     SETS(TEXT, config), .completion = COMPLETE_FILES, .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(HELP, 0, "color", "WHEN", "use colour:"), SETS(CHOICE, output.color), .choices = colors,
     .traits = TRAIT_REPLAY | TRAIT_DIFF},
    {OPTION(HELP, 'h', "help", NULL, "show this help"), .mode = MODE_HELP},
    {OPTION(HELP, 'V', "version", NULL, "show the version"), .mode = MODE_VERSION},
};

_Static_assert(COUNT_OF(rows) <= OPTION_MAX_ROWS, "raise OPTION_MAX_ROWS");

const struct option_row *option_rows(size_t *count)
{
    *count = COUNT_OF(rows);
    return rows;
}

const char *option_group_title(enum option_group group)
{
    static const char *const titles[] = {
        [GROUP_TARGET] = "Target", [GROUP_COUNTING] = "Counting", [GROUP_SAMPLING] = "Sampling",
        [GROUP_TIME] = "Time",     [GROUP_OUTPUT] = "Output",     [GROUP_HISTORY] = "History",
        [GROUP_HELP] = "Help",
    };
    return titles[group];
}

const struct option_row *option_find(const char *spelling)
{
    if (spelling[0] != '-' || !spelling[1])
        return NULL;
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (spelling[1] == '-' ? row->name && strcmp(spelling + 2, row->name) == 0
                               : spelling[1] == row->letter && !spelling[2])
            return row;
    return NULL;
}

const char *option_spelling(const struct option_row *row, char out[OPTION_MAX_SPELLING])
{
    if (row->name)
        snprintf(out, OPTION_MAX_SPELLING, "--%s", row->name);
    else
        snprintf(out, OPTION_MAX_SPELLING, "-%c", row->letter);
    return out;
}

const char *option_choice(const struct option_row *row, size_t index)
{
    size_t count = 0;
    if (row->value == VALUE_FORMAT) {
        const struct report_format *formats = report_formats(&count);
        return index < count ? formats[index].name : NULL;
    }
    while (row->choices && row->choices[count])
        count++;
    return index < count ? row->choices[index] : NULL;
}
