/* Names the code at an address. It is told of mappings, forks and execs in time order, and opens
 * files only once an address needs them. One thread uses it, except where noted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/measure/listing.h"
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

struct data_object {
    uint32_t id; /* 1, 2, 3... as lookups first return them */
    enum data_kind kind;
    const char *name;
    const char *module;
};

struct symbolizer;

struct symbolizer *symbolizer_create(void);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Replaces what is known of a process with the text of its /proc maps file. */
void symbolizer_load_maps(struct symbolizer *symbolizer, pid_t pid, const char *maps);
void symbolizer_map(struct symbolizer *symbolizer, pid_t pid, const struct mapping *mapping);
void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child);
void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid);
void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid);

/* Kernel addresses are to come. Their names take 60 ms to read, which then begins at once, on
 * another thread. */
void symbolizer_expect_kernel(struct symbolizer *symbolizer);
/* Returns once they are read. */
void symbolizer_await_kernel(struct symbolizer *symbolizer);

/* Once an interval: follows JIT maps and takes in finished background work. */
void symbolizer_refresh(struct symbolizer *symbolizer);

struct code_location symbolizer_locate(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
                                       bool in_kernel);

/* Fills `frames`, innermost first, with kernel, user and inlined frames, and returns their number,
 * at least 1. A stack that was cut short ends in a frame named "[truncated]", which also stands
 * where a chain of frame pointers skipped callers. */
size_t symbolizer_unwind(struct symbolizer *symbolizer, const struct stack_capture *capture,
                         const struct code_function *frames[STACK_MAX_FRAMES]);
/* The "[truncated]" frame. */
const struct code_function *symbolizer_truncated(struct symbolizer *symbolizer);

/* The value for sample_regs_user; 0 where stack copies cannot be unwound. */
uint64_t symbolizer_register_mask(void);

/* Tells where a thread's stack is, so that data addresses in it get the thread's name. */
void symbolizer_note_stack(struct symbolizer *symbolizer, pid_t pid, uint64_t stack_pointer,
                           const char *thread_name);
const struct data_object *symbolizer_locate_data(struct symbolizer *symbolizer, pid_t pid,
                                                 uint64_t address);

const struct code_module *symbolizer_module(const struct symbolizer *symbolizer, uint32_t id);
const struct code_function *symbolizer_function(const struct symbolizer *symbolizer, uint32_t id);

/* How to get names for a module's nameless code, as "cause; what to do". The caller frees it. */
char *symbolizer_advice(struct symbolizer *symbolizer, const struct code_module *module);
/* Background work under way, such as a download, or NULL. The caller frees it. */
char *symbolizer_progress(struct symbolizer *symbolizer);

/* Any thread may call this while lookups go on; it can take seconds. Never NULL: a listing with
 * no lines has a note that says why. */
struct listing *symbolizer_annotate(struct symbolizer *symbolizer, uint32_t function);
