/* What goes into the symbolizer, and what comes out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/measure/language.h"
#include "base/measure/measure.h"

enum {
    BUILD_ID_MAX = 20,
    STACK_MAX_FRAMES = 256
};

/* Modules and functions are numbered 1, 2, 3... as lookups first return them, and the same code
 * has one number in every process. They live as long as the symbolizer. */
struct code_module {
    uint32_t id;
    const char *path;     /* as the target sees it; or "[kernel]", "[vdso]"... */
    const char *build_id; /* hexadecimal, or empty */
    bool kernel;
};

struct code_function {
    uint32_t id;
    const struct code_module *module;
    const char *name; /* demangled; "module+0xSTART" when nameless */
    uint64_t start;
    bool inlined;
    bool nameless;
    const char *file; /* where it is defined; NULL if that is unknown */
    uint32_t line;    /* of its definition, or 0 */
    enum language language;
};

struct code_location {
    const struct code_function *function; /* never NULL, and never an inlined one */
    uint64_t address;                     /* the module's own, free of load bias */
};

struct mapping {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    const char *path;
    bool executable;
    uint32_t device_major; /* the device and inode are 0 when a build-id is given */
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    uint8_t build_id[BUILD_ID_MAX];
    size_t build_id_size;
    uint64_t unix_ns; /* when it was mapped, or 0 if that is unknown */
};

/* What the kernel captured of one stack. A user chain is followed if there is one; registers and a
 * few hundred bytes of memory then restore the callers that it skips. */
struct stack_capture {
    pid_t pid;
    pid_t tid;        /* 0 if unknown */
    uint64_t time_ns; /* on the monotonic clock; 0 if unknown */
    uint64_t ip;
    bool in_kernel;
    const uint64_t *chain; /* PERF_SAMPLE_CALLCHAIN, with its context markers; may be empty */
    size_t chain_length;
    bool copy_first;           /* unwind the memory, and follow the chain only past its end */
    const uint64_t *registers; /* one for each bit of `register_mask`, lowest first */
    uint64_t register_mask;    /* perf's register numbers; 0 without registers */
    bool abi_32;
    const uint8_t *memory; /* the user stack from its pointer up; may be empty */
    size_t memory_size;
};

/* A lock of a language's own, such as a Java monitor. */
struct runtime_lock {
    uint64_t address;
    pid_t holder; /* a tid, or 0 if it is not known */
};

struct data_object {
    uint32_t id; /* 1, 2, 3... as lookups first return them */
    enum data_kind kind;
    const char *name;
    const char *module;
};
