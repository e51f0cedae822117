#include "import/import.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/text/text.h"
#include "collect/analyser/from_kernel.h"
#include "import/file_samples.h"

#define INTERVAL_NS NS_PER_S
#define LONGEST_RUN_NS (UINT64_C(1) << 62)

enum {
    CLOCK_DRIFT = 10000 /* perf's clock is within one part in so many of the monotonic one */
};

struct import {
    struct perf_file *file;
    const struct perf_header *header;
    const atomic_bool *stopped;
    char *symfs;
    char *host;
    char *release;
    uint64_t written_unix_ns;
    struct file_events events;

    struct symbolizer *symbolizer;
    struct analyser *analyser;
    struct notices notices;
    struct file_threads threads;
    struct file_samples samples;
    struct import_findings findings;
    size_t build_ids_told;

    pid_t command_pid; /* 0 unless perf ran a command and followed only that */
    bool command_ended;
    bool started;
    uint64_t start_time; /* by the records' clock; the rest count from it */
    uint64_t now;
    uint64_t last_tick;
    uint64_t lost_by_records;
    uint64_t lost_by_totals;
    struct import_findings at_last_tick;
};

bool import_recognises(const char *magic)
{
    return memcmp(magic, PERF_FILE_MAGIC, PERF_MAGIC_SIZE) == 0 ||
           memcmp(magic, "2ELIFREP", PERF_MAGIC_SIZE) == 0 ||
           memcmp(magic, "PERFFILE", PERF_MAGIC_SIZE) == 0;
}

static bool find_symfs(struct import *import, const char *symfs, struct error *err)
{
    char *directory = symfs ? xasprintf("%s/", symfs) : NULL;
    import->symfs = directory ? realpath(directory, NULL) : NULL;
    const int failure = errno;
    free(directory);
    return !symfs || import->symfs ||
           error_set(err, "give --symfs a directory", "cannot use %s: %s", symfs,
                     strerror(failure));
}

struct import *import_open(const struct perf_input *input, const char *magic,
                           const struct import_options *options, struct error *err)
{
    if (memcmp(magic, PERF_FILE_MAGIC, PERF_MAGIC_SIZE) != 0) {
        error_set(err, "open it with perf report", "%s is a perf.data file from %s", input->name,
                  *magic == '2' ? "a big-endian machine" : "before Linux 3.4");
        return NULL;
    }
    struct import *import = xcalloc(1, sizeof(*import));
    struct stat status;
    import->stopped = options->stopped;
    if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode))
        import->written_unix_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    if (find_symfs(import, options->symfs, err) && (import->file = perf_file_open(input, err))) {
        import->header = perf_file_header(import->file);
        if (file_events_init(&import->events, import->header, options->event, err))
            return import;
    }
    import_close(import);
    return NULL;
}

void import_close(struct import *import)
{
    if (!import)
        return;
    file_events_free(&import->events);
    if (import->file)
        perf_file_close(import->file);
    free(import->symfs);
    free(import->host);
    free(import->release);
    free(import);
}

static void emit(void *context, const struct record *record)
{
    const struct import *import = context;
    analyser_take(import->analyser, &(struct queue_item){.kind = QUEUE_RECORD, .record = *record});
}

/* The latest that a record's time can have been, in nanoseconds since 1970. Without a wall clock in
 * the file, it goes by this boot: an earlier boot's records are older still. */
static uint64_t latest_unix_ns(const struct import *import, uint64_t time)
{
    if (import->header->has_wall_clock && time)
        return time + import->header->wall_clock_offset;
    const uint64_t now = clock_read(CLOCK_REALTIME);
    const uint64_t latest = import->written_unix_ns ? import->written_unix_ns : now;
    const uint64_t uptime = clock_now();
    return time && time < uptime ? MIN(latest, now - uptime + time + time / CLOCK_DRIFT + NS_PER_S)
                                 : latest;
}

/* The command that perf ran, if its own command line shows where that begins. */
static const char *command_of(const struct perf_header *header, const struct kernel_record *first)
{
    const char *line = header->command ? header->command : "perf record";
    const char *dashes = strstr(line, " -- ");
    if (dashes)
        return dashes + strlen(" -- ");
    for (const char *word = line; first->type == KERNEL_COMM && (word = strchr(word, ' '));) {
        word++;
        const size_t length = strcspn(word, " ");
        const char *slash = memrchr(word, '/', length);
        const char *name = slash ? slash + 1 : word;
        if (text_starts_with(name, first->comm.name) &&
            name + strlen(first->comm.name) == word + length)
            return word;
    }
    return line;
}

