/* The queue from the collector to the analyser. The collector never waits on it: it watches the
 * pressure and sheds load instead. */
#pragma once

#include "stream/record.h"
#include "symbols/symbolizer.h"

enum feed_kind {
    FEED_RECORD, /* passed on as it is */
    FEED_SAMPLE,
    FEED_ACCESS,
    FEED_BLOCK, /* where a thread blocked: its next waits are charged there */
    FEED_WAIT,
    FEED_MAPS,
    FEED_MAP,
    FEED_FORK,
    FEED_EXEC,
    FEED_EXIT,
    FEED_THREAD_STACK,
};

struct feed_sample {
    uint32_t thread;
    uint32_t event;
    bool leading;
    bool with_callers;
    uint64_t period;
    struct stack_capture capture;
    uint64_t data_address;
    uint64_t latency;
    const char *detail; /* ACCESS: the data source. BLOCK: the wait channel, or empty */
};

struct feed_wait {
    uint32_t thread;
    bool placed; /* the last BLOCK says where */
    uint32_t count;
    uint64_t ns;
};

struct feed_space {
    pid_t pid;
    pid_t parent;           /* FORK */
    const char *text;       /* MAPS; THREAD_STACK: the thread's name */
    uint64_t stack_pointer; /* THREAD_STACK */
    struct mapping mapping; /* MAP */
};

struct feed_item {
    struct feed_item *next;
    enum feed_kind kind;
    union {
        struct record record;
        struct feed_sample sample;
        struct feed_wait wait;
        struct feed_space space;
    };
};

enum feed_pressure {
    FEED_EASY,
    FEED_TRIM, /* keep only the top of each stack */
    FEED_SHED, /* drop samples, and let intervals grow */
    FEED_FULL, /* drop mappings too, and read them from /proc later */
};

struct feed;

struct feed *feed_create(void);
void feed_destroy(struct feed *feed);

/* The collector's side. Items come zeroed, and whatever they point to must be copied in. */
struct feed_item *feed_add(struct feed *feed, enum feed_kind kind);
struct record *feed_add_record(struct feed *feed, enum record_type type);
void *feed_allocate(struct feed *feed, size_t size);
void *feed_copy(struct feed *feed, const void *bytes, size_t size);
const char *feed_copy_text(struct feed *feed, const char *text);
void feed_copy_capture(struct feed *feed, struct stack_capture *capture);
enum feed_pressure feed_pressure(const struct feed *feed);
/* Hands over what was added, which the collector must not touch again. */
void feed_flush(struct feed *feed);
/* Flushes only a lot, or mappings, whose files are best found while their process lives. Returns
 * whether there were any of those. */
bool feed_flush_if_due(struct feed *feed);
void feed_close(struct feed *feed);

/* The analyser's side. Waits for the next items, valid until the next call; NULL after closing. */
const struct feed_item *feed_take(struct feed *feed);
