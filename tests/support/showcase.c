#include "showcase.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/os/clock.h"

enum {
    CYCLES,
    INSTRUCTIONS,
    CACHE_REFERENCES,
    CACHE_MISSES,
    BRANCHES,
    BRANCH_MISSES,
    SWITCHES,
    MIGRATIONS,
    FAULTS,
    USER_TIME,
    SYSTEM_TIME,
    EVENTS,
};

static const struct {
    const char *name;
    double parser; /* the counts in a second on a CPU */
    double writer;
    double coverage;
} events[EVENTS] = {
    {"cycles", 3e9, 3e9, 1},
    {"instructions", 6e9, 1.5e9, 1},
    {"cache-references", 1e7, 4e7, 0.5},
    {"cache-misses", 1e5, 8e6, 0.5},
    {"branches", 1e9, 2e8, 0.01},
    {"branch-misses", 2e7, 4e6, 0.01},
    {"context-switches", 4, 2000, 1},
    {"cpu-migrations", 0, 8, 1},
    {"page-faults", 0, 5000, 1},
    {"user_time", 1e9, 0, 1},
    {"system_time", 0, 1e9, 1},
};

struct showcase {
    struct stream *stream;
    bool everything;
    uint32_t events[EVENTS];
    uint32_t parser, writer, sleeper;
    uint32_t table;
};

static void add_topdown(struct stream *stream)
{
    static const char *const slots[][2] = {{"topdown_retiring", "40"},
                                           {"topdown_bad_speculation", "10"},
                                           {"topdown_frontend", "20"},
                                           {"topdown_backend", "30"}};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        stream_send(stream, (struct record){RECORD_METRIC,
                                            .metric = {slots[i][0], "topdown", "Slots", "",
                                                       METRIC_PERCENT, .formula = slots[i][1]}});
}

struct showcase *showcase_create(bool everything)
{
    struct showcase *showcase = xcalloc(1, sizeof(*showcase));
    struct stream *stream = showcase->stream = stream_create();
    showcase->everything = everything;
    for (size_t i = 0; i < EVENTS; i++) {
        showcase->events[i] = stream_event(stream, events[i].name);
        stream_send(stream,
                    (struct record){RECORD_EVENT,
                                    .event = {showcase->events[i], events[i].name, events[i].name,
                                              "", STATUS_OK, "", .hardware = i < SWITCHES,
                                              .hidden = i >= USER_TIME}});
    }
    stream_metric(stream, "user_percent", "User", METRIC_PERCENT, "user_time / 1e7 / elapsed_s");
    stream_metric(stream, "kernel_percent", "Kernel", METRIC_PERCENT,
                  "system_time / 1e7 / elapsed_s");
    stream_metric(stream, "ipc", "IPC", METRIC_NUMBER, "instructions / cycles");
    stream_metric(stream, "cache_miss_percent", "LLC miss", METRIC_PERCENT,
                  "100 * cache-misses / cache-references");
    stream_metric(stream, "branch_miss_percent", "Branch miss", METRIC_PERCENT,
                  "100 * branch-misses / branches");
    if (everything)
        add_topdown(stream);
    stream_sampling(stream, (struct sampling_record){
                                .events = &(uint32_t){STREAM_CLOCK},
                                .event_count = 1,
                                .frequency = 999,
                                .call_graph = everything ? CALL_GRAPH_DWARF : CALL_GRAPH_NONE,
                                .off_cpu = everything,
                                .data_event = everything ? showcase->events[FAULTS] : 0,
                            });
    showcase->parser = stream_thread(stream, STREAM_PID, STREAM_PID, "parser");
    showcase->writer = stream_thread(stream, STREAM_PID, STREAM_PID + 1, "writer");
    showcase->sleeper = stream_thread(stream, STREAM_PID, STREAM_PID + 2, SHOWCASE_ODD_NAME);
    showcase->table = stream_object(stream, DATA_GLOBAL, "row_table");
    return showcase;
}

void showcase_destroy(struct showcase *showcase)
{
    stream_destroy(showcase->stream);
    free(showcase);
}

struct stream *showcase_stream(struct showcase *showcase)
{
    return showcase->stream;
}

static void count(const struct showcase *showcase, double writer_load)
{
    struct stream *stream = showcase->stream;
    stream_count(stream, showcase->parser, STREAM_CLOCK, NS_PER_S);
    stream_count(stream, showcase->writer, STREAM_CLOCK, writer_load * NS_PER_S);
    stream_count(stream, 0, STREAM_CLOCK, 2e7);
    for (size_t i = 0; i < EVENTS; i++) {
        const uint32_t id = showcase->events[i];
        const double total = events[i].parser + writer_load * events[i].writer;
        stream_count(stream, showcase->parser, id, events[i].parser);
        stream_count(stream, showcase->writer, id, writer_load * events[i].writer);
        stream_total(stream,
                     (struct total_record){id, STATUS_OK, total, total * events[i].coverage,
                                           NS_PER_S, (uint64_t)(events[i].coverage * NS_PER_S)});
    }
}

static void wait_and_touch(const struct showcase *showcase, double writer_load)
{
    struct stream *stream = showcase->stream;
    const double blocked = (1 - writer_load) * NS_PER_S;
    stream_off_cpu(stream, showcase->parser, 0, 0);
    stream_off_cpu(stream, showcase->writer, blocked, 0);
    stream_off_cpu(stream, showcase->sleeper, NS_PER_S, 0);
    stream_wait(stream, showcase->writer, "main;flush;take_lock", "futex", (uint64_t)blocked);
    stream_wait(stream, showcase->sleeper, "main;nap", "sleep", NS_PER_S);
    const uint32_t stack = stream_stack(stream, "main;flush");
    for (uint64_t i = 0; i < 4; i++)
        stream_send(stream, (struct record){RECORD_ACCESS,
                                            .access = {showcase->writer, stack, showcase->table,
                                                       0x601000 + i * 0x800, 1, 200, "RAM"}});
}

const struct snapshot *showcase_tick(struct showcase *showcase, double writer_load)
{
    struct stream *stream = showcase->stream;
    count(showcase, writer_load);
    stream_samples(stream, showcase->parser, "main;load;parse_row", 750);
    stream_samples(stream, showcase->parser,
                   "main;load;std::unordered_map<std::basic_string<char, std::char_traits<char> >, "
                   "std::vector<int, std::allocator<int> > >::rehash(unsigned long)",
                   250);
    stream_samples(stream, showcase->writer, "main;flush;libc.so.6!write;[kernel]!vfs_write",
                   (unsigned)(1000 * writer_load));
    if (showcase->everything)
        wait_and_touch(showcase, writer_load);
    return stream_tick(stream);
}
