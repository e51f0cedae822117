/* Decodes ring records. Every event that writes to a ring is prepared by decode_prepare, so that
 * any record's time and source can be found before its layout is known. The records of a perf.data
 * file have whatever layout their event's attributes say. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Headers older than Linux 5.12 lack these, though the running kernel may have them. */
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#endif

enum {
    DECODE_MIN_RECORD = 40
};

enum kernel_record_type {
    KERNEL_OTHER,
    KERNEL_SAMPLE,
    KERNEL_FORK,
    KERNEL_EXIT,
    KERNEL_COMM,
    KERNEL_MMAP,
    KERNEL_SWITCH,
    KERNEL_LOST,
    KERNEL_THROTTLE,
};

/* The counts that were read with a sample. Each entry has a count, and the id of its event. */
struct kernel_counts {
    const uint64_t *words;
    size_t count; /* 0 unless the ids were read too */
    size_t stride;
    size_t id_at;
};

struct kernel_sample {
    uint64_t ip;
    bool in_kernel;
    bool in_guest; /* its addresses are a virtual machine's; the kernel counts that as user time */
    uint64_t period;
    uint64_t address;
    uint64_t latency;
    uint64_t data_source;
    uint64_t page_size; /* at `address`, or 0 */
    struct kernel_counts counts;
    const uint64_t *chain;
    size_t chain_length;
    const uint8_t *raw; /* a tracepoint's data */
    size_t raw_size;
    const uint64_t *registers;
    uint64_t register_mask; /* 0 when the thread has no user registers */
    bool abi_32;
    const uint8_t *stack;
    size_t stack_size;
};

enum kernel_mmap_space {
    MMAP_USER,
    MMAP_KERNEL,
    MMAP_KERNEL_FUNCTION, /* generated code, such as a BPF program; `path` is its name */
    MMAP_GUEST,
};

struct kernel_mmap {
    enum kernel_mmap_space space;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    const uint8_t *build_id;
    size_t build_id_size;
    bool executable;
    const char *path;
};

/* Its pointers lead into the raw record. */
struct kernel_record {
    enum kernel_record_type type;
    pid_t pid; /* whom it is about: for a fork, the child */
    pid_t tid;
    uint64_t time;
    int cpu; /* -1 if the record does not say; so are `pid` and `tid` */
    union {
        struct kernel_sample sample;
        struct kernel_mmap mmap;
        struct {
            pid_t pid;
            pid_t tid;
        } parent;
        struct {
            const char *name;
            bool exec;
        } comm;
        struct {
            bool out;
            bool preempted;
        } context_switch;
        uint64_t lost;
    };
};

void decode_prepare(struct perf_event_attr *attr);

size_t decode_time_offset(const struct perf_event_header *header);
/* The id of the event that wrote the record. */
uint64_t decode_source(const struct perf_event_header *header);

/* `attr` is the writer's; only samples need it. False if the record is malformed. */
bool decode_record(const struct perf_event_header *header, const struct perf_event_attr *attr,
                   struct kernel_record *out);

/* The same for an event that was not prepared, whose attributes every record needs. */
bool decode_any_record(const struct perf_event_header *header, const struct perf_event_attr *attr,
                       struct kernel_record *out);
/* The id of the event that wrote such a record, or 0. Any attributes of the same file will do. */
uint64_t decode_any_source(const struct perf_event_header *header,
                           const struct perf_event_attr *attr);

/* Where a sampled access was served from: "L1", "RAM"..., or "" if unknown. */
const char *decode_data_source(uint64_t data_source);
