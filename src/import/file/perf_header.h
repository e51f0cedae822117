/* What a perf.data file says about itself: its events, its machine and its build-ids. A file has
 * this in sections before and after its records, and a pipe in records of perf's own. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "symbols/code.h"

#define PERF_FILE_MAGIC "PERFILE2"

enum {
    PERF_MAGIC_SIZE = sizeof(PERF_FILE_MAGIC) - 1,
    PERF_MAX_EVENTS = 4096,
};

/* The types of the records that perf itself writes. */
enum perf_own_record {
    OWN_ATTR = 64,
    OWN_TRACING_DATA = 66,
    OWN_BUILD_ID = 67,
    OWN_FINISHED_ROUND = 68,
    OWN_AUXTRACE = 71,
    OWN_THREAD_MAP = 73,
    OWN_STAT = 76,
    OWN_EVENT_UPDATE = 78,
    OWN_FEATURE = 80,
    OWN_COMPRESSED = 81,
    OWN_FINISHED_INIT = 82,
    OWN_COMPRESSED_2 = 83,
    OWN_LAST_KNOWN = 84,
};

struct perf_file_event {
    struct perf_event_attr attr;
    char *name; /* NULL if the file does not say */
};

struct perf_build_id {
    char *path;
    uint8_t bytes[BUILD_ID_MAX];
    size_t size;
};

/* A zeroed one is empty. Its strings are NULL where the file does not say. */
struct perf_header {
    VEC(struct perf_file_event) events;
    struct map events_by_id; /* the index, plus 1 */
    VEC(struct perf_build_id) build_ids;
    char *host;
    char *release;
    char *architecture;
    char *cpu_model;
    char *command;
    uint32_t cpu_count;
    uint64_t last_sample_time; /* or 0 */
    bool has_wall_clock;
    uint64_t wall_clock_offset; /* from the records' times to nanoseconds since 1970 */
    bool system_wide;
    bool is_directory; /* more records are in files beside this one */
    bool damaged;      /* a part was cut off or malformed, and is left out */
    uint64_t data_offset;
    uint64_t data_size; /* 0 if perf did not finish the file */
};

/* Reads the sections of a file that is not in the format of a pipe. */
bool perf_header_read(struct perf_header *header, int fd, const char *name, struct error *err);
/* Takes what one of perf's own records says, if anything. */
void perf_header_take(struct perf_header *header, const struct perf_event_header *record);
void perf_header_free(struct perf_header *header);