static void start_run(struct import *import, const struct kernel_record *first)
{
    const struct perf_header *header = import->header;
    const bool command = header->events.items->attr.enable_on_exec && !header->system_wide;
    const bool cpus = header->system_wide ||
                      (!command && header->events.items->attr.sample_type & PERF_SAMPLE_CPU &&
                       header->command && strstr(header->command, " -a "));
    import->started = true;
    import->start_time = first->time;
    import->command_pid = command ? first->pid : 0;
    const struct run_record run = {
        .start_unix_ns =
            header->has_wall_clock || !import->written_unix_ns
                ? latest_unix_ns(import, first->time)
                : import->written_unix_ns - saturating_sub(header->last_sample_time, first->time),
        .scope = cpus ? SCOPE_CPUS : SCOPE_PROCESSES, /* a command would need its exit status */
        .command = command || !header->command ? command_of(header, first) : header->command,
        .tag = "",
        .cpu_model = header->cpu_model ? header->cpu_model : "",
        .cpu_count = header->cpu_count,
        .pids = &first->pid,
        .pid_count = !cpus && first->pid > 0};
    emit(import, &(struct record){.type = RECORD_RUN, .run = run});
    file_events_emit(&import->events, (struct record_sink){emit, import});
}

static void tick(struct import *import, uint64_t now)
{
    struct import_findings *findings = &import->findings;
    findings->lost = MAX(import->lost_by_records, import->lost_by_totals);
    findings->unverified = symbolizer_unverified(import->symbolizer);
    findings->refused = symbolizer_refused(import->symbolizer);
    struct record record = {
        .type = RECORD_TICK,
        .tick = {.elapsed_ns = now,
                 .interval_ns = now - import->last_tick,
                 .delay_ns = INTERVAL_NS,
                 .lost = findings->lost - import->at_last_tick.lost,
                 .throttled = findings->throttled - import->at_last_tick.throttled}};
    const bool short_of_samples = record.tick.lost || record.tick.throttled || findings->unfollowed;
    file_threads_close(&import->threads, short_of_samples ? STATUS_PARTIAL : STATUS_OK,
                       &record.tick);
    import_notices_update(&import->notices, import->file, &import->events, findings);
    emit(import, &record);
    import->last_tick = now;
    import->at_last_tick = *findings;
}

/* A stretch without records is one interval however long it is, so that work follows the size of
 * the file and not the times in it. */
static void advance(struct import *import, uint64_t time)
{
    import->now = MAX(import->now, MIN(saturating_sub(time, import->start_time), LONGEST_RUN_NS));
    if (import->now > import->last_tick + INTERVAL_NS)
        tick(import, import->last_tick + INTERVAL_NS);
    if (import->now > import->last_tick + INTERVAL_NS)
        tick(import, (import->now - 1) / INTERVAL_NS * INTERVAL_NS);
}

static void take_space(const struct import *import, enum queue_kind kind, struct queue_space space)
{
    analyser_take(import->analyser, &(struct queue_item){.kind = kind, .space = space});
}

static void take_mmap(const struct import *import, const struct kernel_record *record)
{
    const struct kernel_mmap *mmap = &record->mmap;
    struct mapping mapping = mapping_from_kernel(mmap, latest_unix_ns(import, record->time));
    if (mmap->space == MMAP_USER)
        take_space(import, QUEUE_MAP,
                   (struct queue_space){.pid = recorded_pid(record->pid), .mapping = mapping});
    else if (mmap->space != MMAP_GUEST)
        symbolizer_map_kernel(import->symbolizer, &mapping, mmap->space == MMAP_KERNEL_FUNCTION);
}

/* Whether a new thread goes unsampled. Events on whole CPUs need not be inherited to see it. */
static bool loses_children(const struct import *import)
{
    const struct perf_event_attr *attr = &import->header->events.items->attr;
    return !attr->inherit && !import->header->system_wide &&
           (import->command_pid || !(attr->sample_type & PERF_SAMPLE_CPU));
}

