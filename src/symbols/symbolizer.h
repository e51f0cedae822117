/* Names the code at an address. It is told of mappings, forks and execs in time order, and opens
 * files only once an address needs them. One thread uses it, except where noted. */
#pragma once

#include "base/measure/listing.h"
#include "symbols/code.h"
#include "symbols/recorded_origin.h"

struct symbolizer;

struct symbolizer *symbolizer_create(void);
void symbolizer_destroy(struct symbolizer *symbolizer);
/* From now on, the memory of live Python, Java and JavaScript processes is read for the names of
 * the program's own functions. */
void symbolizer_read_runtimes(struct symbolizer *symbolizer);

/* One for a run that is over. Give it each pid through recorded_pid. The next four are its alone.
 */
struct symbolizer *symbolizer_create_recorded(const struct recorded_origin *origin);
void symbolizer_note_build_id(struct symbolizer *symbolizer, const char *path, const uint8_t *bytes,
                              size_t size);
/* The kernel proper or a module; or one generated function, which the mapping's path names. */
void symbolizer_map_kernel(struct symbolizer *symbolizer, const struct mapping *mapping,
                           bool is_function);
/* A binary that was taken from --symfs though it has no recorded build-id, or NULL. */
const char *symbolizer_unverified(const struct symbolizer *symbolizer);
/* Such a binary that proved to be another build, or NULL. */
const char *symbolizer_refused(const struct symbolizer *symbolizer);

/* Replaces what is known of a process with the text of its /proc maps file. A text that was cut
 * short only adds to it. */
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
/* The same for a sample, with where it was: in a runtime, that is the program's own function.
 * Without callers, that function is the only frame. */
size_t symbolizer_place_sample(struct symbolizer *symbolizer, const struct stack_capture *capture,
                               bool with_callers, struct code_location *location,
                               const struct code_function *frames[STACK_MAX_FRAMES]);
/* The addresses in generated code for which the last symbolizer_place_sample found no name, in the
 * order of its frames. */
size_t symbolizer_unnamed(const struct symbolizer *symbolizer, const struct code_location **out);
/* Looks at a process's perf map and jitdump, and changes `version` if they have new names and are
 * read to their ends. False if the process has ended. */
bool symbolizer_update_generated(struct symbolizer *symbolizer, pid_t pid, uint64_t *version);
/* What they call an address, or NULL. */
const struct code_function *symbolizer_generated_function(struct symbolizer *symbolizer, pid_t pid,
                                                          uint64_t address);
/* The runtime's own lock that a thread is waiting for at this moment, if there is one. */
bool symbolizer_awaited_lock(struct symbolizer *symbolizer, pid_t pid, pid_t tid,
                             struct runtime_lock *lock);
/* The "[truncated]" frame. */
const struct code_function *symbolizer_truncated(struct symbolizer *symbolizer);
/* "[guest]", which stands for all code that runs inside a virtual machine. */
const struct code_function *symbolizer_guest(struct symbolizer *symbolizer);

/* The value for sample_regs_user; 0 where stack copies cannot be unwound. */
uint64_t symbolizer_register_mask(void);

/* Tells where a thread's stack is, so that data addresses in it get the thread's name. */
void symbolizer_note_stack(struct symbolizer *symbolizer, pid_t pid, uint64_t stack_pointer,
                           const char *thread_name);
const struct data_object *symbolizer_locate_data(struct symbolizer *symbolizer, pid_t pid,
                                                 uint64_t address);

const struct code_module *symbolizer_module(const struct symbolizer *symbolizer, uint32_t id);
/* Looks up a native function's file, line and language. It is best asked after the function's
 * first stack was unwound, which may have loaded its debug information. */
void symbolizer_find_definition(struct symbolizer *symbolizer, uint32_t function);
const struct code_function *symbolizer_function(const struct symbolizer *symbolizer, uint32_t id);

/* How to get names for a module's nameless code, as "cause; what to do". The caller frees it. */
char *symbolizer_advice(struct symbolizer *symbolizer, const struct code_module *module);
/* Where the reading of runtimes falls short, or NULL. The caller frees it. */
char *symbolizer_runtime_notice(const struct symbolizer *symbolizer);
/* How many samples have so far held a frame that their runtime could not verify. */
uint64_t symbolizer_unverified_stacks(const struct symbolizer *symbolizer);
/* Whether the names that generated code lacks may be in the rest of a long map. */
bool symbolizer_is_reading_map(const struct symbolizer *symbolizer);
/* Background work under way, such as a download, or NULL. The caller frees it. */
char *symbolizer_progress(struct symbolizer *symbolizer);

/* Any thread may call this while lookups go on; it can take seconds. Never NULL: a listing with
 * no lines has a note that says why. */
struct listing *symbolizer_annotate(struct symbolizer *symbolizer, uint32_t function);
