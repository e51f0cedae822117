/* What the options set. Strings point into argv. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/measure/measure.h"
#include "base/os/cpuset.h"
#include "base/vec.h"
#include "report/report.h"
#include "ui/ui.h"

enum {
    OPTIONS_MAX_IDS = 4096,
    OPTIONS_MAX_TAG = 1024,
};

enum mode {
    MODE_MEASURE,
    MODE_REPLAY,
    MODE_DIFF,
    MODE_LIST,
    MODE_DOCTOR,
    MODE_SELFTEST,
    MODE_HELP,
    MODE_VERSION,
};

typedef VEC(const char *) text_list;
typedef VEC(pid_t) id_list;

struct target_options {
    id_list pids;
    id_list tids;
    char **command; /* NULL-terminated, or NULL */
    bool all_cpus;
    struct cpuset cpus;
    const char *cgroup;
    bool no_inherit;
};

struct measure_options {
    text_list events;
    text_list metric_sets;
    text_list metrics;
    const char *sample_event;
    uint64_t frequency;
    uint64_t period;
    bool no_sample;
    bool memory;
    bool no_auto;
    bool native_only;
    enum call_graph call_graph;
    bool off_cpu;
    bool syscalls;
    bool data;
    double overhead_percent;
};

struct time_options {
    uint64_t delay_ns;
    uint64_t iterations; /* these three are 0 unless given */
    uint64_t duration_ns;
    uint64_t repeat;
    bool start_paused;
    const char *control;
};

struct output_options {
    bool batch; /* asked for, or implied by another option */
    const struct report_format *format;
    const char *path; /* NULL: standard output */
    bool summary;
    uint64_t top;
    bool inlined;
    bool append;
    const char *tag;
    const char *listen;
    const char *record;
    bool record_to_stdout;
    enum ui_color color;
};

struct options {
    enum mode mode;
    struct target_options target;
    struct measure_options measure;
    struct time_options time;
    struct output_options output;
    text_list gates;
    const char *replay;
    const char *diff[2];
    const char *symfs;
    const char *pattern; /* of --list */
    const char *config;
};