static void take_record(struct import *import, const struct perf_file_record *taken)
{
    const struct kernel_record *record = &taken->decoded;
    struct queue_space space = {.pid = recorded_pid(record->pid)};
    switch (record->type) {
    case KERNEL_SAMPLE:
        file_samples_take(&import->samples, taken, import->now);
        break;
    case KERNEL_FORK:
        file_threads_fork(&import->threads, record);
        import->findings.unfollowed += record->time && loses_children(import);
        space.parent = recorded_pid(record->parent.pid);
        /* perf makes up a fork for each process that was there already, and lists its mappings. */
        take_space(import,
                   record->time || record->pid == record->parent.pid ? QUEUE_FORK : QUEUE_EXEC,
                   space);
        break;
    case KERNEL_EXIT:
        import->command_ended |= record->tid && record->tid == import->command_pid;
        /* Older versions do not list every thread, so only the main one's exit is trusted. */
        if (file_threads_exit(&import->threads, record, import->now) && record->pid == record->tid)
            take_space(import, QUEUE_EXIT, space);
        break;
    case KERNEL_COMM:
        if (record->comm.exec)
            take_space(import, QUEUE_EXEC, space);
        file_threads_rename(&import->threads, record, import->now);
        break;
    case KERNEL_MMAP:
        take_mmap(import, record);
        break;
    case KERNEL_SWITCH:
        file_threads_switch(&import->threads, record, import->now);
        break;
    case KERNEL_LOST:
        *(taken->lost_in_all ? &import->lost_by_totals : &import->lost_by_records) += record->lost;
        if (!taken->lost_in_all)
            file_threads_forget_switches(&import->threads);
        break;
    case KERNEL_THROTTLE:
        import->findings.throttled++;
        break;
    case KERNEL_OTHER:
        break;
    }
}

static void tell_build_ids(struct import *import)
{
    while (import->build_ids_told < import->header->build_ids.count) {
        const struct perf_build_id *id = &import->header->build_ids.items[import->build_ids_told++];
        symbolizer_note_build_id(import->symbolizer, id->path, id->bytes, id->size);
    }
}

/* Whether this machine's unwinder knows the registers of that one. */
static bool is_native(const char *architecture)
{
    struct utsname machine;
    uname(&machine);
    return !architecture || strcmp(architecture, machine.machine) == 0 ||
           (strcmp(machine.machine, "x86_64") == 0 && *architecture == 'i' &&
            strstr(architecture, "86"));
}

static void begin_analysis(struct import *import, struct record_sink sink)
{
    const struct perf_header *header = import->header;
    import->host = header->host ? xstrdup(header->host) : NULL;
    import->release = header->release ? xstrdup(header->release) : NULL;
    import->symbolizer = symbolizer_create_recorded(
        &(struct recorded_origin){import->symfs, import->host, import->release, import->stopped});
    import->analyser = analyser_create(import->symbolizer, sink);
    import->notices.sink = (struct record_sink){emit, import};
    import->threads =
        (struct file_threads){.analyser = import->analyser, .events = &import->events};
    import->samples = (struct file_samples){.header = header,
                                            .threads = &import->threads,
                                            .findings = &import->findings,
                                            .native = is_native(header->architecture)};
}

static bool is_measurement(const struct kernel_record *record)
{
    return record->type == KERNEL_SAMPLE || record->type == KERNEL_SWITCH ||
           (record->type == KERNEL_COMM && record->comm.exec);
}

bool import_play(struct import *import, struct record_sink sink)
{
    begin_analysis(import, sink);
    struct perf_file_record taken;
    while (!(import->stopped && *import->stopped) && perf_file_next(import->file, &taken)) {
        tell_build_ids(import);
        if (!import->started && is_measurement(&taken.decoded))
            start_run(import, &taken.decoded);
        if (import->started)
            advance(import, taken.decoded.time);
        take_record(import, &taken);
    }
    if (!import->started)
        start_run(import, &(struct kernel_record){0});
    import->findings.ended = true;
    file_events_withdraw_unsampled(&import->events, import->samples.sampled,
                                   (struct record_sink){emit, import});
    tick(import, MAX(import->now, import->last_tick + 1));
    emit(import, &(struct record){.type = RECORD_END,
                                  .end = {.target_gone = import->command_ended, .exit_code = -1}});

    file_samples_free(&import->samples);
    file_threads_free(&import->threads);
    notices_free(&import->notices);
    analyser_destroy(import->analyser);
    symbolizer_destroy(import->symbolizer);
    const struct perf_omissions *omitted = perf_file_omissions(import->file);
    return omitted->state <= SOURCE_ENDED && !omitted->malformed;
}
