/* The queue from the collector to the analyser. The collector never waits on it: it checks the
 * pressure and sheds load instead. */
#pragma once

#include "collect/syscalls/syscall_step.h"
#include "stream/record.h"
#include "symbols/symbolizer.h"

enum queue_kind {
    QUEUE_RECORD, /* passed on as it is */
    QUEUE_SAMPLE,
    QUEUE_ACCESS,
    QUEUE_BLOCK, /* where a thread blocked: its next waits are charged there */
    QUEUE_WAIT,
    QUEUE_LINK,
    QUEUE_SYSCALL,
    QUEUE_FAULT,
    QUEUE_SIZE,
    QUEUE_MAPS,
    QUEUE_MAP,
    QUEUE_FORK,
    QUEUE_EXEC,
    QUEUE_EXIT,
    QUEUE_THREAD_STACK,
};

struct queue_sample {
    uint32_t thread;
    uint32_t event;
    bool leading;
    bool in_guest;
    bool with_callers;
    uint64_t period;
    uint64_t time_ns; /* SAMPLE: these two are as in its record */
    uint32_t cpu_plus_one;
    double duty; /* SAMPLE: the share of the time that its sampler is on */
    struct stack_capture capture;
    uint64_t data_address;
    uint64_t page_size; /* FAULT, or 0 */
    uint64_t ns;        /* FAULT: when it was read */
    uint64_t latency;
    const char *detail; /* ACCESS: the data source. BLOCK: the wait channel, or empty */
};

struct queue_wait {
    uint32_t thread;
    bool placed; /* the last BLOCK says where */
    bool ongoing;
    uint32_t count;
    uint64_t ns;
    uint64_t began_ns;
};

struct queue_link {
    struct link_record record; /* without its stacks */
    pid_t pid;
    uint64_t address;            /* of a lock, whose name is to be the object; or 0 */
    uint32_t other;              /* the other party's thread, or 0 outside the target */
    bool placed;                 /* the last BLOCK says where the thread waits */
    bool other_placed;           /* the same for the other */
    struct stack_capture *waker; /* or NULL */
};

struct queue_size {
    struct growth_record growth;
    pid_t tid;       /* a live thread of the process */
    bool sampled;    /* page faults are, so its pages are to be checked */
    uint64_t faults; /* its minor faults so far, if they are sampled */
    uint64_t ns;
};

struct queue_space {
    pid_t pid;
    pid_t parent;           /* FORK */
    const char *text;       /* MAPS; THREAD_STACK: the thread's name */
    uint64_t stack_pointer; /* THREAD_STACK */
    struct mapping mapping; /* MAP */
};

struct queue_item {
    struct queue_item *next;
    enum queue_kind kind;
    union {
        struct record record;
        struct queue_sample sample;
        struct queue_wait wait;
        struct queue_link link;
        struct queue_size size;
        struct queue_space space;
        struct syscall_step syscall;
    };
};

enum queue_pressure {
    QUEUE_EASY,
    QUEUE_TRIM, /* keep only the top of each stack */
    QUEUE_SHED, /* drop samples, and let intervals grow */
    QUEUE_FULL, /* drop mappings too, and read them from /proc later */
};

struct analyser_queue;

struct analyser_queue *queue_create(void);
void queue_destroy(struct analyser_queue *queue);

/* The collector's side. Items come zeroed, and whatever they point to must be copied in. */
struct queue_item *queue_add(struct analyser_queue *queue, enum queue_kind kind);
struct record *queue_add_record(struct analyser_queue *queue, enum record_type type);
void *queue_allocate(struct analyser_queue *queue, size_t size);
void *queue_copy(struct analyser_queue *queue, const void *bytes, size_t size);
const char *queue_copy_text(struct analyser_queue *queue, const char *text);
void queue_copy_capture(struct analyser_queue *queue, struct stack_capture *capture);
enum queue_pressure queue_pressure(const struct analyser_queue *queue);
/* Hands over what was added, which the collector must not touch again. */
void queue_flush(struct analyser_queue *queue);
/* Flushes only a lot, or mappings, whose files are best found while their process lives. Returns
 * whether there were any of those. */
bool queue_flush_if_due(struct analyser_queue *queue);
/* How many stacks the analyser has so far found to hold an unverified frame. */
uint64_t queue_unverified(const struct analyser_queue *queue);
void queue_close(struct analyser_queue *queue);

/* The analyser's side. Waits for the next items, valid until the next call; NULL after closing. */
const struct queue_item *queue_take(struct analyser_queue *queue);
void queue_set_unverified(struct analyser_queue *queue, uint64_t stacks);
